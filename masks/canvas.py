"""Onset fields, which say when each pixel is lost (the lower, the sooner), and the canvas they are made on.

A generator lays out about the fraction of damage that it is asked for and returns such a field.
Cutting the field at a pixel count then fixes the area exactly, so no mask is ever drawn twice.

A canvas has the image's proportions and the area of 256x256, so the generators' lengths are pixels at
that size, and their cost does not grow with the image.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Hole

SIDE = 256


class Canvas:
    def __init__(self, rng: np.random.Generator, shape: tuple[int, int]) -> None:
        self.rng = rng
        self.image_shape = shape
        stretch = min(max(math.sqrt(shape[0] / shape[1]), 4 / SIDE), SIDE / 4)  # at least 4 pixels thick
        self.height, self.width = round(SIDE * stretch), round(SIDE / stretch)
        self.y, self.x = np.indices((self.height, self.width), np.float32)

    def points(self, count: int) -> NDArray[np.complex128]:
        """Places anywhere on the canvas, as x + iy."""
        return self.rng.uniform(0, self.width, count) + 1j * self.rng.uniform(0, self.height, count)

    def noise(self, *wavelengths: float, falloff: float = 0.6, grain: float = 1.0) -> Floats:
        """Smooth noise of about unit variance, each wavelength `falloff` times as strong as the last.

        Features are `grain` times longer and thinner along x, or along y when it is below 1.
        """
        weights = falloff ** np.arange(len(wavelengths))
        total = np.zeros_like(self.x)
        for wavelength, weight in zip(wavelengths, weights / np.linalg.norm(weights), strict=True):
            tall, wide = max(1, round(wavelength / grain)), max(1, round(wavelength * grain))
            rows, columns = self.height // tall + 3, self.width // wide + 3
            knots = self.rng.standard_normal((rows, columns), np.float32) * float(weight / 0.85)
            octave = cv2.resize(knots, (columns * wide, rows * tall), interpolation=cv2.INTER_CUBIC)
            # Noise is strongest at its knots: were they fixed, damage would favour the image's border.
            top, left = tall // 2 + self.rng.integers(tall), wide // 2 + self.rng.integers(wide)
            total += octave[top : top + self.height, left : left + self.width]
        return total

    def roughen(self, field: Floats, amount: float, *wavelengths: float) -> Floats:
        """Push the field about by some `amount` pixels, which makes its outlines ragged."""
        push = amount * self.noise(*wavelengths)
        x, y = self.x + push, self.y + push[::-1, ::-1]  # turned about, one noise serves both axes
        return np.asarray(cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT), np.float32)

    def plates(self, size: float, grain: float) -> NDArray[np.int32]:
        """The canvas broken into numbered polygons about `size` across, stretched as in `noise`."""
        rows, columns = math.ceil(self.height * grain), math.ceil(self.width / grain)
        count = int(rows * columns / size**2) + 2
        centres = np.ones((rows, columns), np.uint8)
        centres[self.rng.integers(rows, size=count), self.rng.integers(columns, size=count)] = 0
        _, plates = cv2.distanceTransformWithLabels(centres, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
        plates = cv2.resize(plates, (self.width, self.height), interpolation=cv2.INTER_NEAREST)
        return np.asarray(plates, np.int32)

    def finish(self, field: Floats) -> Floats:
        """The field at the image's size."""
        height, width = self.image_shape
        if field.shape == (height, width):
            return field
        # Averaging would wipe out hairlines on a small image; sampling keeps their share of the area.
        interpolation = cv2.INTER_CUBIC if height > self.height else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(field, (width, height), interpolation=interpolation), np.float32)


def blur(field: Floats, sigma: float) -> Floats:
    taps = 2 * math.ceil(2 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(field, (taps, taps), sigma), np.float32)


def distance_to(marks: NDArray[np.bool_]) -> Floats:
    """Pixels from the nearest mark; finite even when there is none."""
    distance = cv2.distanceTransform((~marks).view(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(distance, sum(marks.shape), dtype=np.float32)


def cut(onset: Floats, count: int) -> Hole:
    """Exactly the `count` pixels that are lost first. Ties go in reading order."""
    if count == 0:
        return np.zeros(onset.shape, bool)
    level = np.partition(onset, count - 1, axis=None)[count - 1]
    hole = onset < level
    hole.flat[np.flatnonzero(onset == level)[: count - np.count_nonzero(hole)]] = True
    return hole


def split(fraction: float, shares: Sequence[float]) -> list[float]:
    """What each of several independent layers must cover for their union to cover `fraction`."""
    return [1 - (1 - fraction) ** (share / sum(shares)) for share in shares]


def overlay(layers: Sequence[Floats], fractions: Sequence[float]) -> Floats:
    """One field whose values below 0 are the union of the layers, each cut at its own fraction."""
    aligned = []
    for layer, fraction in zip(layers, fractions, strict=True):
        ranks = [int(part * (layer.size - 1)) for part in (fraction / 2, fraction)]
        early, level = np.sort(layer, axis=None)[ranks]
        # In these units every layer gives up the same part of its area when the cut moves.
        aligned.append((layer - level) / max(level - early, 1e-3))
    return np.minimum.reduce(aligned)
