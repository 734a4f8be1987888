"""Which pixels around a mask the fill must not go by, because they may be damaged too."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Hole
from inkmend.core.system.limits import cores
from inkmend.datasets.decoding import Samples
from inkmend.datasets.scans import Scan, strips
from inkmend.masks.morphology import greatest_within, grown

_REACH = 8  # pixels from the mask within which missed damage is looked for
_CELL = 16  # pixels a side; colours are averaged over three cells each way
_STEP = 0.06  # of the full range, by which the mask's edge must differ from the paint beyond
_TINT = 4 / 255  # the same for a soft edge, in any one colour, from the paint that is next to it
_THIN = 2  # pixels from the middle of a speck or a crack to its edge
_LIGHT_REACH, _DARK_REACH = 4, 6  # pixels; a fine stroke may run between specks for some way
_UNUSUAL = 8 / 255  # of the full range, beyond every tone nearby
_MOST_THREADS = 8  # they often wait for the interpreter, in which PyTorch is being loaded


def untrusted(scan: Scan, hole: Hole, rim: int) -> Hole:
    """The hole, its rim where that is tinted, and nearby pixels in the colour of damage.

    Beside specks and cracks the rim holds whole strokes, and the fill would not meet them. There, and
    beyond `rim`, a pixel is trusted if sound paint nearby has its tone. Nothing under the mask is read.
    """
    result, margin = hole.copy(), 4 * _CELL

    def add(rows: slice) -> None:
        top = max(rows.start - margin, 0)
        around, inner = slice(top, rows.stop + margin), slice(rows.start - top, rows.stop - top)
        if rim and hole[around].any():
            colours = scan.samples[around, :, : scan.header.colours]
            result[rows] |= _beside(colours, hole[around], rim, _UNUSUAL * scan.header.top / scan.gain)[inner]

    with ThreadPoolExecutor(min(2 * cores(), _MOST_THREADS)) as pool:
        list(pool.map(add, strips(hole.shape)))
    return result


def _beside(colours: Samples, hole: Hole, rim: int, tolerance: float) -> Hole:
    wide = grown(~grown(~hole, _THIN), _THIN + 1) & hole
    ring = grown(hole, rim)
    missed, tinted = _missed_and_tinted(colours, hole)
    suspect = ring | missed
    tone: np.ndarray = cv2.transform(colours, np.full((1, colours.shape[2]), 1 / colours.shape[2]))
    lightest = greatest_within(tone * ~suspect, _LIGHT_REACH)
    darkest = ~greatest_within(~tone * ~ring, _DARK_REACH)
    unusual = np.maximum(cv2.subtract(tone, lightest), cv2.subtract(darkest, tone)) > tolerance
    # A rim wider than the default is the user's word that the mask is tight everywhere.
    return (grown(wide, rim) & tinted if rim == 1 else ring) | (suspect & unusual)


def _missed_and_tinted(colours: Samples, hole: Hole) -> tuple[Hole, Hole]:
    """Near the hole: the pixels in the colour of damage, and those where its rim is unlike the paint."""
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

    rim, close = grown(hole, 1), grown(hole, 3)
    edge, beside, beyond = mean_over(rim), mean_over(close & ~rim), mean_over(~close)
    step, off = np.square(edge - beyond).mean(axis=1), np.square(pixels - edge).mean(axis=1)
    missed, tinted = np.zeros((2, *hole.shape), bool)
    missed[y, x] = (step > _STEP**2) & (off < step / 4)
    tinted[y, x] = (step > _STEP**2) | (np.abs(edge - beside).max(axis=1) > _TINT)
    return missed, tinted
