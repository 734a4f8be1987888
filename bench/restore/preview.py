"""A small picture of a scan before and after, and its largest losses and stains at full size."""

from collections.abc import Iterable

import cv2
import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.restore.tiles import Box

MARK = (255, 0, 255)  # no pigment is this colour
_STAIN_MARK = (0, 255, 0)
_PANEL_PIXELS = 3_000_000
_LONGEST_SIDE = 16_000
_GAP = 8
_CROPS = 4
_CROP_SIDE = 512
_CAPTION_HEIGHT = 24
_FRAME = (0, 255, 255)


def shrunk(picture: Image) -> Image:
    """A copy that fits a panel."""
    height, width = picture.shape[:2]
    scale = min(1, (_PANEL_PIXELS / (height * width)) ** 0.5, _LONGEST_SIDE / max(height, width))
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def at_most(image: Image, short_side: int) -> Image:
    scale = min(1, short_side / min(image.shape[:2]))
    return np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)


def tinted(image: Image, hole: Hole, colour: tuple[int, int, int] = MARK) -> Image:
    marked = image.copy()
    marked[hole] = image[hole] // 2 + np.array(colour, np.uint8) // 2
    return marked


class Preview:
    """Keeps only small copies of the scan as it was, since a scroll is restored in place."""

    def __init__(self, before: Image, hole: Hole, stains: Hole | None = None) -> None:
        self._height, small = len(hole), shrunk(before)
        marked = small if stains is None else tinted(small, shrunk(stains * np.uint8(255)) > 0, _STAIN_MARK)
        self._panels = [small, tinted(marked, shrunk(hole * np.uint8(255)) > 0)]
        self._boxes = _largest_parts(hole if stains is None else hole | stains)
        self._crops = [[_captioned(before[y, x], f"1:1 at x={x.start}, y={y.start}") for y, x in self._boxes]]

    def add(self, caption: str, after: Image) -> None:
        """A row of crops. The first result is shown whole too."""
        if len(self._crops) == 1:
            self._panels.append(shrunk(after))
        self._crops.append([_captioned(after[box], caption) for box in self._boxes])

    def frame(self, places: Iterable[tuple[int, int, int, int]]) -> None:
        """Each is x, y, width and height."""
        for place in places:
            box = np.multiply(place, len(self._panels[1]) / self._height)
            cv2.rectangle(self._panels[1], box.astype(int).tolist(), _FRAME, 2)

    def picture(self) -> Image:
        """Panels of a wide picture are stacked, others side by side. Below is a column for each loss."""
        height, width = self._panels[0].shape[:2]
        rows = [_joined(crops, 1) for crops in self._crops if crops]
        return _joined([_joined(self._panels, 0 if width > height else 1), *rows], 0)


def _largest_parts(hole: Hole) -> list[Box]:
    """A box about each, or about a part of its edge if it is too large; none for one shown already."""
    contours, _ = cv2.findContours(hole.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    sides, boxes = np.minimum(hole.shape, _CROP_SIDE), list[Box]()
    for contour in sorted(contours, key=cv2.contourArea, reverse=True):
        points = contour[:, 0, ::-1]
        centre = (points.min(axis=0) + points.max(axis=0)) // 2
        if (np.ptp(points, axis=0) > sides).any():
            centre = points[np.abs(points - centre).sum(axis=1).argmin()]
        if not any(y.start <= centre[0] < y.stop and x.start <= centre[1] < x.stop for y, x in boxes):
            top, left = np.clip(centre - sides // 2, 0, hole.shape - sides).tolist()
            boxes.append((slice(top, top + sides[0]), slice(left, left + sides[1])))
        if len(boxes) == _CROPS:
            break
    return boxes


def _captioned(crop: Image, caption: str) -> Image:
    strip = np.full((_CAPTION_HEIGHT, crop.shape[1], 3), 255, np.uint8)
    cv2.putText(strip, caption, (2, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    return np.vstack([strip, crop])


def _joined(pictures: list[Image], axis: int) -> Image:
    """On white, with gaps between them."""
    breadth, padded = max(picture.shape[1 - axis] for picture in pictures), []
    for index, picture in enumerate(pictures):
        margins = [(_GAP if index else 0, 0), (0, breadth - picture.shape[1 - axis])]
        padded.append(np.pad(picture, [margins[axis], margins[1 - axis], (0, 0)], constant_values=255))
    return np.concatenate(padded, axis)
