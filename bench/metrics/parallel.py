"""Several images at once on a CPU. That keeps cores busier than dividing each layer among them does."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from inkmend.metrics.family import PIXELS_AT_ONCE
from inkmend.metrics.precision import full_precision

Result = TypeVar("Result")

_MOST_IMAGES = 8  # a run has no more paintings in hand


def _threads_an_image(pixels: int) -> int:
    """It can change a value's rounding, so it follows from the image's size, and not from its company."""
    images = min(max(PIXELS_AT_ONCE // pixels, 1), _MOST_IMAGES)
    return math.ceil(torch.get_num_threads() / images)


def images_at_once(pixels: int) -> int:
    return torch.get_num_threads() // _threads_an_image(pixels)


def in_parallel(calls: Sequence[Callable[[], Result]], pixels: Sequence[int]) -> list[Result]:
    """The results in order. Each call works on an image of so many pixels. They share PyTorch's threads."""
    total, shares = torch.get_num_threads(), [_threads_an_image(count) for count in pixels]
    if set(shares) <= {total}:
        return [call() for call in calls]
    results: dict[int, Result] = {}
    try:
        # The switches are the process's. Set only within the calls, one would undo another's.
        with full_precision(torch.device("cpu")):
            for share in set(shares):
                places = [place for place, own in enumerate(shares) if own == share]
                with ThreadPoolExecutor(total // share, "metrics", torch.set_num_threads, (share,)) as pool:
                    results.update(zip(places, pool.map(lambda place: calls[place](), places), strict=True))
    finally:
        torch.set_num_threads(total)  # or threads that start later would take a share as their default
    return [results[place] for place in range(len(calls))]
