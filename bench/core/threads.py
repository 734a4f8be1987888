"""Reading files on several threads. Decoders release the interpreter's lock, and libvips cannot be forked."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from inkmend.core.limits import cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_READERS = 4  # each holds a whole scan


def reader_count() -> int:
    return min(cores(), _MOST_READERS)


def readers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(reader_count())


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Unlike `Executor.map`, it works only a few items ahead."""
    ahead: deque[Future[Result]] = deque()
    pool = readers()
    try:
        for item in items:
            ahead.append(pool.submit(function, item))
            if len(ahead) > 2 * _MOST_READERS:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
