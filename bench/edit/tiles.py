"""What the page draws, in tiles that are made on demand. At level N a tile's pixel covers 2**N a side."""

import zlib
from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from inkmend.datasets.classes import PALETTE
from inkmend.datasets.scans import Scan
from inkmend.edit.layers import BLOCK, GUIDES, Layers, keys_over
from inkmend.edit.regions import box_of, shape_of
from inkmend.restore.tiles import Box

TILE = 512  # pixels a side
COARSEST = BLOCK.bit_length() - 1  # the level at which a block is one pixel
FLAGS = ("loss", "stain", "waiting", "proposed-loss", "proposed-stain")  # from the lowest bit up

_LINE = (30, 30, 30, 255)
_CLASS_COLOURS = np.vstack([(0, 0, 0, 0), np.pad(PALETTE, ((0, 0), (0, 1)), constant_values=150)])


class Tiles:
    def __init__(self, scan: Scan) -> None:
        self._blank = Layers(scan)
        # It must not refer to `self`, or a closed scan would stay in memory until cycles are collected.
        self._reduced = lru_cache(maxsize=48)(
            lambda level, column, row: _averaged(scan.samples[_box(scan, level, column, row)], level)
        )

    def exists(self, level: int, column: int, row: int) -> bool:
        return level <= COARSEST and min(shape_of(_box(self._blank.scan, level, column, row))) > 0

    def original(self, layers: Layers, level: int, column: int, row: int) -> bytes:
        return self.repaired(self._blank, level, column, row)

    def repaired(self, layers: Layers, level: int, column: int, row: int) -> bytes:
        """A PNG in sRGB, converted through the scan's profile."""
        samples = self._reduced(level, column, row).copy()
        for place, block in _blocks(layers, level, column, row):
            if "samples" in block:
                samples[place] = _averaged(block["samples"], level)
        header, image = layers.scan.header, layers.scan_of(samples).srgb()
        if header.alpha is not None:
            image = np.dstack([image, (samples[..., header.alpha] >> header.bits - 8).astype(np.uint8)])
        return _png(image)

    def marks(self, layers: Layers, level: int, column: int, row: int) -> bytes:
        """A byte of `FLAGS` for each pixel of a whole tile, deflated. A hairline shows at any level."""
        flags = np.zeros((TILE, TILE), np.uint8)
        for place, block in _blocks(layers, level, column, row):
            bits = [(block[name] > 0).view(np.uint8) << n for n, name in enumerate(FLAGS) if name in block]
            if bits:
                flags[place] = _pooled(np.bitwise_or.reduce(bits), level, np.bitwise_or)
        return zlib.compress(flags.tobytes(), 1)

    def guides(self, layers: Layers, level: int, column: int, row: int) -> bytes:
        """A transparent PNG."""
        picture = np.zeros((*self._reduced(level, column, row).shape[:2], 4), np.uint8)
        for place, block in _blocks(layers, level, column, row):
            small = {name: _pooled(block[name], level, np.maximum) for name in GUIDES if name in block}
            if "class" in small:
                picture[place] = _CLASS_COLOURS[small["class"]]
            if "colour" in small:
                np.copyto(picture[place], small["colour"], where=small["colour"][..., 3:] > 0)
            if "line" in small:
                picture[place][small["line"]] = _LINE
        return _png(picture)


def _box(scan: Scan, level: int, column: int, row: int) -> Box:
    side = TILE << level
    return box_of(column * side, row * side, side, side, scan.header.shape)


def _blocks(layers: Layers, level: int, column: int, row: int) -> Iterator[tuple[Box, dict[str, np.ndarray]]]:
    """Those that hold anything, each with its place in the tile."""
    for key in keys_over(_box(layers.scan, level, column, row)):
        if block := layers.blocks.get(key):
            top, left = ((index * BLOCK >> level) % TILE for index in key)
            height, width = (-(-side >> level) for side in shape_of(layers.box(key)))
            yield (slice(top, top + height), slice(left, left + width)), dict(block)


def _averaged(samples: np.ndarray, level: int) -> np.ndarray:
    """Halved `level` times. An odd edge is repeated, so a block comes out as it does within its tile."""
    bands = samples.shape[2]
    for _ in range(level):
        height, width = samples.shape[:2]
        if height % 2 or width % 2:
            samples = np.pad(samples, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        size = -(-width // 2), -(-height // 2)
        samples = cv2.resize(samples, size, interpolation=cv2.INTER_AREA).reshape(*size[::-1], bands)
    return samples


def _pooled(plane: np.ndarray, level: int, join: np.ufunc) -> np.ndarray:
    for axis in (0, 1) if level else ():
        plane = join.reduceat(plane, np.arange(0, plane.shape[axis], 1 << level), axis)
    return plane


def _png(image: np.ndarray) -> bytes:
    swapped = cv2.cvtColor(image, cv2.COLOR_RGB2BGR if image.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    return cv2.imencode(".png", swapped)[1].tobytes()
