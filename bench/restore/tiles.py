"""Cutting a picture into overlapping tiles, and fading each into its neighbours."""

from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Hole

CONTEXT = 64  # pixels that a method is shown beyond those taken from it
FADE = 32  # pixels over which neighbours are mixed
# Tiles begin on multiples of this, so that a network's strides fall on the same pixels in each.
_GRID = 16

Box = tuple[slice, slice]


@dataclass(frozen=True)
class _Span:
    """One axis of a tile: it answers for `start` to `stop` of `length`, and half a fade beyond."""

    start: int
    stop: int
    length: int
    context: int

    @property
    def kept(self) -> slice:
        return slice(max(self.start - FADE // 2, 0), min(self.stop + FADE // 2, self.length))

    def shown(self, damaged: Hole) -> slice:
        """The damage along `kept`, with context. An axis that fits in one tile is shown whole."""
        if self.stop - self.start == self.length:
            return slice(0, self.length)
        first, last = (self.kept.start + np.flatnonzero(damaged)[[0, -1]]).tolist()
        margin = self.context + FADE // 2
        start = max((first - 2 * self.context) // _GRID * _GRID, self.start - margin, 0)
        stop = min(-(-(last + 1 + 2 * self.context) // _GRID) * _GRID, self.stop + margin, self.length)
        return slice(start, stop)

    def weights(self) -> tuple[Floats, Floats]:
        """Along `kept`: the weight of the span before this one, and its own."""
        centres = np.arange(self.kept.start, self.kept.stop, dtype=np.float32) + 0.5
        before = np.clip(0.5 - (centres - self.start) / FADE, 0, 1 if self.start > 0 else 0)
        after = np.clip(0.5 + (centres - self.stop) / FADE, 0, 1 if self.stop < self.length else 0)
        return before.astype(np.float32), (1 - before - after).astype(np.float32)


@dataclass(frozen=True)
class Tile:
    rows: _Span
    columns: _Span
    shown: Box  # what the method is given

    @property
    def kept(self) -> Box:
        return self.rows.kept, self.columns.kept

    @property
    def pixels(self) -> int:
        rows, columns = self.shown
        return int((rows.stop - rows.start) * (columns.stop - columns.start))

    def opacity(self) -> Floats:
        """Over `kept`. Laid down in reading order at this opacity, tiles end as their weighted mean."""
        (above, down), (left, across) = self.rows.weights(), self.columns.weights()
        return np.outer(down, across) / (above[:, None] + np.outer(down, left + across))


def tiles_over(wanted: Hole, side: int, context: int = CONTEXT) -> list[Tile]:
    """In reading order, the tiles of at most `side` pixels a side that hold any `wanted` pixel."""
    tiles = []
    for rows, columns in product(*(_spans(length, side, context) for length in wanted.shape)):
        damage = wanted[rows.kept, columns.kept]
        if damage.any():
            shown = rows.shown(damage.max(axis=1)), columns.shown(damage.max(axis=0))
            tiles.append(Tile(rows, columns, shown))
    return tiles


def box_around(marked: Hole, margin: int) -> Box:
    """The smallest box that holds the `marked` pixels and a margin, as far as the picture allows."""
    left, top, width, height = cv2.boundingRect(marked.view(np.uint8))
    return (
        slice(max(top - margin, 0), min(top + height + margin, marked.shape[0])),
        slice(max(left - margin, 0), min(left + width + margin, marked.shape[1])),
    )


def overlap(box: Box, other: Box) -> tuple[slice, ...]:
    """The part of `box` that `other` covers, counted from the corner of `box`."""
    return tuple(
        slice(max(theirs.start - ours.start, 0), min(theirs.stop, ours.stop) - ours.start)
        for ours, theirs in zip(box, other, strict=True)
    )


def _spans(length: int, side: int, context: int) -> list[_Span]:
    if length <= side:
        return [_Span(0, length, length, context)]
    # The picture's edges need no margin, so the first and last spans are longer by one.
    margin = context + FADE // 2
    cells = -(-(length - 2 * margin) // _GRID)
    count = -(-cells // ((side - 2 * margin) // _GRID))
    cuts = [margin + cells * index // count * _GRID for index in range(1, count)]
    return [_Span(start, stop, length, context) for start, stop in pairwise([0, *cuts, length])]
