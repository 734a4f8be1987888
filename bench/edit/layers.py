"""Everything that has been marked, drawn and repaired on a scan, kept only for the blocks that hold any.

A block is never changed once it is made. A copy of the layers is therefore cheap, can be read from any
thread, and shows by identity which blocks differ from another's.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from inkmend.datasets.scans import Scan
from inkmend.detect.regions import touching
from inkmend.edit.regions import Region, box_of, holds, shape_of, widened
from inkmend.restore.tiles import Box, overlap

BLOCK = 256  # pixels a side

Key = tuple[int, int]  # a block's row and column
Block = Mapping[str, np.ndarray]  # by plane; one that is left out is blank

# The type and further axes of each plane. Beside them is "samples": the scan as repaired so far, which
# differs from the original only under a loss or a stain.
PLANES: dict[str, tuple[type, tuple[int, ...]]] = {
    "loss": (np.uint16, ()),  # the number of the recipe that repairs it
    "stain": (np.uint16, ()),  # likewise
    "waiting": (np.bool_, ()),  # marked, and still to be repaired
    "proposed-loss": (np.bool_, ()),
    "proposed-stain": (np.bool_, ()),
    "colour": (np.uint8, (4,)),  # RGBA
    "line": (np.bool_, ()),
    "class": (np.uint8, ()),  # the id of a semantic class, plus one
}
GUIDES = ("colour", "line", "class")


def keys_over(box: Box) -> Iterator[Key]:
    rows, columns = (range(span.start // BLOCK, -(-span.stop // BLOCK)) for span in box)
    return product(rows, columns) if min(shape_of(box)) else iter(())


class Layers:
    def __init__(self, scan: Scan, blocks: Mapping[Key, Block] | None = None) -> None:
        self.scan, self.shape = scan, scan.header.shape
        self.blocks = dict(blocks or {})

    @property
    def whole(self) -> Box:
        return slice(0, self.shape[0]), slice(0, self.shape[1])

    def copy(self) -> "Layers":
        return Layers(self.scan, self.blocks)

    def box(self, key: Key) -> Box:
        return box_of(key[1] * BLOCK, key[0] * BLOCK, BLOCK, BLOCK, self.shape)

    def holding(self, plane: str) -> list[Key]:
        return [key for key, block in self.blocks.items() if plane in block]

    def differing(self, other: "Layers") -> list[Key]:
        keys = self.blocks.keys() | other.blocks.keys()
        return [key for key in keys if self.blocks.get(key) is not other.blocks.get(key)]

    def read(self, plane: str, box: Box) -> np.ndarray:
        """A new array."""
        values = self._blank(plane, box)
        for key in keys_over(box):
            if (own := self.blocks.get(key, {}).get(plane)) is not None:
                values[overlap(box, self.box(key))] = own[overlap(self.box(key), box)]
        return values

    def marked(self, plane: str, box: Box) -> np.ndarray:
        values = self.read(plane, box)
        return (values if values.ndim == 2 else values[..., -1]).astype(bool)

    def paint(self, plane: str, region: Region, values: object) -> None:
        """Set the pixels of `region` to one value, or to those of an array that covers its box."""
        for key in keys_over(region.box):
            box = self.box(key)
            inside, part = overlap(box, region.box), overlap(region.box, box)
            mask = region.mask[part]
            if not mask.any():
                continue
            plain = self.read(plane, box)
            new = values[part][mask] if isinstance(values, np.ndarray) else values
            if (plain[inside][mask] == new).all():
                continue
            plain[inside][mask] = new
            block = {**self.blocks.get(key, {}), plane: plain}
            if np.array_equal(plain, self._blank(plane, box)):
                del block[plane]
            self.blocks[key] = block

    def window(self, box: Box, repaired: bool) -> Scan:
        """A part of the scan as a scan of its own."""
        samples = self.read("samples", box) if repaired else self._blank("samples", box)
        return self.scan_of(samples)

    def scan_of(self, samples: np.ndarray) -> Scan:
        return replace(self.scan, header=replace(self.scan.header, shape=samples.shape[:2]), samples=samples)

    def region(self, plane: str) -> Region:
        """All that a plane marks."""
        keys = np.array(self.holding(plane) or [(0, 0)])
        (top, left), (height, width) = keys.min(axis=0) * BLOCK, (np.ptp(keys, axis=0) + 1) * BLOCK
        box = box_of(left, top, width, height, self.shape)
        return Region(box, self.marked(plane, box))

    def part_at(self, plane: str, x: int, y: int) -> Region:
        """The connected part of a plane's marks that holds this pixel. It is empty if there is none."""
        seed, reach = Region(box_of(x, y, 1, 1, self.shape), np.ones((1, 1), bool)), BLOCK
        if not min(shape_of(seed.box)):
            return Region(seed.box, np.zeros(shape_of(seed.box), bool))
        while True:
            box = widened(seed.box, reach, self.shape)
            part = Region(box, touching(self.marked(plane, box), seed.within(box))).trimmed()
            if not part or holds(box, widened(part.box, 1, self.shape)):
                return part
            reach *= 4

    def _blank(self, plane: str, box: Box) -> np.ndarray:
        if plane == "samples":
            return self.scan.samples[box].copy()
        kind, axes = PLANES[plane]
        return np.zeros((*shape_of(box), *axes), kind)
