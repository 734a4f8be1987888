"""Time and memory of one call."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import psutil

Result = TypeVar("Result")

_MB = 1e6


@dataclass(frozen=True)
class Usage:
    gpus: str | None  # the names of those on which PyTorch allocated during the call
    peak_memory_mb: float  # the most that it added to what was loaded: theirs, or else the process's


def _cuda() -> Any:
    return sys.modules["torch"].cuda


def _gpus() -> list[int]:
    """Those on which PyTorch holds memory. To wait for any other would start a context on it."""
    if "torch" not in sys.modules or not _cuda().is_initialized():
        return []
    return [gpu for gpu in range(_cuda().device_count()) if _cuda().memory_reserved(gpu)]


def _synchronise(gpus: list[int]) -> None:
    for gpu in gpus:
        _cuda().synchronize(gpu)


def timed(call: Callable[[], Result]) -> tuple[Result, float]:
    """The result, and the milliseconds from idle devices to idle devices, once a warm-up has shown which."""
    _synchronise(gpus := _gpus())
    started = time.perf_counter()
    result = call()
    _synchronise(gpus)
    return result, 1000 * (time.perf_counter() - started)


def usage_of(call: Callable[[], Result]) -> tuple[Result, Usage]:
    before = {}
    for gpu in _gpus():
        _cuda().reset_peak_memory_stats(gpu)
        before[gpu] = _cuda().memory_allocated(gpu)
    result, resident = _with_peak_resident(call)
    added = {gpu: _cuda().max_memory_allocated(gpu) - before.get(gpu, 0) for gpu in _gpus()}
    if used := [gpu for gpu in added if added[gpu]]:
        return result, Usage(" + ".join(map(_cuda().get_device_name, used)), sum(added.values()) / _MB)
    return result, Usage(None, resident / _MB)


def _with_peak_resident(call: Callable[[], Result]) -> tuple[Result, int]:
    # glibc keeps freed memory, and a call that reused it would seem to need none.
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
    process, finished = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.001):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = call()
    finally:
        finished.set()
        watcher.join()
    return result, max(*samples, process.memory_info().rss) - samples[0]
