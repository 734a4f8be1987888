"""Working on the tiles of a scan on all cores, with the same result on any number of them."""

import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

from inkmend.core.system.limits import cores

_MOST_THREADS = 16  # each holds a network's work on a tile, and they share the interpreter's lock


@contextmanager
def all_cores() -> Iterator[Executor]:
    """Threads whose `map` gives results in order. Leaving the block drops the work that has not begun.

    Within it the numerical libraries keep to one thread for each call, since their rounding depends on how
    they divide a sum. Load the network first. A task must not read what another task or the caller is
    writing, and PyTorch's `no_grad` holds only in the thread that sets it.
    """
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1, "blas"))
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        pool = ThreadPoolExecutor(min(cores(), _MOST_THREADS))
        stack.callback(pool.shutdown, cancel_futures=True)
        yield pool
