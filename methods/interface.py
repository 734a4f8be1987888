"""What a method is given and must do. The hole is erased going in, and the output checked coming out."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from inkmend.core.arrays import Floats, Hole, Image, Labels
from inkmend.core.errors import MethodFailed
from inkmend.core.tracks import Track
from inkmend.core.wording import counted

ERASED = 128
"""The grey that stands in the hole."""


@dataclass(frozen=True)
class Guidance:
    """The maps of the undamaged original, which stand in for an expert's."""

    semantic: Labels
    sketch: Floats  # height x width on 0..1, dark lines on white
    style: Floats  # the 2048 pooled features of ResNet-50
    undrawn: Hole | None = None  # where an expert has given a class and no sketch


@dataclass(frozen=True)
class Problem:
    damaged: Image  # erased in the hole; in the stains track, the stained picture as it is
    hole: Hole  # true everywhere in the synthesis track; in the stains track, the region of the stain
    guidance: Guidance | None  # None in the inpaint and stains tracks
    seed: int  # for any randomness; it follows from the run's seed and the painting's name


class Method(Protocol):
    @property
    def tracks(self) -> Collection[str]: ...

    def restore(self, problems: Sequence[Problem]) -> Sequence[Image]:
        """One whole image for each problem. All the problems of a call have one size and one track."""


def erase(image: Image, hole: Hole) -> Image:
    return np.where(hole[..., None], np.uint8(ERASED), image)


def make_problem(track: Track, picture: Image, hole: Hole, guidance: Guidance | None, seed: int) -> Problem:
    """What `track` lets a method see. Every array is a copy, so nothing leads back to the original.

    `picture` is the original, but for the stains track, which erases nothing: there it is the stained one.
    """
    if track == Track.STAINS:
        return Problem(picture.copy(), hole.copy(), None, seed)
    hole = np.ones_like(hole) if track == Track.SYNTHESIS else hole.copy()
    if track == Track.INPAINT or guidance is None:
        return Problem(erase(picture, hole), hole, None, seed)
    return Problem(erase(picture, hole), hole, deepcopy(guidance), seed)


def composite(original: Image, hole: Hole, output: Image) -> Image:
    return np.where(hole[..., None], output, original)


def accepted(outputs: object, shape: tuple[int, ...], count: int) -> list[Image]:
    """A method's answer as 8-bit images, or MethodFailed."""
    if not isinstance(outputs, Sequence | np.ndarray) or len(outputs) != count:
        raise MethodFailed(f"did not return a list of {counted(count, 'image')}")
    return [_accepted(output, shape) for output in outputs]


def _accepted(output: object, shape: tuple[int, ...]) -> Image:
    if not isinstance(output, np.ndarray):
        raise MethodFailed(f"returned {type(output).__name__}, not a NumPy array")
    if output.shape != shape:
        raise MethodFailed(f"returned an array of shape {output.shape}, not {shape}")
    if output.dtype == np.uint8:
        return np.asarray(output)
    if output.dtype.kind not in "iuf":
        raise MethodFailed(f"returned {output.dtype} values, not uint8")
    if not np.isfinite(output).all():
        raise MethodFailed("returned NaN or infinity")
    low, high = output.min(), output.max()
    # Floats that stay below 2 are on 0..1, give or take overshoot; read as levels they would be black.
    if low <= -0.5 or high >= 255.5 or (output.dtype.kind == "f" and high < 2):
        raise MethodFailed(f"returned values from {low:.3g} to {high:.3g}; return uint8, or levels on 0..255")
    return np.rint(output).astype(np.uint8)
