"""Reading a scan with its masks and maps, and refusing those that do not go together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Hole, Labels
from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.wording import counted
from inkmend.datasets.holes import Mask
from inkmend.datasets.images import read_labels, require_same_size
from inkmend.datasets.scans import Scan, read_scan
from inkmend.masks.morphology import grown_evenly
from inkmend.restore.hints import Hints, read_hints
from inkmend.restore.jobs import ScanFiles, ScanOptions
from inkmend.restore.labelme import STAINS
from inkmend.restore.markings import read_markings
from inkmend.restore.rim import untrusted
from inkmend.restore.sketches import read_drawing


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
    hints: Hints | None = None

    @cached_property
    def unknown(self) -> Hole:
        """All that the fill must not go by."""
        unknown = self.lost | untrusted(self.scan, self.hole, self.rim)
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
        if self.hints is not None:
            drawn = self.hints[..., 3] > 0
            within = int(np.count_nonzero(drawn & self.hole))
            note(
                f"{sources.hints} colours {counted(within, 'pixel')} of the losses; "
                f"its {np.count_nonzero(drawn) - within:,} outside them change no paint there."
            )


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
    sketch = None if sources.sketch is None else read_drawing(sources.sketch)
    hints = None if sources.hints is None else read_hints(sources.hints, sources.image)
    lost = hole if scan.header.alpha is None else hole | scan.transparent()
    if lost.all():
        raise BadInput(
            f"all of {sources.image} is masked or transparent (100%), which leaves no paint to go by; "
            "check the mask, --hole-colour and --grow."
        )
    return DamagedScan(
        scan.with_used_range(~lost), hole, lost, options.rim, semantic, sketch, remark, stains, hints
    )
