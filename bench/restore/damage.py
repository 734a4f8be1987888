"""Reading a scan with its masks and maps, and refusing those that do not go together."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Hole, Labels
from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.wording import counted
from inkmend.datasets.decoding import Samples
from inkmend.datasets.holes import Mask
from inkmend.datasets.images import read_labels, read_sketch, require_same_size
from inkmend.datasets.scans import Scan, read_scan, strips
from inkmend.masks.morphology import grown, grown_evenly
from inkmend.restore.jobs import ScanFiles, ScanOptions
from inkmend.restore.labelme import STAINS
from inkmend.restore.markings import read_markings

_REACH = 8  # pixels from the mask within which missed damage is looked for
_CELL = 16  # pixels a side; colours are averaged over three cells each way
_STEP = 0.06  # of the full range, by which the mask's edge must differ from the paint beyond


@dataclass(frozen=True)
class DamagedScan:
    scan: Scan
    hole: Hole
    lost: Hole  # the hole, and what is wholly transparent: the colour stored there is not the painting's
    rim: int
    semantic: Labels | None
    sketch: NDArray[np.uint8] | None
    remark: str  # on how the mask was read
    stains: Mask | None = None

    @cached_property
    def unknown(self) -> Hole:
        """All that the fill must not go by."""
        unknown = self.lost | _untrusted(self.scan, self.hole, self.rim)
        return self.lost if unknown.all() else unknown

    def announce(self, sources: ScanFiles) -> None:
        self.scan.announce_gain()
        if sources.mask is not None:
            note(f"{sources.image}: the mask marks {_extent(self.hole)}. {sources.mask} {self.remark}.")
        if self.stains is not None:
            extent = _extent(self.stains.hole & ~self.lost) + (" beyond the mask" if sources.mask else "")
            note(f"{sources.image}: the stains cover {extent}. {sources.stains} {self.stains.remark}.")
        elif sources.mask is None:
            note(f"{sources.image} has no mask, so all of it is taken for sound paint.")


def _extent(marked: Hole) -> str:
    count = int(np.count_nonzero(marked))
    share = f"{count / marked.size:.1%}" if count / marked.size >= 0.001 else "under 0.1%"
    return f"{share} of the image ({counted(count, 'pixel')})" if count else "nothing"


def read_damage(sources: ScanFiles, options: ScanOptions) -> DamagedScan:
    for path, what in (sources.semantic, "semantic map"), (sources.sketch, "sketch"):
        if path is not None:
            require_same_size(path, sources.image, what)
    scan = read_scan(sources.image)
    if sources.mask is None:
        hole, remark = np.zeros(scan.header.shape, bool), ""
    else:
        hole, remark = read_markings(sources.mask, scan, options, other_damage=options.stain_labels)
        hole = grown_evenly(hole, options.grow)
    stains = None
    if sources.stains is not None:
        labelled = options.changed(labels=options.stain_labels)
        region, how = read_markings(sources.stains, scan, labelled, STAINS, options.labels)
        stains = Mask(grown_evenly(region, options.grow), how)
    semantic = None if sources.semantic is None else read_labels(sources.semantic)
    sketch = None if sources.sketch is None else read_sketch(sources.sketch)
    lost = hole if scan.header.alpha is None else hole | scan.transparent()
    if lost.all():
        raise BadInput(
            f"all of {sources.image} is masked or transparent (100%), which leaves no paint to go by; "
            "check the mask, --hole-colour and --grow."
        )
    return DamagedScan(scan.with_used_range(~lost), hole, lost, options.rim, semantic, sketch, remark, stains)


def _untrusted(scan: Scan, hole: Hole, rim: int) -> Hole:
    """The hole, `rim` pixels around it, and nearby pixels in the colour of damage, which would tint the fill.

    Where a mask is too tight, the pixels that touch it differ from those a little further out, and so show
    that colour. Nothing under the mask is read.
    """
    result = grown(hole, rim)
    margin = 3 * _CELL
    for rows in strips(hole.shape):
        top = max(rows.start - margin, 0)
        around, inner = slice(top, rows.stop + margin), slice(rows.start - top, rows.stop - top)
        if rim and hole[around].any():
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
