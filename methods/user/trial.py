"""Which way of calling a network fills, or cleans, a few built-in paintings best."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from statistics import fmean
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from inkmend.core.arrays import Image
from inkmend.core.networks.tensors import image_batch, plane_batch
from inkmend.core.system.global_state import generators_kept, seed_generators
from inkmend.datasets.synthetic import paint
from inkmend.masks.canvas import SIDE
from inkmend.masks.ratio import RatioBin
from inkmend.masks.stain_sources import GeneratedStains
from inkmend.methods.networks.batching import resized

Way = TypeVar("Way")

# By seed. They lie so far apart that no one colour, which an untrained network gives, fits them all.
_BRIGHTNESS = {1: 0.8, 3: 1.0, 5: 1.3}
_SKILLED = 16  # levels of mean error in the hole
_ABSORBANCE = 0.25  # the mean in a stain's region: to leave so much is not skilled
_EQUAL = 1.1  # errors within this factor are alike


def is_clearly_less(error: float, other: float) -> bool:
    return 1.25 * error + 1 < other


class _Example(NamedTuple):
    shown: Tensor
    hole: Tensor
    original: Tensor


class Trial(Generic[Way]):
    """`fill(way, images, hole)` is on 0..1. `like` has a size that the network is known to take."""

    def __init__(
        self, fill: Callable[[Way, Tensor, Tensor], Tensor], given: Way, like: Tensor, stains: bool = False
    ) -> None:
        self._fill, self._given = fill, given
        for size in ((64, 64), (128, 128), like.shape[2:]):
            example = _stained_example if stains else _example
            self._examples = [example(seed, size, like.device) for seed in _BRIGHTNESS]
            if self._error(given, self._examples[0]) < math.inf:
                break

    def is_skilled(self, way: Way) -> bool:
        return all(self._error(way, example) < _SKILLED for example in self._examples)

    def mean_error(self, way: Way) -> float:
        return fmean(self._error(way, example) for example in self._examples)

    def winner(self, rivals: Sequence[Way]) -> Way | None:
        """It is skilled, better on every painting, and clearly so in the mean. Of equals, the first wins."""
        for example in self._examples:
            most = min(self._error(self._given, example), _SKILLED)
            rivals = [rival for rival in rivals if self._error(rival, example) < most]
        given = self.mean_error(self._given)
        errors = {rival: error for rival in rivals if is_clearly_less(error := self.mean_error(rival), given)}
        return next((rival for rival in errors if errors[rival] <= _EQUAL * min(errors.values())), None)

    def _error(self, way: Way, example: _Example) -> float:
        """The mean in the hole, in levels; infinite where the network fails."""
        images, hole, original = example
        try:
            with generators_kept():
                seed_generators(0)
                output = self._fill(way, images, hole)
        except Exception:  # it may check the range of its input, or take one size only
            return math.inf
        error = 255 * float((output.clamp(0, 1) - original).abs().masked_select(hole > 0).mean())
        return math.inf if math.isnan(error) else error


def _example(seed: int, size: Sequence[int], device: torch.device) -> _Example:
    images = (resized(image_batch([_sky(seed)], device), size) * _BRIGHTNESS[seed]).clamp(0, 1)
    rows, columns = (torch.arange(side, device=device) % 32 for side in size)
    hole = ((rows >= 11) & (rows < 21))[:, None] & ((columns >= 9) & (columns < 23))
    return _Example(images, hole[None, None].float(), images)


def _stained_example(seed: int, size: Sequence[int], device: torch.device) -> _Example:
    """With the densest part of some foxing, whose spots are as large as in a run."""
    (height, width), original = size, _example(seed, size, device).original
    whole = max(height, SIDE), max(width, SIDE)
    absorbance, region = GeneratedStains("foxing").stain("trial", whole, RatioBin(20, 30), seed)
    amounts = sliding_window_view(absorbance.sum(2), (height, width))[::16, ::16].sum((2, 3))
    top, left = (16 * int(place) for place in np.unravel_index(amounts.argmax(), amounts.shape))
    window = np.s_[top : top + height, left : left + width]
    absorbance, region = absorbance[window], region[window]
    light = torch.from_numpy(np.exp(-_ABSORBANCE * absorbance / absorbance[region].mean()))
    return _Example(original * light.permute(2, 0, 1).to(original), plane_batch([region], device), original)


@cache
def _sky(seed: int) -> Image:
    """Any trained network can fill it. Brushwork, which none can guess, would drown the differences."""
    return paint(seed).image[:64, 160:224]
