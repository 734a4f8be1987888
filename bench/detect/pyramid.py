"""Reading a scan of any size with a network, in tiles and at several sizes."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Image
from inkmend.restore.tiles import overlap, tiles_over

OnProgress = Callable[[float], None]  # is given the share that is done, and may raise to cancel

_TILE = 1024
_LEARNED_SIDE = 300  # about the short side of the paintings that the networks learned from


def _sizes(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """Widths and heights, by half octaves down to half the scan's or less. A small scan is enlarged too."""
    steps = 2 * math.log2(min(shape[:2]) / _LEARNED_SIDE)
    factors = [0.5 ** (step / 2) for step in range(-1 if steps < 0 else 0, max(2, int(steps)) + 1)]
    return [(math.ceil(shape[1] * factor), math.ceil(shape[0] * factor)) for factor in factors]


def _resized(array: np.ndarray, size: tuple[int, ...], sampling: int) -> np.ndarray:
    """No copy is made at the scan's own size, where memory is tightest."""
    return array if array.shape[1::-1] == size else cv2.resize(array, size, interpolation=sampling)


def mean_over_sizes(read: Callable[[Image], Floats], image: Image, on_progress: OnProgress | None) -> Floats:
    """`read` gives a value for each pixel of a tile. A network seldom makes one mistake at every size."""
    sizes, mean = _sizes(image.shape), np.zeros(image.shape[:2], np.float32)
    layouts = [tiles_over(np.broadcast_to(True, size[::-1]), _TILE) for size in sizes]
    done, total = 0, sum(tile.pixels for tiles in layouts for tile in tiles)
    for size, tiles in zip(sizes, layouts, strict=True):
        level = _resized(image, size, cv2.INTER_CUBIC if size[0] > image.shape[1] else cv2.INTER_AREA)
        values = np.zeros(level.shape[:2], np.float32)
        for tile in tiles:
            new = read(level[tile.shown])[overlap(tile.shown, tile.kept)]
            values[tile.kept] += tile.opacity() * (new - values[tile.kept])
            done += tile.pixels
            if on_progress:
                on_progress(done / total)
        mean += _resized(values, mean.shape[::-1], cv2.INTER_LINEAR)
    mean /= len(sizes)
    return mean
