"""Processes that generate and decode paintings and masks.

On threads, the part of that work that is in Python holds up the others, and the thread that feeds a GPU.
multiprocessing's pools would run the caller's script again, import files from the working directory, and
answer Ctrl-C with tracebacks. These exchange pickles over their standard streams, and end with those.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from inkmend.core.errors import BadInput
from inkmend.core.system.limits import reader_count
from inkmend.core.system.thread_settings import environment

Result = TypeVar("Result")

SECONDS_A_FILE = 0.001  # of Python; the decoders themselves release the interpreter's lock
_WORTH_PROCESSES_S = 1.5  # starting them takes about a fifth of that


class Pool:
    """One without processes, whose calls are made by the caller's own thread."""

    def start(self, function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
        """Returns what waits for the result.

        A process gets a function, or a method with its object, only once, and keeps it. So give what
        varies as `arguments`.
        """
        return partial(function, *arguments)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self.start(function, *arguments)()


class _Processes(Pool):
    """Each of the `threads` hands its calls to a process of its own, which ends with `stack`."""

    def __init__(self, threads: ThreadPoolExecutor, stack: ExitStack) -> None:
        self._threads, self._stack, self._own = threads, stack, threading.local()

    def start(self, function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
        return self._threads.submit(self._exchange, function, arguments).result

    def _exchange(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        own = self._own
        if not hasattr(own, "process"):
            own.process, own.numbers = self._stack.enter_context(_process()), {}
        new = None if function in own.numbers else function
        try:
            pickle.dump(
                (new, own.numbers.setdefault(function, len(own.numbers)), arguments), own.process.stdin
            )
            own.process.stdin.flush()
            answer = pickle.load(own.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise BadInput(
                "a process that prepares paintings and masks died, perhaps for lack of memory; "
                "use a smaller size or smaller files"
            ) from error
        if isinstance(answer, Exception):
            raise answer
        return answer


@contextmanager
def _process() -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment(1),
        start_new_session=True,  # Ctrl-C is for the caller
    )
    try:
        yield process
    finally:
        with suppress(BrokenPipeError), process:
            process.kill()


@contextmanager
def process_pool(seconds: float) -> Iterator[Pool]:
    """For so many `seconds` of Python. Processes start with the first calls; a short job gets none."""
    if seconds < _WORTH_PROCESSES_S or reader_count() == 1:
        yield Pool()
        return
    with ExitStack() as stack:
        threads = ThreadPoolExecutor(reader_count())
        try:
            yield _Processes(threads, stack)
        finally:
            threads.shutdown(cancel_futures=True)


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    functions: dict[int, Callable[..., Any]] = {}
    with suppress(EOFError):
        while True:
            new, number, arguments = pickle.load(sys.stdin.buffer)
            try:
                answer = functions.setdefault(number, new)(*arguments)
            except Exception as error:
                answer = error
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
