"""Parts of a scan: boxes, and masks that cover only a box."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from inkmend.core.arrays import Hole
from inkmend.restore.tiles import Box, overlap

Shape = tuple[int, int]
Dab = tuple[float, float, float]  # x, y and radius; a pixel's corner has whole coordinates

_SHIFT = 4  # bits of a coordinate that OpenCV takes as its fraction


def box_of(x: float, y: float, width: float, height: float, shape: Shape) -> Box:
    """The pixels of the scan that a rectangle touches. It may be empty."""
    top, left = np.clip(np.floor([y, x]), 0, shape).astype(int).tolist()
    bottom, right = np.clip(np.ceil([y + height, x + width]), 0, shape).astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def rectangle_of(box: Box) -> tuple[int, int, int, int]:
    """As x, y, width and height."""
    rows, columns = box
    return columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start


def shape_of(box: Box) -> Shape:
    return box[0].stop - box[0].start, box[1].stop - box[1].start


def widened(box: Box, margin: int, shape: Shape) -> Box:
    x, y, width, height = rectangle_of(box)
    return box_of(x - margin, y - margin, width + 2 * margin, height + 2 * margin, shape)


def holds(box: Box, other: Box) -> bool:
    return all(a.start <= b.start and b.stop <= a.stop for a, b in zip(box, other, strict=True))


@dataclass(frozen=True)
class Region:
    box: Box
    mask: Hole

    def __bool__(self) -> bool:
        return bool(self.mask.any())

    def within(self, box: Box) -> Hole:
        """The mask as it lies in another box, which must overlap or hold its own."""
        mask = np.zeros(shape_of(box), bool)
        mask[overlap(box, self.box)] = self.mask[overlap(self.box, box)]
        return mask

    def trimmed(self) -> "Region":
        x, y, width, height = cv2.boundingRect(self.mask.view(np.uint8)) if self.mask.size else (0, 0, 0, 0)
        top, left = self.box[0].start + y, self.box[1].start + x
        box = slice(top, top + height), slice(left, left + width)
        return Region(box, np.ascontiguousarray(self.mask[y : y + height, x : x + width]))

    def point(self) -> tuple[int, int]:
        """The x and y of one of its pixels."""
        y, x = divmod(int(self.mask.argmax()), self.mask.shape[1])
        return self.box[1].start + x, self.box[0].start + y


def drawn(dabs: Sequence[Dab], closed: bool, shape: Shape) -> Region:
    """What a round brush covers on its way through `dabs`; or, if `closed`, what they enclose."""
    points, radii = np.array(dabs)[:, :2], np.array(dabs)[:, 2]
    low, high = points.min(axis=0) - radii.max() - 1, points.max(axis=0) + radii.max() + 1
    box = box_of(low[0], low[1], high[0] - low[0], high[1] - low[1], shape)
    mask = np.zeros(shape_of(box), np.uint8)
    points -= (box[1].start, box[0].start)
    if mask.size and closed:
        cv2.fillPoly(mask, [np.rint((points - 0.5) * 2**_SHIFT).astype(np.int32)], 1, shift=_SHIFT)
    elif mask.size:
        for first, second in pairwise([0, *range(len(points))]):
            _sweep(mask, points[first], points[second], radii[first], radii[second])
    return Region(box, mask.view(np.bool_)).trimmed()


def _sweep(mask: np.ndarray, start: np.ndarray, end: np.ndarray, first: float, last: float) -> None:
    """Pixels count by their centres. OpenCV's thick lines are up to a pixel wider than asked."""
    pieces = int(np.hypot(*(end - start)) // max(64, 2 * last)) + 1  # a long diagonal has a large box
    ends = np.linspace([*start, first], [*end, last], pieces + 1)
    for (x0, y0, r0), (x1, y1, r1) in pairwise(ends.tolist()):
        reach = max(r0, r1) + 1
        corner = min(x0, x1) - reach, min(y0, y1) - reach
        box = box_of(*corner, abs(x1 - x0) + 2 * reach, abs(y1 - y0) + 2 * reach, (len(mask), len(mask[0])))
        y, x = (axis.astype(np.float32) + 0.5 for axis in np.ogrid[box])
        across, down = x1 - x0, y1 - y0
        along = (((x - x0) * across + (y - y0) * down) / max(across**2 + down**2, 1e-6)).clip(0, 1)
        radius = np.maximum(r0 + along * (r1 - r0), 0.71)  # so that a dab always holds a pixel's centre
        mask[box] |= np.hypot(x - x0 - along * across, y - y0 - along * down) <= radius


def parts(region: Region) -> list[Region]:
    """Its connected parts, the largest first."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(region.mask.view(np.uint8))
    top, left = region.box[0].start, region.box[1].start
    return [
        Region(
            (slice(top + y, top + y + height), slice(left + x, left + x + width)),
            labels[y : y + height, x : x + width] == label,
        )
        for label, (x, y, width, height, _) in sorted(enumerate(boxes.tolist()), key=lambda one: -one[1][4])
        if label
    ]
