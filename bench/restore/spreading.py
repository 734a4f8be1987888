"""Carrying colours from the rim of a loss along a stroke, or across a region of any shape."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from inkmend.core.arrays import Floats, Hole

_MOST_UNKNOWNS = 40_000  # beyond so many pixels, small squares of them share a value
_CHUNK = 4096  # points whose surroundings are held at once
_LIKE = 20  # levels by which the colours of one stroke may differ

Points = NDArray[np.intp]  # N x 2: rows and columns in reading order, as `np.argwhere` gives them


def spread(
    points: Points, values: Floats, weights: Floats, reach: float, colours: Floats | None = None
) -> tuple[Floats, Floats]:
    """A membrane over `points`, drawn to each one's row of `values` by its weight, which is mostly zero.

    Also returns how strongly each point is reached, which falls from 1 over about `reach` pixels. Nothing
    passes between points that do not touch, and little between those whose `colours` differ.
    """
    first, second = _neighbours(points)
    ties = np.ones(len(first)) if colours is None else likeness(colours[first], colours[second], _LIKE)
    side = int(np.sqrt(len(points) / _MOST_UNKNOWNS)) + 1
    keys = points // side
    if side > 1 and colours is not None:
        keys = np.hstack([keys, (colours // (2 * _LIKE)).astype(np.intp)])
    _, nodes = np.unique(np.ravel_multi_index(keys.T, keys.max(axis=0) + 1), return_inverse=True)
    count = nodes.max() + 1
    links = sparse.csr_array((ties / (3 * side), (nodes[first], nodes[second])), (count, count))
    links += links.T
    pulls = [np.bincount(nodes, weights * column) for column in (*values.T, 1)]
    diagonal = links.sum(axis=1) + pulls[-1] + np.bincount(nodes) / reach**2
    system = (sparse.diags_array(diagonal) - links).tocsc()
    solved = splu(system, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve(np.stack(pulls, 1))
    means = solved[:, :-1] / np.maximum(solved[:, -1:], 1e-30)
    return means[nodes].astype(np.float32), solved[nodes, -1].astype(np.float32)


def likeness(these: Floats, those: Floats, levels: float) -> Floats:
    """1 for equal colours, and 0.6 for those that are `levels` apart."""
    return np.exp(np.square(these - those).mean(axis=-1) / np.float32(-2 * levels**2))


def surroundings(
    image: np.ndarray, unknown: Hole, points: Points, near_paint: Hole, radius: int, step: int = 1
) -> Iterator[tuple[NDArray[np.intp], Floats, NDArray[np.bool_]]]:
    """The square about each point that is `near_paint`, at every `step`th pixel, a few points at a time.

    Yields their indices, the squares' colours (N x pixels x 3), and which of those pixels are known.
    """
    (indices,) = np.nonzero(near_paint[*points.T])
    steps = step * (np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius)
    for start in range(0, len(indices), _CHUNK):
        some = indices[start : start + _CHUNK]
        y, x = np.moveaxis((points[some, None] + steps).clip(0, np.subtract(unknown.shape, 1)), 2, 0)
        yield some, image[y, x].astype(np.float32), ~unknown[y, x]


def weighted_mean(colours: Floats, weights: Floats | NDArray[np.bool_]) -> Floats:
    """Over the pixels of each square."""
    total = np.maximum(weights.sum(axis=1, dtype=np.float32), np.float32(1e-30))
    return np.einsum("npc,np->nc", colours, weights.astype(np.float32)) / total[:, None]


def _neighbours(points: Points) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each pair that touches by a side or a corner, once."""
    width = points[:, 1].max() + 2
    places, firsts, seconds = points @ (width, 1), [], []
    for step in 1, width - 1, width, width + 1:
        found = np.searchsorted(places, places + step).clip(max=len(places) - 1)
        (touching,) = np.nonzero(places[found] == places + step)
        firsts.append(touching)
        seconds.append(found[touching])
    return np.concatenate(firsts), np.concatenate(seconds)
