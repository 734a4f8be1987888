"""What the families that run a network share: batches, their precision, and images that did not change."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput
from inkmend.metrics.family import Features, Measurement, Original, Output, Pending
from inkmend.metrics.precision import full_precision

Item = TypeVar("Item")
Result = TypeVar("Result")

# A CPU gains little from batches, and without them its scores are the same to the last bit in any company.
_BATCH_SIZES = {"cpu": 1, "cuda": 32}
_IMAGE_PIXELS = 256 * 256  # a larger image counts as several


class NetworkFamily:
    """Hands `_prepare` and `_measure` batches of one shape. Running out of memory halves them for good."""

    def __init__(self, names: Sequence[str], device: str) -> None:
        self._names = names
        self._device = torch.device(device)
        self._batch_pixels = _BATCH_SIZES[self._device.type] * _IMAGE_PIXELS

    def _prepare(self, batch: Sequence[Original]) -> list[tuple[Any, Pending[Features]]]:
        raise NotImplementedError

    def _measure(self, batch: Sequence[Output]) -> list[Pending[Measurement]]:
        raise NotImplementedError

    def prepare_all(self, originals: Sequence[Original]) -> list[tuple[Any, Pending[Features]]]:
        return self._in_batches(self._prepare, originals, [original.image for original in originals])

    def measure_all(self, outputs: Sequence[Output]) -> list[Pending[Measurement]]:
        return self._in_batches(self._measure, outputs, [output.restored for output in outputs])

    def _pending(self, read: Callable[..., Result], *arguments: Any) -> Pending[Result]:
        """On a CPU it is read at once, by the threads of its own image."""
        return read(*arguments) if self._device.type == "cpu" else partial(read, *arguments)

    def _in_batches(
        self, run: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], images: Sequence[Image]
    ) -> list[Result]:
        by_shape = defaultdict(list)
        for place, image in enumerate(images):
            by_shape[image.shape].append(place)
        results: dict[int, Result] = {}
        for (height, width, _), waiting in by_shape.items():
            pixels = max(height * width, _IMAGE_PIXELS)
            while batch := waiting[: max(self._batch_pixels // pixels, 1)]:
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


def read_changed(read: Callable[[Sequence[Image]], list[Result]], batch: Sequence[Output]) -> list[Result]:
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

    def _features(self, images: Sequence[Image]) -> list[dict[str, Tensor]]:
        raise NotImplementedError

    def _prepare(self, batch: Sequence[Original]) -> list[tuple[Any, Pending[Features]]]:
        images = [original.image for original in batch]
        return [
            ((image, own), self._pending(_arrays, own))
            for image, own in zip(images, self._features(images), strict=True)
        ]

    def _measure(self, batch: Sequence[Output]) -> list[Pending[Measurement]]:
        return [self._pending(_measurement, own) for own in read_changed(self._features, batch)]


def _arrays(features: dict[str, Tensor]) -> Features:
    return {key: tensor.cpu().numpy() for key, tensor in features.items()}


def _measurement(features: dict[str, Tensor]) -> Measurement:
    return Measurement(features=_arrays(features))
