"""Smooth randomness. No draw depends on the picture's size, so every size shows the same painting."""

from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats

Array: TypeAlias = NDArray[np.floating]


@cache
def ramp(count: int, start: float = 0.0, stop: float = 1.0) -> Array:
    """`np.linspace` for constant arguments, remembered because a picture asks hundreds of times."""
    values = np.linspace(start, stop, count)
    values.flags.writeable = False
    return values


def wobble(rng: np.random.Generator, count: int, knots: int, octaves: int = 1) -> Array:
    """`count` values along a broken line through `knots` normal draws, with finer lines added."""
    along = ramp(count)
    total = np.zeros(count)
    for octave in range(octaves):
        corners = knots * 2**octave
        total += np.interp(along * (corners - 1), np.arange(corners), rng.normal(0, 0.55**octave, corners))
    return total


def field(rng: np.random.Generator, pixels: int, columns: int, rows: int, octaves: int = 1) -> Floats:
    """A square of smooth noise of about unit spread, with `columns` x `rows` features in its first octave."""
    total = rng.standard_normal((rows, columns), dtype=np.float32)
    for octave in range(1, octaves):
        columns, rows = 2 * columns, 2 * rows
        finer = rng.standard_normal((rows, columns), dtype=np.float32) * 0.6**octave
        total = cv2.resize(total, (columns, rows), interpolation=cv2.INTER_CUBIC) + finer
    return np.asarray(cv2.resize(total, (pixels, pixels), interpolation=cv2.INTER_CUBIC), np.float32)
