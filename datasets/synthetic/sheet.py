"""The sheet being painted: its style, how much of each pigment lies where, and what stands there.

No random draw depends on the picture's size, so every size shows the same painting.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats
from inkmend.datasets.classes import Class

Texture = Literal["hemp", "axe", "mi"]

Array: TypeAlias = NDArray[np.floating]

SIDE = 512  # everything is placed in units of 1/SIDE of the sheet, x rightwards and y downwards
SHIFT = 4  # fractional bits in the coordinates given to OpenCV
CELL = 8  # side of a cell in the map of occupied places


@dataclass(frozen=True)
class Style:
    """A manner of painting: the ground, the pigments and how the brush is handled."""

    textures: tuple[Texture, ...]  # the texture strokes that suit it
    silk_chance: float
    wash: float = 1.0  # strength of the ink washes
    line: float = 1.0  # strength of the contours
    detail: float = 1.0  # how many texture strokes and dots
    dryness: float = 0.5  # 0 for a loaded brush, 1 for one that skips over the ground
    bleed: float = 0.15  # strength of the halo where ink has spread
    ochre: float = 0.0
    green: float = 0.0
    blue: float = 0.0
    mist: float = 0.5  # chance of each band of cloud
    silk: bool = False
    craggy: float = 0.0  # 0 for sloping hills, 1 for upright cliffs


STYLES = {
    "monochrome": Style(("hemp", "axe"), 0.45, wash=0.95, line=1.1, detail=1.2),
    "light ochre": Style(("hemp", "hemp", "axe"), 0.15, wash=0.6, ochre=0.4, green=0.24, blue=0.06),
    "blue-green": Style(("hemp", "axe"), 0.9, 0.7, 0.85, 0.7, dryness=0.25, ochre=0.45, green=0.75, blue=0.7),
    "misty": Style(("mi",), 0.2, wash=0.9, line=0.55, dryness=0.2, bleed=0.4, green=0.08, mist=0.95),
    "dry brush": Style(("hemp", "axe"), 0.0, wash=0.25, line=0.95, dryness=0.9, bleed=0.0, mist=0.2),
}
SHARES = (0.36, 0.24, 0.12, 0.1, 0.18)


def choose_style(rng: np.random.Generator) -> Style:
    """One of `STYLES` with a single texture stroke, varied as one hand differs from another."""
    style = list(STYLES.values())[rng.choice(len(STYLES), p=SHARES)]
    return replace(
        style,
        textures=(style.textures[rng.integers(len(style.textures))],),
        silk=bool(rng.random() < style.silk_chance),
        craggy=rng.beta(0.7, 0.7),
        ochre=style.ochre * rng.uniform(0.5, 1.2),
        green=style.green * rng.uniform(0.5, 1.1),
        wash=style.wash * rng.uniform(0.75, 1.3),
        line=style.line * rng.uniform(0.8, 1.2),
        detail=style.detail * rng.uniform(0.75, 1.3),
    )


def wobble(rng: np.random.Generator, count: int, knots: int, octaves: int = 1) -> Array:
    """`count` values along a broken line through `knots` normal draws, with finer lines added."""
    along = np.linspace(0, 1, count)
    total = np.zeros(count)
    for octave in range(octaves):
        corners = knots * 2**octave
        total += np.interp(along * (corners - 1), np.arange(corners), rng.normal(0, 0.55**octave, corners))
    return total


def field(rng: np.random.Generator, pixels: int, columns: int, rows: int, octaves: int = 1) -> Floats:
    """A square of smooth noise of about unit spread, with `columns` x `rows` features in its first octave."""
    total = rng.standard_normal((rows, columns), dtype=np.float32)
    for octave in range(1, octaves):
        columns, rows = 2 * columns, 2 * rows
        finer = rng.standard_normal((rows, columns), dtype=np.float32) * 0.6**octave
        total = cv2.resize(total, (columns, rows), interpolation=cv2.INTER_CUBIC) + finer
    return np.asarray(cv2.resize(total, (pixels, pixels), interpolation=cv2.INTER_CUBIC), np.float32)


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
