"""Pools of processes that share the cores, and end with the command. Importing this loads no torch."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.limits import cores
from inkmend.core.thread_settings import environment
from inkmend.core.threads import reader_count

_WORTH_PROCESSES_S = 1.5  # starting them takes about a third of that


@contextmanager
def process_pool(count: int) -> Iterator[ProcessPoolExecutor]:
    """Leaving the block drops whatever is not finished."""
    context = multiprocessing.get_context("spawn")  # neither CUDA nor libvips survives a fork
    watched, held = context.Pipe(duplex=False)
    arguments = environment(max(cores() // count, 1)), watched
    with watched, ProcessPoolExecutor(count, context, _start, arguments) as pool, held:
        yield pool


@contextmanager
def generator_pool(seconds: float) -> Iterator[Executor]:
    """For so many `seconds` of generating paintings or masks, which holds the interpreter's lock.

    Its processes start with the first call. A short job gets a thread instead.
    """
    count = reader_count()
    if seconds < _WORTH_PROCESSES_S or count == 1 or multiprocessing.current_process().daemon:
        with ThreadPoolExecutor(1) as thread:
            try:
                yield thread
            finally:
                thread.shutdown(cancel_futures=True)
        return
    import loky  # unlike multiprocessing's, its processes do not run the caller's script again

    watched, held = multiprocessing.Pipe(duplex=False)
    with watched, held:
        pool = loky.ProcessPoolExecutor(count, initializer=_start, initargs=(environment(1), watched))
        try:
            yield pool
        except BrokenExecutor as error:
            raise BadInput(
                "a process that generates paintings and masks died, perhaps for lack of memory; "
                "use a smaller size"
            ) from error
        finally:
            pool.shutdown(kill_workers=True)


def _start(variables: dict[str, str], watched: Connection) -> None:
    """The other end of `watched` is closed however the command ends, even if it is killed."""
    os.environ.update(variables)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115 (their progress bars would overwrite each other)

    def watch() -> None:
        wait([watched])
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
