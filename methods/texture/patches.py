"""Small square patches of a painting: what they show, and which of them may lend their texture."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.masks.morphology import grown

SIDE = 16  # pixels: several threads of a weave
DETAIL_SIGMA = 2.5  # of the blur that parts detail from tone

_CELL = 4  # pixels a side of the squares whose mean colours show a patch's strokes
SOURCES = 2048
_FEWEST_SOURCES = 128
_BORDER = 6  # pixels, in which a scan often shows the straight edge of its mount
_SPARSE = 5  # a mark on a plain ground has slopes this many times the ground's, as a root mean square
_SPARSE_IN_PART = 7  # the same where a loss cuts the patch; at less, the bands of murals pass for marks
_VERMILION = 25  # levels by which a seal's red exceeds its green, beyond what yellowed paper explains
_MARK_REACH = 10  # pixels; the middle of a character or a seal is dense, and is known by its edge
_GROUND_SIDE = 21  # pixels, of which most are not ink
_INK = 25  # levels darker than the ground

_BLUR = ndimage.gaussian_filter1d(np.eye(SIDE, dtype=np.float32), DETAIL_SIGMA, axis=0)
_POOL = np.diag(np.full(SIDE // _CELL, 1 / _CELL, np.float32)).repeat(_CELL, axis=1)

Corners = NDArray[np.intp]  # N x 2: the top row and the left column of each patch


def cut(picture: np.ndarray, corners: Corners) -> np.ndarray:
    """N x SIDE x SIDE of a plane, or N x 3 x SIDE x SIDE of an image."""
    windows = sliding_window_view(picture, (SIDE, SIDE), axis=(0, 1))
    return windows[corners[:, 0], corners[:, 1]]


def pixels_at(image: np.ndarray, corners: Corners) -> Floats:
    """`cut`, with each band's pixels side by side in memory, where all later steps are much faster."""
    return np.ascontiguousarray(cut(image, corners), np.float32)


def detail_of(patches: Floats) -> Floats:
    return patches - _filtered(patches, _BLUR)


@dataclass(frozen=True)
class Patches:
    """Each array has a row for each patch."""

    corners: Corners
    tone: Floats  # the mean colour
    strokes: Floats  # the cells' colours, less the tone
    detail: Floats  # of the lightness
    strength: Floats  # the detail's root mean square

    @classmethod
    def of(cls, pixels: Floats, corners: Corners) -> Self:
        cells = _filtered(pixels, _POOL).reshape(len(corners), 3, -1)
        tone = cells.mean(axis=2)
        detail = detail_of(pixels.mean(axis=1)).reshape(len(corners), -1)
        strength = np.sqrt(np.square(detail).mean(axis=1) + np.float32(1e-3))
        return cls(corners, tone, (cells - tone[..., None]).reshape(len(corners), -1), detail, strength)


def sources_near(
    image: Image, unknown: Hole, centre: Corners, reach: int, count: int, rng: np.random.Generator
) -> Patches | None:
    """A sample of sound patches that hold no seal or writing, from further than `reach` if need be."""
    room = np.subtract(unknown.shape, SIDE)
    first = np.minimum(room // 4, _BORDER)
    last = room - first
    while True:
        low, high = np.clip(centre - reach, first, last), np.clip(centre + reach, first, last)
        corners = rng.integers(low, high + 1, (min(3 * count, np.prod(high + 1 - low)), 2))
        lost = np.count_nonzero(cut(unknown, corners), axis=(1, 2))
        # Under a fine mesh of cracks no patch is whole, and the least damaged must do.
        sound = lost <= min(np.quantile(lost, 1 / 6), SIDE**2 / 4)
        if sound.mean() >= 1 / 6 or (high - low == last - first).all():
            break
        reach += reach // 2
    corners = corners[np.argsort(lost, kind="stable")[: np.clip(sound.sum(), _FEWEST_SOURCES, count)]]
    pixels = pixels_at(image, corners)
    marks = KDTree(corners[_is_mark(pixels, np.ones((len(corners), SIDE, SIDE), bool))])
    distance, _ = marks.query(corners, p=np.inf, distance_upper_bound=_MARK_REACH)
    plain = np.isinf(distance)
    return Patches.of(pixels[plain], corners[plain]) if plain.any() else None


def marks_in(image: Image, unknown: Hole, region: Hole) -> Hole:
    """The ink of the writing, seals and lone lines in `region`, with the ends of strokes that are lost."""
    centres = (region & ~unknown)[SIDE // 2 : -SIDE // 2 : _CELL, SIDE // 2 : -SIDE // 2 : _CELL]
    corners, near = _CELL * np.argwhere(centres), np.zeros_like(unknown)
    for start in range(0, len(corners), SOURCES):
        some = corners[start : start + SOURCES]
        near[*(some[_is_mark(pixels_at(image, some), ~cut(unknown, some))] + SIDE // 2).T] = True
    if not near.any():
        return near
    # Black and white in equal parts leave a median where it is.
    chequer = (np.arange(image.shape[0])[:, None] % 2 != np.arange(image.shape[1]) % 2) * np.uint8(255)
    ground = cv2.medianBlur(np.where(unknown[..., None], chequer[..., None], image), _GROUND_SIDE)
    ink = (cv2.subtract(ground, image).max(axis=2) > _INK) & ~unknown
    return grown(ink, 1) & grown(near, SIDE)


def _is_mark(pixels: Floats, known: Hole) -> NDArray[np.bool_]:
    """Whether what is `known` of a patch holds a few bold lines on a plain ground, or some vermilion."""
    red, green, blue = pixels.swapaxes(0, 1)
    down, across = np.diff(green, axis=1)[:, :, 1:], np.diff(green, axis=2)[:, 1:]
    slopes = (down * down + across * across).reshape(len(pixels), -1)
    valid = (known[:, 1:, 1:] & known[:, :-1, 1:] & known[:, 1:, :-1]).reshape(slopes.shape)
    count = np.count_nonzero(valid, axis=1)
    ground = np.sort(np.where(valid, slopes, np.inf))[np.arange(len(slopes)), count // 3]
    whole = count == slopes.shape[1]
    ratio = np.where(whole, _SPARSE, _SPARSE_IN_PART)
    sparse = (slopes * valid).sum(axis=1) / np.maximum(count, 1) > ratio**2 * (ground + 1)
    vermilion = (red - green - np.abs(green - blue) > _VERMILION).mean(axis=(1, 2))
    # A field of red is paint, and part of a patch does not show how far one goes.
    return sparse | ((vermilion > 0.02) & (vermilion < 0.9) & whole)


def _filtered(patches: Floats, matrix: Floats) -> Floats:
    """`matrix` applied along both of the last axes."""
    return matrix @ (patches.reshape(-1, SIDE) @ matrix.T).reshape(*patches.shape[:-1], -1)
