"""How a result that was made elsewhere differs from its original, inside the hole and outside it."""

from dataclasses import dataclass

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Hole, Image

_WINDOW = 384  # pixels a side that are compared; the cost does not grow with a scroll
_LEAST_PIXELS = 32
_NOISE = 2  # levels


@dataclass(frozen=True)
class Region:
    """One side of a mask. A measure is NaN where the original has nothing to go by."""

    flat: bool = False  # the result is one colour there, and the original is not
    copied: float = np.nan  # the share of the original's fine texture that is exactly kept
    error: float = np.nan  # of the strokes, in units of the original's: 0 for a copy, 1 for a blur
    correlation: float = np.nan  # of brightness
    swapped: float = np.nan  # how many times better red and blue fit the other way round


@dataclass(frozen=True)
class Agreement:
    blank: bool  # all black or all white, and the known part of the original is not
    identical: bool
    shifted: bool  # moving the result by whole pixels makes it fit far better
    inside: Region
    outside: Region  # the whole image, without a hole
    hole_fraction: float


def compare(original: Image, result: Image, hole: Hole | None) -> Agreement:
    if hole is None:
        hole = np.zeros(original.shape[:2], bool)
    window = _window(hole)
    pair = _Pair(np.ascontiguousarray(original[window]), np.ascontiguousarray(result[window]))
    outside = pair.region(~hole[window])
    return Agreement(
        blank=_is_blank(result) and not hole.all() and not _is_blank(original[~hole]),
        identical=np.array_equal(original, result),
        shifted=outside.error > 0.05 and not outside.flat and pair.is_shifted(~hole[window]),
        inside=pair.region(hole[window]),
        outside=outside,
        hole_fraction=np.count_nonzero(hole) / hole.size,
    )


class _Pair:
    def __init__(self, original: Image, result: Image) -> None:
        self._original, self._result = original, result
        self._before = cv2.cvtColor(original, cv2.COLOR_RGB2GRAY).astype(np.float32)
        self._after = cv2.cvtColor(result, cv2.COLOR_RGB2GRAY).astype(np.float32)
        self._strokes = _strokes(self._before)
        # An honest fill may well be exact on a flat ground, on a slope, or in a drawing of two tones.
        left, right = np.roll(self._before, 1, 1), np.roll(self._before, -1, 1)
        three_tones = (left != self._before) & (right != self._before) & (left != right)
        self._textured = three_tones & (np.abs(self._before - _blur(self._before, 3)) > _NOISE)
        equal = cv2.inRange(cv2.absdiff(original, result), (0, 0, 0), (0, 0, 0))
        self._kept = cv2.erode(equal, np.ones((3, 3), np.uint8)) > 0

    def region(self, where: Hole) -> Region:
        places = np.flatnonzero(where)
        if len(places) < _LEAST_PIXELS:
            return Region()
        places = places[:: len(places) // 2048 | 1]  # an odd stride, so as not to follow a column
        before, after = self._before.take(places), self._after.take(places)
        correlation = _correlation(before, after)
        spread = np.median(np.abs(after - np.median(after)))  # a median, for a blur spills over the rim
        error = _strokes((self._after - self._before - np.median(after - before)) * where)
        kept = self._kept[self._textured & where]
        return Region(
            flat=bool(spread < min(4 * _NOISE, before.std() / 4) and not abs(correlation) > 0.4),
            copied=float(kept.mean()) if len(kept) >= _LEAST_PIXELS else np.nan,
            error=float(error.take(places).mean() / (self._strokes.take(places).mean() + 0.25)),
            correlation=correlation,
            swapped=_swapped(_warmth(self._original, places), _warmth(self._result, places)),
        )

    def is_shifted(self, where: Hole) -> bool:
        if min(where.shape) < 16:
            return False
        taper = cv2.createHanningWindow(where.shape[::-1], cv2.CV_32F)
        # Copies, since OpenCV tapers its arguments in place.
        (x, y), _ = cv2.phaseCorrelate(self._before.copy(), self._after.copy(), taper)
        moved = np.roll(self._after, (-round(y), -round(x)), (0, 1))
        return bool((moved - self._before)[where].std() < 0.7 * (self._after - self._before)[where].std())


def _window(hole: Hole) -> tuple[slice, slice]:
    """About a pixel in the middle of the hole, or of the image."""
    y, x = hole.shape[0] // 2, hole.shape[1] // 2
    rows = np.flatnonzero(hole.any(axis=1))
    if len(rows):
        y = int(rows[len(rows) // 2])
        columns = np.flatnonzero(hole[y])
        x = int(columns[len(columns) // 2])
    top = max(min(y - _WINDOW // 2, hole.shape[0] - _WINDOW), 0)
    left = max(min(x - _WINDOW // 2, hole.shape[1] - _WINDOW), 0)
    return slice(top, top + _WINDOW), slice(left, left + _WINDOW)


def _correlation(before: Floats, after: Floats, noise: float = _NOISE) -> float:
    if before.std() <= noise:
        return np.nan
    return float(np.corrcoef(before, after)[0, 1]) if after.std() > 0 else 0.0


def _warmth(image: Image, places: np.ndarray) -> Floats:
    red, _, blue = image.reshape(-1, 3)[places].T.astype(np.float32)
    return red - blue


def _swapped(warmth: Floats, new_warmth: Floats) -> float:
    """A cast can turn warm into cool, but not the warmest parts into the coolest."""
    if np.abs(warmth).mean() <= _NOISE or _correlation(warmth, new_warmth, noise=0.5) > 0:
        return 0
    return float((np.abs(new_warmth - warmth).mean() - _NOISE) / (np.abs(new_warmth + warmth).mean() + 0.5))


def _strokes(plane: Floats) -> Floats:
    """The strength of features 3 to 11 pixels wide: noise is finer, and a colour cast broader."""
    return _blur(np.abs(_blur(plane, 3) - _blur(plane, 11)), 5)


def _is_blank(pixels: Image) -> bool:
    return bool(pixels.max() <= _NOISE or pixels.min() >= 255 - _NOISE)


def _blur(plane: Floats, side: int) -> Floats:
    return np.asarray(cv2.blur(plane, (side, side)), np.float32)
