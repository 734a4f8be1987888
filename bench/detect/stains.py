"""Proposing a region of stains: where the cleaning network, free to clean anywhere, finds light absorbed."""

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.detect.pyramid import OnProgress, mean_over_sizes
from inkmend.detect.regions import touching, with_neighbours
from inkmend.methods.cleaning.method import CleanerMethod

_PLAIN = 0.1  # the absorbance that a stain must reach somewhere, at the default sensitivity
_FRINGE = 0.5  # share of that down to which it is followed


def find_stains(
    image: Image,
    sensitivity: float = 0.5,
    on_progress: OnProgress | None = None,
    cleaner: CleanerMethod | None = None,
) -> Hole:
    """A higher `sensitivity`, between 0 and 1, marks fainter ones."""
    return stained(density(image, on_progress, cleaner), sensitivity)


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
