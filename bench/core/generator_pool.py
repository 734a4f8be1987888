"""Processes that generate paintings and masks. Threads cannot: that work holds the interpreter's lock.

multiprocessing's pools would run the caller's script again, import files from the working directory, and
answer Ctrl-C with tracebacks. These exchange pickles over their standard streams, and end with those.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from inkmend.core.errors import BadInput
from inkmend.core.thread_settings import environment
from inkmend.core.threads import reader_count

_WORTH_PROCESSES_S = 1.5  # starting them takes about a fifth of that


class _Processes(ThreadPoolExecutor):
    """Each thread hands its calls to a process of its own, which ends with `stack`."""

    def __init__(self, count: int, stack: ExitStack) -> None:
        super().__init__(count)
        self._stack, self._own = stack, threading.local()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        return super().submit(self._call, partial(function, *arguments, **keywords))

    def _call(self, call: Callable[[], Any]) -> Any:
        if not hasattr(self._own, "process"):
            self._own.process = self._stack.enter_context(_process())
        try:
            pickle.dump(call, self._own.process.stdin)
            self._own.process.stdin.flush()
            answer = pickle.load(self._own.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise BadInput(
                "a process that generates paintings and masks died, perhaps for lack of memory; "
                "use a smaller size"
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
def generator_pool(seconds: float) -> Iterator[Executor]:
    """For so many `seconds` of work. Processes start with the first calls; a short job gets a thread."""
    count = reader_count()
    with ExitStack() as stack:
        pool = (
            _Processes(count, stack) if seconds >= _WORTH_PROCESSES_S and count > 1 else ThreadPoolExecutor(1)
        )
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while call := pickle.load(sys.stdin.buffer):
            try:
                answer = call()
            except Exception as error:
                answer = error
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
