"""Reading a scan with its mask and maps, and refusing those that do not go together."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Hole, Labels
from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.wording import counted
from inkmend.datasets.images import image_shape, read_labels, read_sketch, require_same_size
from inkmend.datasets.scans import Scan, read_scan
from inkmend.masks.morphology import grown_evenly
from inkmend.restore.markings import read_markings
from inkmend.restore.options import ScanOptions
from inkmend.restore.rim import untrusted


@dataclass(frozen=True)
class ScanFiles:
    image: Path
    mask: Path | None
    semantic: Path | None = None
    sketch: Path | None = None

    @property
    def files(self) -> dict[str, Path]:
        return {role: path for role, path in vars(self).items() if path is not None}


@dataclass(frozen=True)
class DamagedScan:
    scan: Scan
    hole: Hole
    lost: Hole  # the hole, and what is wholly transparent: the colour stored there is not the painting's
    rim: int
    semantic: Labels | None
    sketch: NDArray[np.uint8] | None
    remark: str  # on how the mask was read

    @cached_property
    def unknown(self) -> Hole:
        """All that the fill must not go by."""
        unknown = self.lost | untrusted(self.scan, self.hole, self.rim)
        return self.lost if unknown.all() else unknown

    @property
    def share(self) -> float:
        return int(np.count_nonzero(self.hole)) / self.hole.size

    def announce(self, sources: ScanFiles) -> None:
        self.scan.announce_gain(sources.image)
        if sources.mask is None:
            note(f"{sources.image} has no mask, so all of it is taken for sound paint.")
            return
        count = int(np.count_nonzero(self.hole))
        share = f"{self.share:.1%}" if self.share >= 0.001 else "under 0.1%"
        extent = f"{share} of the image ({counted(count, 'pixel')})" if count else "nothing"
        note(f"{sources.image}: the mask marks {extent}. {sources.mask} {self.remark}.")


def read_damage(sources: ScanFiles, options: ScanOptions) -> DamagedScan:
    for path, what in (sources.semantic, "semantic map"), (sources.sketch, "sketch"):
        if path is not None:
            require_same_size(path, sources.image, what)
    if sources.mask is None:
        hole, remark = np.zeros(image_shape(sources.image), bool), ""
    else:
        hole, remark = read_markings(sources.mask, sources.image, options)
        hole = grown_evenly(hole, options.grow)
    semantic = None if sources.semantic is None else read_labels(sources.semantic)
    sketch = None if sources.sketch is None else read_sketch(sources.sketch)
    scan = read_scan(sources.image)
    lost = hole if scan.header.alpha is None else hole | (scan.samples[..., scan.header.alpha] == 0)
    if lost.all():
        raise BadInput(
            f"all of {sources.image} is masked or transparent (100%), which leaves no paint to go by; "
            "check the mask, --hole-colour and --grow."
        )
    return DamagedScan(scan.with_used_range(~lost), hole, lost, options.rim, semantic, sketch, remark)
