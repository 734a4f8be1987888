"""What the stains in a picture of any size absorb, read by a network that sees one tile at a time.

The network judges a stain against the clean paint beside it, and cannot see that from the middle of a wide
one. Wide parts of the region are therefore read at half the size too, and so on down. The smaller picture
gives the stain's broad tone, and the larger its edges and grain.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.masks.morphology import grown
from inkmend.restore.composite import cell_means
from inkmend.restore.cores import all_cores
from inkmend.restore.halving import reduced
from inkmend.restore.tiles import CONTEXT, Box, Tile, overlap, tiles_over

Reader = Callable[[Image, Hole], Floats]  # the absorbance in a region, and 0 outside it
Absorbance = NDArray[np.float16]  # of a whole scan, so in half the room

_CELL = 8  # pixels a side of the squares in which the region's width is measured
_NARROW, _WIDE = 16, 64  # pixels from clean paint, between which the smaller picture takes over
_MOST_HALVINGS = 4
_LEAST_SIDE = 96
_TONE_SIGMA = 1.5  # pixels of the smaller picture; finer detail is the larger one's
_TRUST_IN_LESS = 0.7  # less would clean more foxing, and weaken more washes
_BORDER_CELL = 4
_UNSEEN_STEP = 0.015  # in the logarithm of a level, on an even ground
_UNSEEN_SLOPE = 0.01  # the same, for each pixel
_HIDING = 0.5


@dataclass(frozen=True)
class _Level:
    image: Image
    region: Hole
    wide: Floats  # for each cell, the smaller picture's share in the tone
    tiles: list[Tile]


class Survey:
    """The tiles, at each size, in which a region is read."""

    def __init__(self, image: Image, region: Hole, tile_side: int) -> None:
        self._levels: list[_Level] = []
        wanted = region
        while wanted.any():
            last = len(self._levels) == _MOST_HALVINGS or min(region.shape) < 2 * _LEAST_SIDE
            wide = _wide_parts(region) * (not last)
            self._levels.append(_Level(image, region, wide, tiles_over(wanted, tile_side)))
            if not wide.any():
                break
            image, region = reduced(image, 2), reduced(region * np.uint8(255), 2) > 0
            near = grown(wide > 0, 2).repeat(_CELL // 2, 0).repeat(_CELL // 2, 1)
            wanted = region & near[: region.shape[0], : region.shape[1]]

    def absorbance(self, read: Reader, on_progress: Callable[[float], object]) -> Absorbance:
        total, done = sum(tile.pixels for level in self._levels for tile in level.tiles), 0
        smaller: Absorbance = np.zeros((0, 0, 3), np.float16)
        with all_cores() as pool:
            for level in reversed(self._levels):
                found = np.zeros(level.image.shape, np.float16)
                parts = pool.map(
                    partial(_read_tile, read, level, smaller, level is self._levels[0]), level.tiles
                )
                for tile, part in zip(level.tiles, parts, strict=True):
                    opacity = tile.opacity()[..., None]
                    found[tile.kept] = opacity * part + (1 - opacity) * found[tile.kept]
                    done += tile.pixels
                    on_progress(done / total)
                smaller = found
        return smaller


def context_for(region: Hole) -> int:
    """How many pixels around a region, which is cut to its bounds, have a say in its cleaning."""
    return int(2 * CONTEXT + 2 * _depths(np.pad(region, _CELL)).max())


def _enlarged(picture: np.ndarray, factor: int, shape: tuple[int, ...]) -> Floats:
    return np.asarray(cv2.resize(picture, None, fx=factor, fy=factor)[: shape[0], : shape[1]], np.float32)


def _scaled(box: Box, factor: int) -> tuple[slice, ...]:
    """A tile begins on a multiple of every factor that is used here."""
    return tuple(slice(span.start // factor, -(-span.stop // factor)) for span in box)


def _depths(region: Hole) -> Floats:
    """For each cell, the pixels from there to clean paint."""
    inside = reduced(region * np.uint8(255), _CELL) > 224
    cells = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(cells, max(cells.shape), dtype=np.float32) * _CELL


def _wide_parts(region: Hole) -> Floats:
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _WIDE // _CELL + 1,) * 2)
    share = np.clip((cv2.dilate(_depths(region), reach) - _NARROW) / (_WIDE - _NARROW), 0, 1)
    return np.asarray(cv2.GaussianBlur(share, (5, 5), 0), np.float32)


def _read_tile(read: Reader, level: _Level, smaller: Absorbance, full_size: bool, tile: Tile) -> Floats:
    """Over `tile.kept`."""
    image, region = (
        np.ascontiguousarray(level.image[tile.shown]),
        np.ascontiguousarray(level.region[tile.shown]),
    )
    found, wide = read(image, region), level.wide[_scaled(tile.shown, _CELL)]
    if wide.any():
        marked = reduced(region.astype(np.float32), 2)
        lacking = smaller[_scaled(tile.shown, 2)] * marked[..., None] - reduced(found, 2)
        lacking, marked = (cv2.GaussianBlur(each, (0, 0), _TONE_SIGMA) for each in (lacking, marked))
        # Small spots are lost in the smaller picture, so it counts for less where it finds less.
        trust = np.where(lacking.sum(axis=2) > 0, np.float32(1), np.float32(_TRUST_IN_LESS))
        lacking *= (trust * _enlarged(wide, _CELL // 2, marked.shape) / (marked + 1e-4))[..., None]
        found += _enlarged(lacking, 2, region.shape)
    if full_size:
        found -= _excess_at_border(image, region, found)
    part = np.zeros((*tile.opacity().shape, 3), np.float32)
    part[overlap(tile.kept, tile.shown)] = (found * region[..., None])[overlap(tile.shown, tile.kept)]
    return part


def _excess_at_border(image: Image, region: Hole, absorbance: Floats) -> Floats | float:
    """What must stay of a stain that goes on beyond the region, so that the cleaning fades in with no edge.

    Where the stain ends with the region, the picture has a step there already, and the cleaning removes it.
    """
    inner, outer = region & grown(~region, 2), grown(region, 2) & ~region

    def mean_over(ring: Hole, planes: Floats) -> tuple[np.ndarray, np.ndarray]:
        weight = ring.astype(np.float32)
        sums, counts = (
            cv2.GaussianBlur(reduced(each, _BORDER_CELL), (0, 0), 1.5)
            for each in (planes * weight[..., None], weight)
        )
        return sums / (counts[..., None] + 1e-6), counts

    tone: np.ndarray = cv2.log(image + np.float32(4))
    (inside, counts), (outside, _) = mean_over(inner, tone), mean_over(outer, tone)
    unevenness = np.sqrt(np.maximum(mean_over(outer, tone**2)[0] - outside**2, 0))
    taken = mean_over(inner, absorbance)[0]
    new_step = taken - np.clip(outside - inside, np.minimum(taken, 0), np.maximum(taken, 0))
    size = np.abs(new_step).max(axis=2) + 1e-6
    seen = np.maximum(size - _UNSEEN_STEP - _HIDING * unevenness.mean(axis=2), 0)
    on_border = counts * (counts > 0.02)
    if not (seen * on_border).any():
        return 0
    excess = cell_means(new_step * (seen / size * on_border)[..., None], on_border)
    size = _enlarged(np.abs(excess).max(axis=2) + 1e-6, _BORDER_CELL, region.shape)
    distance = np.minimum(cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, 5), CONTEXT) - 1
    share = np.maximum(1 - distance * np.maximum(_UNSEEN_SLOPE / size, 1 / (CONTEXT - 1)), 0)
    return _enlarged(excess, _BORDER_CELL, region.shape) * share[..., None]
