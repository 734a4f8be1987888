"""What the ways of selecting share: connected regions, and the soft edge of a loss."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.restore.tiles import overlap, tiles_over

_TILE = 1024
_TRACE = 0.25  # share of the loss's colour from which a pixel belongs to its edge
_FAINTEST = 8.0  # levels of difference under which a loss has no edge to follow
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def in_tiles(work: Callable[..., np.ndarray], wanted: Hole, dtype: type, *arrays: np.ndarray) -> np.ndarray:
    """The result of `work`, a local operation on `arrays`, near the `wanted` pixels. It is 0 elsewhere."""
    result: np.ndarray = np.zeros(wanted.shape, dtype)
    for tile in tiles_over(wanted, _TILE):
        windows = (np.ascontiguousarray(array[tile.shown]) for array in arrays)
        result[tile.kept][overlap(tile.kept, tile.shown)] = work(*windows)[overlap(tile.shown, tile.kept)]
    return result


class Regions:
    """The connected regions of a mask. Each measure has a value for each of them, after one for the rest."""

    def __init__(self, mask: Hole) -> None:
        self.mask = np.ascontiguousarray(mask)
        _, labels, stats, _ = cv2.connectedComponentsWithStats(self.mask.view(np.uint8))
        self.labels = np.asarray(labels, np.int32)
        self.areas = stats[:, cv2.CC_STAT_AREA]
        self.lengths = np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT])

    def sums(self, values: np.ndarray) -> NDArray[np.float64]:
        return np.asarray(np.bincount(self.labels[self.mask], values[self.mask], len(self.areas)), np.float64)

    def means(self, values: np.ndarray) -> NDArray[np.float64]:
        return self.sums(values) / np.maximum(self.areas, 1)

    def chosen(self, which: NDArray[np.bool_]) -> Hole:
        return which[self.labels] & self.mask


def touching(mask: Hole, seeds: Hole) -> Hole:
    """The regions of `mask` that hold a seed."""
    regions = Regions(mask)
    return regions.chosen(regions.sums(seeds) > 0)


def with_neighbours(mask: Hole, steps: int = 1) -> Hole:
    """With the pixels above, below and beside it."""
    return cv2.dilate(mask.view(np.uint8), _CROSS, iterations=steps).view(np.bool_)


def with_soft_edge(image: Image, hole: Hole, reach: int = 3) -> Hole:
    """With the pixels in which a loss fades into the paint, up to `reach` away, and one more.

    A fill beside such pixels would leave them as a ring, and would take its colour from them.
    """

    def widen(window: Image, core: Hole) -> Hole:
        distance = cv2.distanceTransform((~core).view(np.uint8), cv2.DIST_L2, 3)
        colours, near = window.astype(np.float32), distance < reach + 0.5
        ring = (distance < reach + 2.5) & ~near
        inside, beyond = (_mean_over(colours, part, reach) for part in (core, ring))
        step = inside[near] - beyond[near]
        shares = ((colours[near] - beyond[near]) * step).sum(1) / (np.square(step).sum(1) + _FAINTEST**2)
        tinged = core.copy()
        tinged[near] |= shares > _TRACE
        return with_neighbours(touching(tinged, core))

    return in_tiles(widen, hole, bool, image, hole)


def _mean_over(colours: Floats, part: Hole, reach: int) -> Floats:
    weights = part.astype(np.float32)
    total, count = (
        cv2.blur(planes, (4 * reach + 5,) * 2) for planes in (colours * weights[..., None], weights)
    )
    return np.asarray(total / np.maximum(count, 1e-6)[..., None], np.float32)
