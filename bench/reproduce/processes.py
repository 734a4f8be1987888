"""A pool of processes that share the cores, and end with the command. Importing this loads no torch."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from pathlib import Path

from inkmend.core.system.limits import cores
from inkmend.core.system.thread_settings import environment


@contextmanager
def process_pool(count: int) -> Iterator[ProcessPoolExecutor]:
    """Leaving the block drops whatever is not finished."""
    context = multiprocessing.get_context("spawn")  # neither CUDA nor libvips survives a fork
    watched, held = context.Pipe(duplex=False)
    arguments = environment(max(cores() // count, 1)), watched
    with watched, ProcessPoolExecutor(count, context, _start, arguments) as pool, held:
        yield pool


def _start(variables: dict[str, str], watched: Connection) -> None:
    """The other end of `watched` is closed however the command ends, even if it is killed."""
    os.environ.update(variables)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115 (their progress bars would overwrite each other)

    def watch() -> None:
        wait([watched])
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
