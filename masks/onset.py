"""Onset fields, which say when each pixel is lost: the lower, the sooner.

A generator lays out about the fraction of damage that it is asked for and returns such a field.
Cutting the field at a pixel count then fixes the area exactly, so no mask is ever drawn twice.
"""

from collections.abc import Sequence

import numpy as np

from inkmend.core.arrays import Floats, Hole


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
