"""How many threads the numerical libraries start, and how those wait. A user's own settings win.

By default an idle thread spins for milliseconds. On shared cores it then takes the time of the thread
that it waits for, and a run needs several times the processor time.
"""

import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from inkmend.core.system.limits import cores, visible_cores

# Each spins for about as long as it takes to wake a sleeping thread. Less slows a run that is alone, and
# more slows one on shared cores. Libraries read these variables as they load.
_OPENMP_WAITS = {
    "GOMP_SPINCOUNT": "500",  # GNU's, in PyTorch for Linux; the default is 300,000
    "KMP_BLOCKTIME": "0",  # Intel's and LLVM's; the default is 200 ms
}
_OTHER_WAITS = {
    "OPENBLAS_THREAD_TIMEOUT": "16",  # 2 to this power cycles
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER": "100",  # the default is 2,000
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN": "100",  # the default is 10,000
}
# PyTorch, MKL and OpenBLAS follow the first, unless the user has set a variable of their own.
_COUNTS = ("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "VIPS_CONCURRENCY")
_SPLIT_BY_TORCH = 1 << 16  # elements; it works on up to 32,768 in one thread

_added: set[str] = set()  # to os.environ, by `thread_defaults`
_torch_has_defaults = False


def environment(threads: int) -> dict[str, str]:
    """For a process that has `threads` cores to itself."""
    users = {name: value for name, value in os.environ.items() if name not in _added}
    return users | _defaults(users, threads)


def _defaults(users: Mapping[str, str], threads: int) -> dict[str, str]:
    defaults = _OTHER_WAITS | ({} if users.get("OMP_WAIT_POLICY") else _OPENMP_WAITS)
    if threads < visible_cores():
        defaults |= dict.fromkeys(_COUNTS, str(threads))
    return {name: value for name, value in defaults.items() if name not in users}


@contextmanager
def thread_defaults() -> Iterator[None]:
    """For libraries and processes that start within the block, and where possible for those loaded before."""
    global _torch_has_defaults
    threads, torch = cores(), sys.modules.get("torch")
    defaults = _defaults(os.environ, threads)
    with ExitStack() as stack:
        stack.callback(_remove, defaults)
        os.environ.update(defaults)
        _added.update(defaults)
        if "OMP_NUM_THREADS" in defaults:
            stack.enter_context(_loaded_libraries_limited(threads))
        if "GOMP_SPINCOUNT" in defaults and torch and not _torch_has_defaults and sys.platform == "linux":
            stack.enter_context(_spinning_shortened(torch))
        yield
        if torch is None and "torch" in sys.modules:
            _torch_has_defaults = True


def _remove(defaults: Mapping[str, str]) -> None:
    _added.difference_update(defaults)
    for name in defaults:
        os.environ.pop(name, None)


@contextmanager
def _loaded_libraries_limited(threads: int) -> Iterator[None]:
    """A count that is neither the machine's cores nor those visible is the caller's choice, and stays."""
    import psutil
    from threadpoolctl import ThreadpoolController

    too_many = [count for count in (visible_cores(), psutil.cpu_count(False)) if count and count > threads]
    with ExitStack() as stack:
        blas = ThreadpoolController().select(user_api="blas").select(num_threads=too_many)
        stack.enter_context(blas.limit(limits=threads))
        if (torch := sys.modules.get("torch")) and torch.get_num_threads() in too_many:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        yield


@contextmanager
def _spinning_shortened(torch: Any) -> Iterator[None]:
    """For a PyTorch that was loaded too early to read GOMP_SPINCOUNT.

    GNU OpenMP spins only 100 times while it has more threads than cores (its manual, under GOMP_SPINCOUNT).
    Each thread that has used PyTorch keeps a team of them, so a few such threads sleep through the block.
    """
    helpers = torch.get_num_threads() - 1
    started, finished = threading.Semaphore(0), threading.Event()

    def keep_a_team() -> None:
        try:
            torch.ones(_SPLIT_BY_TORCH, dtype=torch.uint8, device="cpu")
        finally:
            started.release()
        finished.wait()

    teams = (visible_cores() - 1) // helpers if helpers else 0  # beside the caller's own
    with ExitStack() as stack:
        for _ in range(teams):
            sleeper = threading.Thread(target=keep_a_team, daemon=True)
            sleeper.start()
            stack.callback(sleeper.join)
            stack.callback(finished.set)
            started.acquire()
        yield
