"""The sheet being painted: how much of each pigment lies where, and what stands there."""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats
from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.noise import Array, field
from inkmend.datasets.synthetic.styles import Style

SIDE = 512  # everything is placed in units of 1/SIDE of the sheet, x rightwards and y downwards
SHIFT = 4  # fractional bits in the coordinates given to OpenCV
CELL = 8  # side of a cell in the map of occupied places


class Pigment(IntEnum):
    INK = 0
    OCHRE = 1
    GREEN = 2
    BLUE = 3
    RED = 4


@dataclass(frozen=True)
class Window:
    """The pixels that one mark can touch."""

    rows: slice
    columns: slice
    scale: float

    @property
    def box(self) -> tuple[slice, slice]:
        return self.rows, self.columns

    def blank(self) -> NDArray[np.uint8]:
        return np.zeros((self.rows.stop - self.rows.start, self.columns.stop - self.columns.start), np.uint8)

    def fixed(self, points: Array) -> NDArray[np.int32]:
        """Sheet coordinates as OpenCV's fixed-point pixel positions within the window."""
        fixed = (points * (self.scale * 2**SHIFT)).astype(np.int32, order="C")
        fixed[..., 0] -= self.columns.start << SHIFT
        fixed[..., 1] -= self.rows.start << SHIFT
        return fixed

    def inside(self, polygon: Array) -> Floats:
        mask = cv2.fillPoly(self.blank(), [self.fixed(polygon)], 1, cv2.LINE_8, SHIFT)
        return mask.astype(np.float32)

    def soften(self, plane: Floats, reach: float) -> Floats:
        side = 2 * round(reach * self.scale) + 1
        return np.asarray(cv2.blur(cv2.blur(plane, (side, side)), (side, side)), np.float32)

    def heights(self) -> Floats:
        """The y of each row, as a column."""
        return np.divide(np.arange(self.rows.start, self.rows.stop)[:, None], self.scale, dtype=np.float32)


class Sheet:
    def __init__(self, rng: np.random.Generator, style: Style, pixels: int) -> None:
        self.rng = rng
        self.style = style
        self.pixels = pixels
        self.scale = pixels / SIDE
        self.pigments = np.zeros((len(Pigment), pixels, pixels), np.float32)
        self.labels = np.full((pixels, pixels), Class.SKY, np.uint8)
        self.depth = np.ones((pixels, pixels), np.float32)
        self.horizon = 0.0
        self.blotch = field(rng, pixels, 14, 12, octaves=4)
        # Where the ground takes ink from a dry brush.
        self.tooth = np.clip(0.62 + 0.36 * field(rng, pixels, 70, 56, octaves=3), 0, 1.25)
        # Placement reads this coarse map and not the labels, whose resolution varies.
        self._occupied = np.zeros((SIDE // CELL, SIDE // CELL), np.uint8)

    def set_horizon(self, y: float) -> None:
        """Blank ground is sky above `y` and river below."""
        self.horizon = y
        row = round(y * self.scale)
        self.labels[row:] = Class.RIVER
        self.depth[row:] = np.linspace(1, 0, self.pixels - row)[:, None]

    def distance(self, foot: float) -> float:
        """The depth of something that stands at height `foot`."""
        return min(max((SIDE - foot) / (SIDE - self.horizon), 0.0), 1.0)

    def window(self, points: Array, margin: float) -> Window:
        """The box round `points`; one pixel at the sheet's edge when they lie beyond it."""
        spans = []
        for values in (points[..., 1], points[..., 0]):
            start = min(max(int((values.min() - margin) * self.scale), 0), self.pixels - 1)
            stop = min(max(int((values.max() + margin) * self.scale) + 1, start + 1), self.pixels)
            spans.append(slice(start, stop))
        return Window(spans[0], spans[1], self.scale)

    def claim(self, window: Window, where: NDArray[np.bool_], label: Class, foot: float) -> None:
        self.labels[window.box][where] = label
        self.depth[window.box][where] = self.distance(foot)

    def occupy(self, points: Array) -> None:
        cv2.fillConvexPoly(self._occupied, cv2.convexHull((points.reshape(-1, 2) / CELL).astype(np.int32)), 1)

    def is_free(self, left: float, top: float, right: float, bottom: float) -> bool:
        if min(left, top) < 0 or max(right, bottom) > SIDE:
            return False
        rows = slice(int(top / CELL), int(bottom / CELL) + 1)
        return not self._occupied[rows, int(left / CELL) : int(right / CELL) + 1].any()
