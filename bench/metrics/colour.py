"""CIEDE2000 colour difference, between sRGB pixels under D65 and the 2 degree observer."""

import math

import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab

from inkmend.core.arrays import Hole, Image
from inkmend.metrics.family import Measurement, PlainFamily

_PIXELS_AT_ONCE = 4096  # the formula makes dozens of temporary arrays, which then stay in the cache


class ColourDifference(PlainFamily):
    def measure(self, prepared: Image, restored: Image, hole: Hole | None) -> Measurement:
        changed = (prepared != restored).any(axis=2)
        before, after = prepared[changed], restored[changed]
        differences = np.empty(len(before))
        for start in range(0, len(before), _PIXELS_AT_ONCE):
            part = slice(start, start + _PIXELS_AT_ONCE)
            differences[part] = deltaE_ciede2000(rgb2lab(before[part]), rgb2lab(after[part]))
        in_hole = math.nan if hole is None else float(differences[hole[changed]].sum() / hole.sum())
        return Measurement({"delta-e": float(differences.sum() / changed.size), "delta-e-hole": in_hole})
