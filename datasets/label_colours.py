"""Recovering classes from a map painted in the class colours."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Image, Labels
from inkmend.datasets.classes import PALETTE, UNLABELLED

# In RGB levels: under half the distance between the two most alike classes.
TOLERANCE = 20
HAIRLINE_TOLERANCE = 6
# In pixels: how far from the solid paint of a class its soft edge may reach.
EDGE_REACH = 48


def nearest_class(colours: Image) -> tuple[Labels, NDArray[np.float32]]:
    """For each pixel, the class with the nearest colour and the distance to it."""
    codes, index = np.unique(colours @ np.array([65536, 256, 1], np.int32), return_inverse=True)
    distinct = np.stack([codes >> 16, codes >> 8 & 255, codes & 255], axis=1).astype(np.float32)
    distances = np.stack([np.linalg.norm(distinct - colour, axis=1) for colour in PALETTE])
    index = index.reshape(colours.shape[:-1])
    return distances.argmin(axis=0).astype(np.uint8)[index], distances.min(axis=0)[index]


def classes_from_colours(colours: Image, painted: NDArray[np.bool_]) -> tuple[Labels, NDArray[np.bool_]]:
    """The classes, and the painted pixels that are neither a class nor an edge between classes.

    The nearest colour alone would not do: half way from background to sky lies the colour of birds, so a soft
    brush would outline the sky in birds. An edge pixel is instead read as a mix of the classes around it.
    """
    labels, distance = nearest_class(colours)
    labels[~painted] = UNLABELLED
    near = distance <= TOLERANCE
    edge = painted & (distance > 0)
    if not edge.any():
        return labels, edge
    edge &= cv2.morphologyEx(colours, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)).any(axis=2)
    solid = painted & near & ~edge
    stray = painted & ~near
    if edge.any() and solid.any():
        around, in_reach = _classes_around(labels, solid, edge)
        unmixed = np.where(in_reach, _unmix(colours[edge], around), UNLABELLED)
        explained = unmixed != UNLABELLED
        labels[edge] = np.where(explained, unmixed, labels[edge])
        stray[edge] &= ~explained
    return labels, stray


def _classes_around(
    labels: Labels, solid: NDArray[np.bool_], edge: NDArray[np.bool_]
) -> tuple[Labels, NDArray[np.bool_]]:
    """For each edge pixel, the classes within reach, closest first and at most four; and whether any is."""
    present = np.unique(labels[solid])
    gaps = np.stack(
        [
            cv2.distanceTransform((~solid | (labels != c)).view(np.uint8), cv2.DIST_L2, 3)[edge]
            for c in present
        ],
        axis=1,
    )
    order = gaps.argsort(axis=1)[:, :4]
    in_reach = np.take_along_axis(gaps, order, axis=1) <= EDGE_REACH
    return present[np.where(in_reach, order, order[:, :1])], in_reach[:, 0]


def _unmix(colours: Image, around: Labels) -> Labels:
    """The largest part of each colour as a mix of the fewest classes `around` it; UNLABELLED if none fits."""
    found = np.full(len(colours), UNLABELLED, np.uint8)
    # A hairline may be nowhere solid, so as a last resort any one further class may join the mix. So many
    # candidates would fit a wrong colour by chance, unless the fit has to be close.
    for any_other, tolerance in ((False, TOLERANCE), (True, HAIRLINE_TOLERANCE)):
        for count in range(1, (2 if any_other else around.shape[1]) + 1):
            (rest,) = np.nonzero(found == UNLABELLED)
            mixes = [around[rest, :count]]
            if any_other:
                mixes = [np.insert(mixes[0], 0, other, axis=1) for other in range(len(PALETTE))]
            # Photoshop mixes encoded values, and GIMP linear light.
            fits = [_fit(colours[rest], parts, gamma) for parts in mixes for gamma in (1.0, 2.2)]
            largest, error = map(np.stack, zip(*fits, strict=True))
            best = error.argmin(axis=0), np.arange(len(rest))
            found[rest] = np.where(error[best] <= tolerance, largest[best], UNLABELLED)
    return found


def _fit(colours: Image, parts: Labels, gamma: float) -> tuple[Labels, NDArray[np.float64]]:
    """Mix each colour from its row of classes: the class with the largest share, and the error in levels."""
    codes = parts @ len(PALETTE) ** np.arange(parts.shape[1])
    _, first, index = np.unique(codes, return_index=True, return_inverse=True)
    corners = (PALETTE[parts[first]] / 255) ** gamma
    inverse = np.linalg.pinv(corners[:, 1:] - corners[:, :1])
    others = np.einsum("nc,nck->nk", (colours / 255) ** gamma - corners[index, 0], inverse[index])
    shares = np.column_stack([1 - others.sum(axis=1), others]).clip(min=0)
    mix = np.einsum("nk,nkc->nc", shares / shares.sum(axis=1, keepdims=True), corners[index])
    error = np.linalg.norm(255 * mix ** (1 / gamma) - colours, axis=1)
    return parts[np.arange(len(parts)), shares.argmax(axis=1)], error
