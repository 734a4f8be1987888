"""How a result that was made elsewhere differs from its original, inside the hole and outside it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.datasets.maps import kind_of_map

_WINDOW = 384  # pixels a side that are compared; the cost does not grow with a scroll
_THUMBNAIL = 12
_LEAST_PIXELS = 32
_NOISE = 2  # levels


@dataclass(frozen=True)
class Region:
    """One side of a mask. A measure is NaN where the original has nothing to go by."""

    flat: bool = False  # the result is one colour there, and the original is not
    copied: float = np.nan  # the share of textured pixels that equal the original's; a fill has next to none
    error: float = np.nan  # of the strokes, in units of the original's: 0 for a copy, 1 for a blur
    missing: float = np.nan  # the share of the original's strokes that are gone
    correlation: float = np.nan  # of brightness
    swapped: float = np.nan  # how many times better red and blue fit the other way round


@dataclass(frozen=True)
class Agreement:
    blank: bool  # all black or all white
    kind_of_map: str | None
    identical: bool
    shift: tuple[int, int] | None  # x and y, where moving the result back makes it fit far better
    inside: Region
    outside: Region  # the whole image, without a hole
    hole_fraction: float
    original: Floats  # thumbnails whose dot product is their correlation
    result: Floats


def compare(original: Image, result: Image, hole: Hole | None) -> Agreement:
    window = _window(original.shape, hole)
    pair = _Pair(np.ascontiguousarray(original[window]), np.ascontiguousarray(result[window]))
    lost = np.zeros(pair.before.shape, bool) if hole is None else hole[window]
    outside = pair.region(~lost)
    return Agreement(
        blank=_is_blank(result) and not _is_blank(original),
        kind_of_map=kind_of_map(result),
        identical=np.array_equal(original, result),
        shift=None if outside.copied > 0.9 or outside.flat else pair.shift(~lost),
        inside=pair.region(lost),
        outside=outside,
        hole_fraction=0 if hole is None else np.count_nonzero(hole) / hole.size,
        original=_thumbnail(original),
        result=_thumbnail(result),
    )


class _Pair:
    def __init__(self, original: Image, result: Image) -> None:
        self._original, self._result = original, result
        self.before, self._after = (_grey(each).astype(np.float32) for each in (original, result))
        self._strokes = _strokes(self.before)
        # In a flat area, or on a hard edge between two, a fill may well be exact.
        steps = self.before != np.roll(self.before, 1, 1)
        self._textured = steps & np.roll(steps, -1, 1) & (np.abs(self.before - _blur(self.before, 5)) > 4)
        self._equal = cv2.inRange(cv2.absdiff(original, result), (0, 0, 0), (0, 0, 0)) > 0

    def region(self, where: Hole) -> Region:
        places = _sample(np.flatnonzero(where))
        if len(places) < _LEAST_PIXELS:
            return Region()
        original, result = (
            each.reshape(-1, 3).T[:, places].astype(np.float32) for each in (self._original, self._result)
        )
        before, after = self.before.take(places), self._after.take(places)
        correlation = _correlation(before, after)
        spread = np.median(np.abs(after - np.median(after)))  # a median, for a blur spills over the rim
        change = self._after - self.before
        error = _strokes((change - np.median(after - before)) * where).take(places)
        strokes = self._strokes.take(places)
        return Region(
            flat=bool(spread < min(4 * _NOISE, before.std() / 4) and not abs(correlation) > 0.4),
            copied=_share(self._equal[self._textured & where]),
            error=float(error.mean() / (strokes.mean() + 0.25)),
            missing=_share((error > 0.75 * strokes)[strokes > _NOISE]),
            correlation=correlation,
            swapped=_swapped(original[0] - original[2], result[0] - result[2]),
        )

    def shift(self, where: Hole) -> tuple[int, int] | None:
        if min(where.shape) < 16 or np.count_nonzero(where) < _LEAST_PIXELS:
            return None
        taper = cv2.createHanningWindow(where.shape[::-1], cv2.CV_32F)
        # Copies, since OpenCV tapers its arguments in place.
        x, y = map(round, cv2.phaseCorrelate(self.before.copy(), self._after.copy(), taper)[0])
        if not (x or y):
            return None
        back = np.roll(self._after, (-y, -x), (0, 1))
        misfit, moved = (_sample((each - self.before)[where]).std() for each in (self._after, back))
        return (x, y) if moved < 0.7 * misfit else None


def _window(shape: tuple[int, ...], hole: Hole | None) -> tuple[slice, slice]:
    """About a pixel in the middle of the hole."""
    y, x = shape[0] // 2, shape[1] // 2
    if hole is not None and max(shape) > _WINDOW:
        rows = np.flatnonzero(hole.any(axis=1))
        columns = np.flatnonzero(hole[y := int(rows[len(rows) // 2])])
        x = int(columns[len(columns) // 2])
    top, left = (
        max(min(at - _WINDOW // 2, side - _WINDOW), 0) for at, side in ((y, shape[0]), (x, shape[1]))
    )
    return slice(top, top + _WINDOW), slice(left, left + _WINDOW)


def _thumbnail(image: Image) -> Floats:
    """All zeros for a bare sheet, which resembles any other."""
    small = cv2.resize(_grey(image), (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA).ravel()
    centred = (small - small.mean()).astype(np.float32)
    return centred / np.linalg.norm(centred) if centred.std() > _NOISE else np.zeros_like(centred)


def _correlation(before: Floats, after: Floats, noise: float = _NOISE) -> float:
    if before.std() <= noise:
        return np.nan
    return float(np.corrcoef(before, after)[0, 1]) if after.std() > 0 else 0.0


def _swapped(warmth: Floats, new_warmth: Floats) -> float:
    """From red minus blue. A cast can turn warm into cool, but not the warmest parts into the coolest."""
    if np.abs(warmth).mean() <= _NOISE:
        return np.nan
    if _correlation(warmth, new_warmth, noise=0.5) > 0:
        return 0
    return float((np.abs(new_warmth - warmth).mean() - _NOISE) / (np.abs(new_warmth + warmth).mean() + 0.5))


def _strokes(plane: Floats) -> Floats:
    """The local strength of features 3 to 11 pixels wide: noise is finer, and a colour cast broader."""
    return _blur(np.abs(_blur(plane, 3) - _blur(plane, 11)), 5)


def _is_blank(image: Image) -> bool:
    return bool(image.max() <= _NOISE or image.min() >= 255 - _NOISE)


def _grey(image: Image) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)


def _blur(plane: Floats, side: int) -> Floats:
    return np.asarray(cv2.blur(plane, (side, side)), np.float32)


def _share(marks: NDArray[np.bool_]) -> float:
    return float(marks.mean()) if len(marks) >= _LEAST_PIXELS else np.nan


def _sample(values: np.ndarray) -> np.ndarray:
    """A few thousand. The stride is odd, so as not to follow a column."""
    return values[:: len(values) // 2048 | 1]
