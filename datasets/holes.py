"""Recovering the hole from a mask's pixels, however it was painted and saved."""

from functools import reduce
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput
from inkmend.datasets.decoding import Samples, eight_bit

HoleColour = Literal["white", "black"]

_NOISE = 32  # levels by which compression moves black or white
_SPREAD = 15  # levels over which compression spreads one flat colour
_LEAST_PATCH = 9  # pixels


class Mask(NamedTuple):
    hole: Hole
    remark: str = ""  # how it was read, where that was not plain; it follows the file's name in a sentence


def find_hole(path: Path, colour: Samples, alpha: Samples | None, hole_colour: HoleColour) -> Mask:
    """`colour` and `alpha` are the stored samples of the file at `path`, which errors name."""
    if alpha is not None and alpha.min() <= alpha.max() // 2:
        return _from_layer(path, colour, alpha > alpha.max() // 2, hole_colour)
    if colour.max() <= 1:
        return Mask(colour.any(axis=2) == (hole_colour == "white"))
    # A 16-bit file may hold 8-bit levels as they are.
    planes = cv2.split(eight_bit(colour) if colour.max() > 255 else colour.astype(np.uint8, copy=False))
    brightest, darkest = reduce(np.maximum, planes), reduce(np.minimum, planes)
    coloured = bool((brightest - darkest).max() > _NOISE)
    # A colour is the opposite of the ground. With both black and white present, it is the hole.
    has_black, has_white = brightest.min() < _NOISE, darkest.max() > 255 - _NOISE
    on_white = has_white and (not has_black or (coloured and hole_colour == "black"))
    ink = np.asarray(255 - darkest if on_white else brightest, np.uint8)
    strokes, remark = _strokes(path, ink, coloured)
    return Mask(strokes if on_white == (hole_colour == "black") else ~strokes, remark)


def _from_layer(path: Path, colour: Samples, opaque: Hole, hole_colour: HoleColour) -> Mask:
    """Strokes have one colour or a few bright ones. A painting with its losses erased is no such layer."""
    share = opaque.mean()
    if share <= 1 / 3:
        return Mask(opaque)
    level = eight_bit(colour.max(axis=2)[opaque])
    if np.ptp(level) > 2 * _NOISE:
        raise BadInput(
            f"{path} has light, dark and transparent parts, so the hole is ambiguous; "
            "save the mask as white on black."
        )
    is_light_sheet = share > 0.5 and level.min() >= _NOISE
    return Mask(~opaque if is_light_sheet and hole_colour == "black" else opaque)


def _strokes(path: Path, ink: NDArray[np.uint8], coloured: bool) -> Mask:
    """`ink` is each pixel's distance from the ground. A stroke ends where it has half its strength."""
    counts = _histogram(ink)
    levels = np.flatnonzero(counts)
    peak = int(levels[-1])
    if levels[0] == 0 and len(levels) <= 2:
        return Mask(ink > 0)
    strength = 255
    if peak <= 255 - _NOISE:
        upper = counts[peak // 2 + 1 :].cumsum()
        strength = peak // 2 + 1 + int(np.searchsorted(upper, upper[-1] / 2))
    between = counts[strength // 8 + 1 : strength - strength // 8].sum()
    if peak < _NOISE or (levels[0] >= _NOISE and strength < 255) or between > 0.5 * ink.size:
        raise BadInput(
            f"{path} does not look like a mask: it is made of greys or colours; "
            "expected black and white, or strokes on a transparent layer."
        )
    dim = _dimmest_paint(ink, counts, strength * 5 // 8, coloured) if between else 0
    if dim:
        if not coloured:
            raise BadInput(
                f"{path} has patches of grey {dim} beside those of {strength}, so the hole is ambiguous; "
                "make each of them black or white."
            )
        strength = dim
    soft = int(counts[strength // 8 + 1 : strength - strength // 8].sum())
    remark = f"has {soft:,} soft pixels between paint and ground, which are cut at the midpoint"
    return Mask(ink > strength // 2, remark if soft else "")


def _dimmest_paint(ink: NDArray[np.uint8], counts: NDArray[np.int64], below: int, coloured: bool) -> int:
    """A level at which pixels pile up, as those of a soft edge do not; 0 if there is none.

    Antialiasing piles up a few greys too, so a grey counts only where it lies flat.
    """
    own = counts
    if not coloured:
        flat = cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) <= _SPREAD // 2
        own = _histogram(ink, flat)
    own = np.where(np.arange(256) >= _NOISE, own, 0)
    window = np.ones(_SPREAD, np.int64)
    piled, around = np.convolve(own, window, "same"), np.convolve(counts, window, "same")
    for level in range(_NOISE, below):
        if piled[level] >= max(_LEAST_PATCH, 3 * around[level - _SPREAD], 3 * around[level + _SPREAD]):
            return level + int(own[level : level + _SPREAD].argmax())
    return 0


def _histogram(plane: NDArray[np.uint8], where: Hole | None = None) -> NDArray[np.int64]:
    """Unlike `np.bincount`, this makes no copy eight times the size of a scroll."""
    chosen = None if where is None else where.view(np.uint8)
    return cv2.calcHist([plane], [0], chosen, [256], [0, 256]).ravel().astype(np.int64)


def looks_inverted(hole: Hole) -> bool:
    """Published masks lose up to 60% of the image, and their borders are mostly intact."""
    border = np.concatenate([hole[0], hole[-1], hole[:, 0], hole[:, -1]])
    return bool(border.mean() > 2 / 3 or hole.mean() > 2 / 3)


def refuse_if_most_are_inverted(folder: Path, inverted: list[bool]) -> None:
    """For a folder of masks whose colour the user has not stated."""
    if sum(inverted) > len(inverted) / 2:
        raise BadInput(
            f"most masks in {folder} mark most of their area or border as lost, so they may be "
            "inverted; state which colour is the hole, with --hole-colour black or --hole-colour white."
        )
