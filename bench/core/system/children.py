"""Child processes that call functions: for users' methods, for decoding and drawing, and for trainings.

The pools of multiprocessing and loky import files from the working directory, answer Ctrl-C with tracebacks,
and outlive a caller that is killed. These exchange pickles over their standard input and output.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import LifoQueue
from typing import IO, Any, TypeVar, cast

from inkmend.core.errors import BadInput
from inkmend.core.system.limits import reader_count
from inkmend.core.system.thread_settings import environment

Result = TypeVar("Result")

SECONDS_A_FILE = 0.001  # of Python; the decoders themselves release the interpreter's lock
_WORTH_PROCESSES_S = 1.5  # starting them takes about a fifth of that
_PIPE_BYTES = 1 << 20  # the most that Linux grants by default; a problem of 256x256 then takes one write
_EXIT_S = 10  # for its exit handlers


class ChildEnded(Exception):
    """Its message says how, such as `crashed (Aborted)`."""


class Child:
    """One process. It and all that it starts end when it is closed, or when this process ends."""

    def __init__(self, variables: Mapping[str, str] | None = None, directory: Path | None = None) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=variables,
            cwd=directory,
            start_new_session=True,  # Ctrl-C is for the caller
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self._numbers: dict[Callable[..., Any], int] = {}
        if sys.platform != "win32":
            # Its input closes however this process ends, and it needs no help from a child that hangs.
            script = f"read line; kill -s KILL -- -{self._process.pid} 2>/dev/null"
            self._guard = subprocess.Popen(script, shell=True, stdin=subprocess.PIPE, start_new_session=True)
        if sys.platform == "linux":
            import fcntl

            with suppress(PermissionError):  # past the user's quota of pipe memory; it is only slower
                for pipe in (self._requests, self._answers):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """It gets a function, or a method with its object, only once, and keeps it."""
        new = None if function in self._numbers else function
        number = self._numbers.get(function, len(self._numbers))
        request = pickle.dumps((new, number, arguments), pickle.HIGHEST_PROTOCOL)
        self._numbers[function] = number
        try:
            self._requests.write(request)
            self._requests.flush()
            answer = pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise ChildEnded(_ending(self._wait())) from error
        except BaseException:
            self.kill()
            raise
        if isinstance(answer, Exception):
            raise answer
        return answer

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError):
            self._requests.close()
        self._wait()
        self._answers.close()
        if sys.platform != "win32":
            self._guard.communicate(b"\n")

    def _wait(self) -> int:
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_S)
        finally:
            self.kill()
        return self._process.wait()


def _ending(status: int) -> str:
    if status >= 0:
        return f"ended its process with exit status {status}"
    if -status == signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    return f"crashed ({signal.strsignal(-status)})"


class Pool:
    """One without processes, whose calls are made by the caller's own thread."""

    def start(self, function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
        """Returns what waits for the result. Give what varies as `arguments`: see `Child.call`."""
        return partial(function, *arguments)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self.start(function, *arguments)()


class ChildPool(Pool):
    """Closing it drops whatever is not finished. `failure` is a message, with {} for how a child ended."""

    def __init__(self, count: int, variables: Mapping[str, str], failure: str) -> None:
        self._failure, self._threads = failure, ThreadPoolExecutor(count)
        self._children = [Child(variables) for _ in range(count)]
        self._idle: LifoQueue[Child] = LifoQueue()
        for child in self._children:
            self._idle.put(child)

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self._threads.submit(self._in_a_child, function, arguments)

    def start(self, function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
        return self.submit(function, *arguments).result

    def close(self) -> None:
        for child in self._children:
            child.kill()
        self._threads.shutdown(cancel_futures=True)
        for child in self._children:
            child.close()

    def _in_a_child(self, function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        child = self._idle.get()
        try:
            return child.call(function, *arguments)
        except ChildEnded as error:
            raise BadInput(self._failure.format(error)) from error
        finally:
            self._idle.put(child)


@contextmanager
def process_pool(seconds: float) -> Iterator[Pool]:
    """For so many `seconds` of Python, which on threads would hold each other up. A short job gets none."""
    if seconds < _WORTH_PROCESSES_S or reader_count() == 1:
        yield Pool()
        return
    failure = "a helper that prepares images {}; if no cause is shown, use a smaller size or smaller files"
    with closing(ChildPool(reader_count(), environment(1), failure)) as pool:
        yield pool


def _serve(parent: int) -> None:
    """What it calls, in Python or not, reads nothing from stdin, and prints to stderr."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if sys.platform == "win32":
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    else:  # a forked helper that held the pipe open would hide a crash
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, answers.fileno()))
    functions: dict[int, Callable[..., Any]] = {}
    while True:
        new, number, arguments = pickle.load(requests)
        try:
            answer = functions.setdefault(number, new)(*arguments)
        except Exception as error:
            answer = error
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


def _end_with(parent: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    for process in [*psutil.Process().children(recursive=True), psutil.Process()]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        _serve(int(sys.argv[1]))
