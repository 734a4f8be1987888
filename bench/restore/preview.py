"""A small picture of a scan before and after, and the largest losses at full size."""

import cv2
import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.masks.morphology import grown
from inkmend.methods.texture.patches import SIDE, marks_in
from inkmend.restore.tiles import Box

MARK = (255, 0, 255)  # no pigment is this colour
_PANEL_PIXELS = 3_000_000
_LONGEST_SIDE = 16_000
_GAP = 8
_CROPS = 4
_CROP_SIDE = 512
_CAPTION_HEIGHT = 24
_FRAME = (0, 255, 255)
_WRITING_SIDE = 350  # the short side at which a patch holds a stroke or two of an inscription


def shrunk(picture: Image) -> Image:
    """A copy that fits a panel."""
    height, width = picture.shape[:2]
    scale = min(1, (_PANEL_PIXELS / (height * width)) ** 0.5, _LONGEST_SIDE / max(height, width))
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def at_most(image: Image, short_side: int) -> Image:
    scale = min(1, short_side / min(image.shape[:2]))
    return np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)


def tinted(image: Image, hole: Hole) -> Image:
    marked = image.copy()
    marked[hole] = image[hole] // 2 + np.array(MARK, np.uint8) // 2
    return marked


class Preview:
    """Keeps only small copies, since a scroll is restored in place."""

    def __init__(self, before: Image, hole: Hole) -> None:
        small = shrunk(before)
        self._panels = [small, tinted(small, shrunk(hole * np.uint8(255)) > 0)]
        self._boxes = _largest_losses(hole)
        self._crops = {
            0: [_captioned(before[y, x], f"1:1 at x={x.start}, y={y.start}") for y, x in self._boxes]
        }

    def add(self, number: int, after: Image) -> None:
        """The fills count from 1, and the first is shown whole too."""
        self._crops[number] = [_captioned(after[box], f"fill {number}") for box in self._boxes]
        if number == 1:
            self._panels.append(shrunk(after))

    def flag_writing(self, after: Image, hole: Hole) -> list[tuple[int, int, int, int]]:
        """Frame the places where the fill meets writing, a seal or a lone line: x, y, width and height."""
        scale = min(1, _WRITING_SIDE / min(hole.shape))
        small, filled = at_most(after, _WRITING_SIDE), at_most(hole * np.uint8(255), _WRITING_SIDE)
        ink = marks_in(small, np.zeros(filled.shape, bool), grown(filled > 0, SIDE // 2))
        places = grown(grown(ink, 2) & (filled > 0), SIDE // 2)
        boxes = cv2.connectedComponentsWithStats(places.view(np.uint8))[2][1:, :4] / scale
        for box in boxes * len(self._panels[1]) / len(hole):
            cv2.rectangle(self._panels[1], box.astype(int).tolist(), _FRAME, 2)
        return [tuple(box) for box in boxes.astype(int).tolist()]

    def picture(self) -> Image:
        """Panels of a wide picture are stacked, others side by side. Below is a column for each loss."""
        height, width = self._panels[0].shape[:2]
        rows = [_joined(crops, 1) for _, crops in sorted(self._crops.items()) if crops]
        return _joined([_joined(self._panels, 0 if width > height else 1), *rows], 0)


def _largest_losses(hole: Hole) -> list[Box]:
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
