"""Seals and coloured washes, painted under a training example's stain.

By chance they lie under one too seldom, and a network then learns that whatever is redder than the paper
around it is a stain.
"""

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Hole
from inkmend.masks.canvas import blur

_VERMILION = 190, 55, 48
# Rouge, malachite, sap green, azurite and indigo. An ochre wash cannot be told from a stain.
_WASHES = _VERMILION, (190, 80, 100), (80, 145, 120), (110, 140, 85), (70, 110, 160), (75, 95, 115)
_SEAL_SHARE = 0.6


def with_colours(rng: np.random.Generator, paint: Floats, region: Hole) -> Floats:
    """One or two, each about a pixel of the region."""
    for place in rng.choice(np.argwhere(region), rng.integers(1, 3)):
        is_seal = rng.random() < _SEAL_SHARE
        mark = _seal(rng) if is_seal else _wash(rng)
        colour = np.array(_VERMILION if is_seal else rng.choice(_WASHES)) * np.exp(rng.normal(0, 0.1, 3))
        zoom = np.exp(rng.uniform(-1.3, 0.2) if is_seal else rng.uniform(-0.7, 0.8))
        matrix = np.column_stack([zoom * np.eye(2), place[::-1] - zoom * len(mark) / 2])
        cover = cv2.warpAffine(blur(mark, rng.uniform(0.3, 0.7) / zoom), matrix, region.shape[::-1])
        cover = cover * rng.uniform(0.3, 1)
        # Pigment is darkened by the ground under it, and ink shows through.
        pigment = colour * (paint / 220) ** rng.uniform(0.3, 1)
        paint = paint + cover[..., None] * (pigment - paint).astype(np.float32)
    return np.clip(paint, 0, 255, dtype=np.float32)


def _seal(rng: np.random.Generator) -> Floats:
    """Strokes along a grid in a frame, red on the paper or cut out of a red ground."""
    cuts, lines = np.zeros((64, 64), np.uint8), int(rng.integers(5, 10))
    grid, thickness = np.linspace(10, 54, lines).astype(int).tolist(), int(rng.integers(1, 4))
    for _ in range(3 * lines):
        across, start = rng.integers(lines), rng.integers(lines - 1)
        ends = [(grid[across], grid[along]) for along in (start, min(start + rng.integers(1, 4), lines - 1))]
        order = 1 if rng.random() < 0.5 else -1
        cv2.line(cuts, ends[0][::order], ends[1][::order], (1,), thickness)
    if rng.random() < 0.5:
        cv2.rectangle(cuts, (4, 4), (60, 60), (1,), thickness + 1)
    else:
        cuts[4:61, 4:61] = 1 - cuts[4:61, 4:61]
    wear = blur(rng.standard_normal(cuts.shape, np.float32), 1.2)
    return np.asarray(cuts * np.clip(0.9 + rng.uniform(0.2, 1.5) * wear, 0, 1), np.float32)


def _wash(rng: np.random.Generator) -> Floats:
    """An uneven patch, with an edge between crisp and soft."""
    rows, columns = np.indices((64, 64), np.float32) - 32
    unevenness = cv2.resize(rng.standard_normal((5, 5), np.float32), (64, 64), interpolation=cv2.INTER_CUBIC)
    inside = np.minimum(18 + 6 * unevenness, 30) - np.hypot(rows, columns)
    density = np.clip(inside / rng.uniform(1, 8), 0, 1) * np.clip(0.8 + 0.15 * unevenness.T, 0, 1)
    return np.asarray(density, np.float32)
