"""Taking coloured fringes off a fill. Our networks paint them beside bold ink, mostly in green and purple."""

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.masks.morphology import greatest_within, grown

# Lightness, warmth (red over blue) and greenness, as orthonormal columns.
_AXES = (np.array([[1, 1, -1], [1, 0, 2], [1, -1, -1]]) / np.sqrt([3, 2, 6])).astype(np.float32)
_CELL = 4  # pixels a side of the squares that share their limits
_FITTED = 4096  # pixels of paint, about


def without_fringes(fill: Image, hole: Hole, reach: int) -> Image:
    """`fill`, with the warmth and greenness of the `hole` kept to those of the paint within `reach`.

    Each is measured from what the axes before it predict, or pink paper or a seal would excuse purple ink.
    """
    near = np.flatnonzero(grown(hole, reach) & ~hole)
    if not len(near):
        return fill
    colours = fill.astype(np.float32) @ _AXES
    paint = colours.reshape(-1, 3)[near[:: len(near) // _FITTED + 1]]
    paint -= paint.mean(axis=0)
    rows, columns = np.nonzero(hole)
    own, cells = colours[rows, columns], (rows // _CELL, columns // _CELL)
    for axis in 1, 2:
        weights = np.eye(3, dtype=np.float32)[axis]
        earlier = paint[:, :axis]
        ridge = len(paint) * np.eye(axis)  # leaves a slope at zero where the paint hardly varies
        weights[:axis] = -np.linalg.solve(earlier.T @ earlier + ridge, earlier.T @ paint[:, axis])
        plane, excess = colours @ weights, own @ weights
        least, most = -_most_nearby(-plane, hole, reach)[cells], _most_nearby(plane, hole, reach)[cells]
        own[:, axis] += np.where(least <= most, excess.clip(least, most) - excess, 0)
    result = fill.copy()
    result[rows, columns] = np.rint(own @ _AXES.T).clip(0, 255)
    return result


def _most_nearby(plane: Floats, hole: Hole, reach: int) -> np.ndarray:
    """For each cell, the greatest value outside the hole, or a very low one if there is none in reach."""
    known = np.where(hole, np.float32(-np.inf), plane)
    cells = cv2.dilate(known, np.ones((_CELL, _CELL), np.uint8), anchor=(0, 0))[::_CELL, ::_CELL]
    return greatest_within(cells, reach // _CELL)
