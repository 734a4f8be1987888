"""What the families that run a network share: precision, batches, threads, and images that did not change."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput
from inkmend.metrics.family import PIXELS_AT_ONCE, Family, Features, Measurement, Original, Restoration

Item = TypeVar("Item")
Result = TypeVar("Result")

# A CPU gains little from batches, and without them its scores are the same to the last bit in any company.
_BATCH_SIZES = {"cpu": 1, "cuda": 32}
_IMAGE_PIXELS = 256 * 256  # a larger image counts as several
_MOST_IMAGES = 8  # in parallel; a run has no more paintings in hand


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Plain float32: no gradients, autocast, TF32 or timing-based choice of kernels, within the block."""
    backends: Any = torch.backends
    operations = (backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.conv, backends.mkldnn.matmul)
    precisions = [operation.fp32_precision for operation in operations]
    benchmark = backends.cudnn.benchmark
    try:
        backends.cudnn.benchmark = False
        for operation in operations:
            operation.fp32_precision = "ieee"
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            yield
    finally:
        backends.cudnn.benchmark = benchmark
        for operation, precision in zip(operations, precisions, strict=True):
            operation.fp32_precision = precision


class NetworkFamily(Family):
    """Hands `_prepare` and `_measure` batches of one shape. Running out of memory halves them for good."""

    def __init__(self, names: Sequence[str], device: str) -> None:
        super().__init__(names, device)
        self._device = torch.device(device)
        self._batch_pixels = _BATCH_SIZES[self._device.type] * _IMAGE_PIXELS

    def _prepare(self, batch: Sequence[Original]) -> list[tuple[Any, Features]]:
        raise NotImplementedError

    def _measure(self, batch: Sequence[Restoration]) -> list[Measurement]:
        raise NotImplementedError

    def prepare_all(self, originals: Sequence[Original]) -> list[tuple[Any, Features]]:
        return self._in_batches(self._prepare, originals, [original.image for original in originals])

    def measure_all(self, outputs: Sequence[Restoration]) -> list[Measurement]:
        return self._in_batches(self._measure, outputs, [output.restored for output in outputs])

    def _in_batches(
        self, run: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], images: Sequence[Image]
    ) -> list[Result]:
        by_shape = defaultdict(list)
        for place, image in enumerate(images):
            by_shape[image.shape].append(place)
        results: dict[int, Result] = {}
        for (height, width, _), waiting in by_shape.items():
            pixels = max(height * width, _IMAGE_PIXELS)
            while waiting:
                batch = waiting[: max(self._batch_pixels // pixels, 1)]
                try:
                    with full_precision(self._device):
                        results.update(zip(batch, run([items[place] for place in batch]), strict=True))
                    del waiting[: len(batch)]
                except torch.OutOfMemoryError as error:
                    if len(batch) == 1:
                        raise BadInput(
                            f"{self._device} has too little free memory for {', '.join(self._names)} on one "
                            f"{width}x{height} image; free some, or use --device cpu."
                        ) from error
                    self._batch_pixels = len(batch) // 2 * pixels
        return [results[place] for place in range(len(items))]


def read_changed(
    read: Callable[[Sequence[Image]], list[Result]], batch: Sequence[Restoration]
) -> list[Result]:
    """`read` the restorations, but for those that equal an original whose reading is known.

    Each `prepared` starts with the original and its reading, or None.
    """
    known = [
        prepared[1] if np.array_equal(prepared[0], restored) else None for prepared, restored, _ in batch
    ]
    changed = [output.restored for output, reading in zip(batch, known, strict=True) if reading is None]
    fresh = iter(read(changed) if changed else ())
    return [next(fresh) if reading is None else reading for reading in known]


class FeatureFamily(NetworkFamily):
    """Describes originals and restorations alike, for a distance between the two sets."""

    def _features(self, images: Sequence[Image]) -> list[Features]:
        raise NotImplementedError

    def _prepare(self, batch: Sequence[Original]) -> list[tuple[Any, Features]]:
        images = [original.image for original in batch]
        return [((image, own), own) for image, own in zip(images, self._features(images), strict=True)]

    def _measure(self, batch: Sequence[Restoration]) -> list[Measurement]:
        return [Measurement(features=own) for own in read_changed(self._features, batch)]


def _threads_an_image(pixels: int) -> int:
    """It can change a value's rounding, so it follows from the image's size, and not from its company."""
    images = min(max(PIXELS_AT_ONCE // pixels, 1), _MOST_IMAGES)
    return math.ceil(torch.get_num_threads() / images)


def images_at_once(pixels: int) -> int:
    return torch.get_num_threads() // _threads_an_image(pixels)


def in_parallel(calls: Sequence[Callable[[], Result]], pixels: Sequence[int]) -> list[Result]:
    """The results in order. Each call works on an image of so many pixels. They share PyTorch's threads.

    On a CPU that keeps cores busier than dividing each layer among them does.
    """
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
