"""The cores and memory that this process may use, and threads that stay within them.

In a container or a job they are not the machine's. Files are read on threads, since decoders release the
interpreter's lock and libvips cannot be forked.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def visible_cores() -> int:
    """Those it may run on. Libraries start a thread for each, whatever the quota."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cores() -> int:
    """As many as it can keep busy. A part of a core counts as one."""
    quotas = [*_limits("cpu", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([visible_cores(), *(math.ceil(quota / period) for quota, period in quotas)])


def memory_bytes() -> int:
    import psutil

    files = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [limit for file in files for [limit] in _limits("memory", file)]
    return int(min([psutil.virtual_memory().total, *limits]))


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for each group that sets the limit. One that does not has "max" or -1."""
    for group in _groups(controller):
        with suppress(OSError, ValueError):
            numbers = [int(word) for file in files for word in (group / file).read_text().split()]
            if min(numbers) > 0:
                yield numbers


def _groups(controller: str) -> Iterator[Path]:
    """The process's cgroup and those above it, in versions 1 and 2.

    Slurm sets its limits on the job's group, above the task's. Docker mounts the container's at the top.
    """
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            mount = _CGROUPS / controller if controllers else _CGROUPS
            yield from (mount / group for group in (own, *own.parents))


Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_READERS = 4  # each holds a whole scan


def reader_count() -> int:
    return min(cores(), _MOST_READERS)


def thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(reader_count())


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Unlike `Executor.map`, it works only a few items ahead."""
    ahead: deque[Future[Result]] = deque()
    pool = thread_pool()
    try:
        for item in items:
            ahead.append(pool.submit(function, item))
            if len(ahead) > 2 * _MOST_READERS:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
