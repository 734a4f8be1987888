"""Proposing a region to clean: joins, and where the cleaner, free to clean anywhere, finds light absorbed."""

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.detect.pyramid import OnProgress, mean_over_sizes
from inkmend.detect.regions import touching, with_neighbours
from inkmend.methods.cleaning.method import CleanerMethod
from inkmend.restore.joins import joins_in

_PLAIN = 0.15  # the absorbance that a stain must reach somewhere, at the default sensitivity
_FRINGE = 0.5  # share of that down to which it is followed
_JOIN_BAND = 1 / 12  # of the short side: the room on each side of a join over which its step is spread
_JOIN_TILT = 0.015


def find_stains(
    image: Image,
    sensitivity: float = 0.5,
    on_progress: OnProgress | None = None,
    cleaner: CleanerMethod | None = None,
) -> Hole:
    """A higher `sensitivity`, between 0 and 1, marks fainter ones."""
    return stained(density(image, on_progress, cleaner), sensitivity) | join_bands(image)


def density(
    image: Image, on_progress: OnProgress | None = None, cleaner: CleanerMethod | None = None
) -> Floats:
    """The absorbance in the colour that is absorbed most. Without a `cleaner`, the shipped one on the CPU."""
    method = cleaner or CleanerMethod()

    def read(tile: Image) -> Floats:
        return method.absorbance(tile, np.ones(tile.shape[:2], bool)).max(axis=2)

    return np.asarray(cv2.GaussianBlur(mean_over_sizes(read, image, on_progress), (0, 0), 1.5), np.float32)


def stained(densities: Floats, sensitivity: float) -> Hole:
    plain = _PLAIN * 9 ** (0.5 - sensitivity)
    return with_neighbours(touching(densities > _FRINGE * plain, densities > plain), 2)


def join_bands(image: Image) -> Hole:
    """A band along each step in tone that runs straight across a scroll. One near its end is the mount."""
    height, width = image.shape[:2]
    if height > width:
        return np.ascontiguousarray(join_bands(image.swapaxes(0, 1)).T)
    bands, margin = np.zeros((height, width), bool), int(_JOIN_BAND * height) + 1
    for left in range(0, width, 3 * margin):
        strip = np.ascontiguousarray(image[:, left : left + 4 * margin])
        for join in joins_in(strip, np.ones(strip.shape[:2], bool)):
            (top_x, top), (foot_x, foot) = join.ends
            x, across = left + (top_x + foot_x) // 2, abs(foot - top) > 0.9 * height
            if across and abs(foot_x - top_x) < _JOIN_TILT * height and margin < x < width - margin:
                bands[:, x - margin : x + margin] = True
    return bands
