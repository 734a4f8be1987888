"""Finding the places where a fill meets writing or a seal, since a stroke that it invents there can be read.

Writing is a column of small, separate marks on bare ground, with strokes both across and down. A seal is a
patch of vermilion that fills a rectangle or an oval. Outlines and foliage are seldom either.
"""

import cv2
import numpy as np
from scipy import ndimage

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.masks.morphology import greatest_within, grown
from inkmend.restore.preview import at_most
from inkmend.restore.record import Place

_SHORT_SIDE = 512  # to which a scan is reduced; all sizes below are in its pixels
_LARGEST_MARK = 64
_GROUND_SIDE = 11  # wider than a stroke
_FAINTEST = 0.11  # by which ink is darker than its ground, as a logarithm
_BARE = 0.14  # the ground's unevenness, as a share of the ink's contrast
_GAP = 15  # between the characters of a column, at most
_SURROUNDINGS = 45
_REDNESS = 0.07  # of a seal over its ground, as a logarithm
_RUST = 0.13  # a spot of rust takes away this much red too, and a seal less
_FRAME_MARGIN = 4


def fills_on_writing(after: Image, hole: Hole) -> list[Place]:
    """A box about each place, in the restored scan `after`."""
    if not hole.any():
        return []
    small, filled = at_most(after, _SHORT_SIDE), at_most(hole * np.uint8(255), _SHORT_SIDE) > 0
    places = grown(grown(_characters(small) | _seals(small), 1) & filled, _FRAME_MARGIN)
    boxes = cv2.connectedComponentsWithStats(places.view(np.uint8))[2][1:, :4] * len(hole) / len(filled)
    return [tuple(box) for box in boxes.astype(int).tolist()]


def seals_in(image: Image) -> Hole:
    """With the paper between their strokes."""
    seals = grown(_seals(at_most(image, _SHORT_SIDE)), 1)
    return cv2.resize(seals.view(np.uint8), image.shape[1::-1], interpolation=cv2.INTER_NEAREST).view(
        np.bool_
    )


def _parts(marked: Hole) -> tuple[np.ndarray, np.ndarray]:
    """The label of each pixel, and for each label its x, y, width, height and area."""
    return cv2.connectedComponentsWithStats(marked.view(np.uint8))[1:3]


def _closed(plane: np.ndarray, height: int, width: int) -> np.ndarray:
    return cv2.morphologyEx(plane, cv2.MORPH_CLOSE, np.ones((height, width), np.uint8))


def _sums(labels: np.ndarray, count: int, within: Hole, *planes: np.ndarray) -> list[np.ndarray]:
    return [np.bincount(labels[within], plane[within], count) for plane in planes]


def _characters(image: Image) -> Hole:
    # In red, where a seal over the writing hardly shows.
    tone: np.ndarray = cv2.log(image[..., 0] + np.float32(8))
    ground = _closed(cv2.GaussianBlur(tone, (0, 0), 1), _GROUND_SIDE, _GROUND_SIDE)
    depth = ground - tone
    contrast = greatest_within(depth, _GROUND_SIDE // 2)
    ink = depth > np.maximum(0.35 * contrast, _FAINTEST)
    marks = _marks_on_bare_ground(tone, ground, ink, contrast)
    # In foliage, a few dots pass for such marks among much other ink.
    other, own = (cv2.blur(depth * part, (_SURROUNDINGS,) * 2) for part in (ink & ~marks, marks))
    across, down = (cv2.Sobel(tone, cv2.CV_32F, *order) ** 2 for order in ((1, 0), (0, 1)))

    labels, boxes = _parts(_closed(grown(marks, 1).view(np.uint8), _GAP, 3) > 0)
    count, other, own, across, down = _sums(labels, len(boxes), marks, marks, other, own, across, down)
    _, _, width, height, area = boxes.T
    column = (height >= 20) & (width >= 7) & (height > 0.6 * width)
    dense = (
        (count > 50)
        & (count > 0.15 * area)
        & (area > np.where(height > 3 * width, 0.25, 0.42) * width * height)
    )
    mixed = np.minimum(across, down) > 0.35 * np.maximum(across, down)
    writing = column & dense & mixed & (other < 0.2 * own)
    for label in np.flatnonzero(writing & (width > _LARGEST_MARK)):
        x, y, wide, high, _ = boxes[label]
        box = slice(y, y + high), slice(x, x + wide)
        writing[label] = _is_in_columns(marks[box] & (labels[box] == label))
    columns = writing[labels] & marks
    # A flat character, or one that stands apart, is known by its neighbours.
    (neighbours,) = _sums(labels, len(boxes), marks, grown(columns, _GAP))
    return (writing | (neighbours > 0) & (count > 15) & (width <= _LARGEST_MARK))[labels] & marks


def _marks_on_bare_ground(tone: Floats, ground: Floats, ink: Hole, contrast: Floats) -> Hole:
    """The ground is judged between the strokes, and also without its grain, which outdoes faint writing."""
    labels, boxes = _parts(ink)
    small = (boxes[:, 2:4].max(axis=1) <= _LARGEST_MARK)[labels] & ink
    unevenness = np.minimum(
        _deviation(tone, ~grown(small, 1), 25), 1.4 * _deviation(ground, np.ones_like(small), 31)
    )
    unevenness, contrast = _sums(labels, len(boxes), small, unevenness, np.minimum(contrast, 1.1))
    return (unevenness < _BARE * contrast)[labels]


def _is_in_columns(marks: Hole) -> bool:
    """Whether gaps run down through all of them."""
    profile = ndimage.gaussian_filter1d(marks.mean(axis=0), 1.5)
    return bool((profile - ndimage.gaussian_filter1d(profile, 12)).std() > 0.3 * profile.mean())


def _deviation(plane: Floats, within: Hole, side: int) -> Floats:
    weight, total, squares = (cv2.blur(within * plane**power, (side, side)) for power in (0, 1, 2))
    weight = weight + np.float32(1e-6)
    return np.sqrt(np.maximum(squares / weight - (total / weight) ** 2, 0), dtype=np.float32)


def _seals(image: Image) -> Hole:
    red, green, blue = cv2.split(cv2.log(image + np.float32(8)))
    # With this share of the yellowness taken off, a brown stain neither makes a seal nor hides one.
    redness = cv2.GaussianBlur(red - green - 0.55 * np.abs(green - blue), (0, 0), 0.7)
    coarse = cv2.resize(redness, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)
    ground = cv2.morphologyEx(cv2.blur(coarse, (3, 3)), cv2.MORPH_OPEN, np.ones((21, 21), np.uint8))
    vermilion = (redness > cv2.resize(ground, redness.shape[::-1]) + _REDNESS) & (redness > 0.03)
    vermilion &= red > _closed(cv2.blur(red, (5, 5)), 15, 15) - 0.3  # brown ink on silk is red too, but dark
    seals = np.zeros(redness.shape, np.uint8)
    patches = _closed(vermilion.view(np.uint8), 3, 3)
    for outline in cv2.findContours(patches, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        area = cv2.contourArea(outline) + cv2.arcLength(outline, True) / 2
        if min(width, height) >= 5 and area >= max(80, 0.7 * width * height) and max(width, height) < 160:
            around = red[max(y - 4, 0) : y + height + 4, max(x - 4, 0) : x + width + 4]
            frame = np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]])
            if np.median(frame) - red[y : y + height, x : x + width].mean() < _RUST:
                cv2.drawContours(seals, [outline], 0, 1, cv2.FILLED)
    return seals > 0
