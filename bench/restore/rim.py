"""The damage that a tight mask leaves out, which would otherwise lend the fill its colour."""

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Hole
from inkmend.datasets.decoding import Samples
from inkmend.datasets.scans import Scan, strips
from inkmend.masks.morphology import grown

_REACH = 8  # pixels from the mask within which missed damage is looked for
_CELL = 16  # pixels a side; colours are averaged over three cells each way
_STEP = 0.06  # of the full range, by which the mask's edge must differ from the paint beyond


def untrusted(scan: Scan, hole: Hole, rim: int) -> Hole:
    """The hole, `rim` pixels around it, and what lies near it in the colour of damage.

    Where a mask is too tight, the pixels that touch it differ from those a little further out, and so show
    that colour. Nothing under the mask is read.
    """
    result = grown(hole, rim)
    margin = 3 * _CELL
    for rows in strips(hole.shape) if rim else ():
        top = max(rows.start - margin, 0)
        around, inner = slice(top, rows.stop + margin), slice(rows.start - top, rows.stop - top)
        if hole[around].any():
            result[rows] |= _missed(scan.samples[around, :, : scan.header.colours], hole[around])[inner]
    return result


def _missed(colours: Samples, hole: Hole) -> Hole:
    near = grown(hole, _REACH) & ~hole
    y, x = np.nonzero(near)
    cells, pixels = (y // _CELL, x // _CELL), colours[y, x] / np.float32(np.iinfo(colours.dtype).max)

    def mean_over(ring: Hole) -> Floats:
        sums = np.zeros(
            (hole.shape[0] // _CELL + 1, hole.shape[1] // _CELL + 1, pixels.shape[1] + 1), np.float32
        )
        chosen, index = ring[y, x], np.ravel_multi_index(cells, sums.shape[:2])
        for band, values in enumerate([*pixels[chosen].T, None]):
            sums.reshape(-1, sums.shape[2])[:, band] = np.bincount(index[chosen], values, sums[..., 0].size)
        sums = np.asarray(cv2.blur(sums, (3, 3)), np.float32)
        return (sums[..., :-1] / np.maximum(sums[..., -1:], 1e-6))[cells]

    edge, beyond = mean_over(grown(hole, 1)), mean_over(~grown(hole, 3))
    step, off = np.square(edge - beyond).mean(axis=1), np.square(pixels - edge).mean(axis=1)
    near[y, x] = (step > _STEP**2) & (off < step / 4)
    return near
