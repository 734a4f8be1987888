"""Rectangles with sides along the image's."""

import numpy as np

from inkmend.core.arrays import Floats


def box(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Each rectangle grows from its centre; the cut can leave one side a pixel deeper for part of its way."""
    y, x = ((np.arange(side) + 0.5) / side for side in shape)
    onset = np.full(shape, np.inf, np.float32)
    for share in rng.dirichlet(np.full(rng.integers(1, 6), 3.0)):
        area = share * fraction
        stretch = np.clip(np.exp(rng.uniform(-0.5, 0.5)), area**0.5, area**-0.5)
        half_height, half_width = area**0.5 * stretch / 2, area**0.5 / stretch / 2
        rows, columns = (
            (np.abs(axis - half - rng.random() * (1 - 2 * half)) / half).astype(np.float32)
            for axis, half in ((y, half_height), (x, half_width))
        )
        np.minimum(onset, np.maximum(rows[:, None], columns), out=onset)
    return onset
