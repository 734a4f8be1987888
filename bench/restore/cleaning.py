"""Cleaning a region of a scan at the scan's own depth and in its own colour space.

What the stains absorb is read from the scan as 8-bit sRGB shows it. The samples are then multiplied by the
factor that takes this away, so they keep their precision and no stroke is drawn anew.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.errors import MethodFailed
from inkmend.core.progress import Bar
from inkmend.datasets.scans import Scan
from inkmend.masks.morphology import grown
from inkmend.masks.stains import stained
from inkmend.restore.absorbance import Absorbance, Reader, Survey, context_for
from inkmend.restore.composite import Places, at_all_places, is_grey, membrane, places
from inkmend.restore.cores import all_cores
from inkmend.restore.joins import Join, joins_in
from inkmend.restore.record import Step
from inkmend.restore.tiles import Box, box_around
from inkmend.restore.writing import seals_in

_COVER_RIM = 3  # pixels around what is covered, from which its tone is taken
_FLOOR = 0.002  # of the full range; it keeps the ratio of two blacks at 1


@dataclass(frozen=True)
class StainRemover:
    read: Reader
    tile_side: int = 512
    even_joins: bool = True

    @classmethod
    def load(
        cls, weights: Path | None = None, device: str = "cpu", tile_side: int = 512, even_joins: bool = True
    ) -> Self:
        """Without `weights`, the shipped ones."""
        from inkmend.methods.cleaning.method import CleanerMethod  # imports torch

        return cls(CleanerMethod(weights, device).absorbance, tile_side, even_joins)

    def clean(
        self,
        scan: Scan,
        region: Hole,
        lost: Hole | None = None,
        title: str | None = None,
        *,
        shown: Image | None = None,
        on_progress: Callable[[float], object] | None = None,
    ) -> list[Step]:
        """Clean the `region` of `scan` in place, and return the joins that were evened out.

        What is `lost` or transparent is neither read nor changed. `shown` is the scan in sRGB, if that is at
        hand, and is kept up to date. `on_progress` is told the share that is done; if it raises, nothing has
        changed. Only `window_for(region)` is read, so the scan may be a `Scan.window` that holds that much.
        """
        box = window_for(region)
        part, region = scan.window(box), region[box]
        lost = part.transparent() if lost is None else lost[box]
        if part.header.alpha is not None:
            lost = lost | part.transparent()
        if not (region & ~lost).any():
            return []
        view, grey = part.srgb() if shown is None else shown[box], is_grey(part, lost)
        with Bar(title, 1) if title else nullcontext() as bar:

            def report(share: float) -> None:
                if bar:
                    bar.update(share)
                if on_progress:
                    on_progress(share)

            absorbance, joins = self._absorbance(view.copy(), region.copy(), lost, grey, report)
        _divide_out(part, view, absorbance, region & ~lost, grey)
        return [join.step(box[1].start, box[0].start) for join in joins]

    def _absorbance(
        self, image: Image, region: Hole, lost: Hole, grey: bool, on_progress: Callable[[float], None]
    ) -> tuple[Absorbance, list[Join]]:
        """It changes `image` and `region`."""
        _cover(image, region, lost)
        # The network can take a seal for rust. Covered, it is cleaned as much as the paper around it.
        _cover(image, region, seals_in(image))
        joins = []
        for join in joins_in(image, region) if self.even_joins else ():
            image[join.box] = stained(image[join.box], -join.absorbance)
            joins.append(join)
        absorbance = Survey(image, region, self.tile_side).absorbance(partial(self._read, grey), on_progress)
        for join in joins:
            absorbance[join.box] += join.absorbance
        return absorbance, joins

    def _read(self, grey: bool, image: Image, region: Hole) -> Floats:
        try:
            found = self.read(image, region)
        except FloatingPointError as error:
            raise MethodFailed(f"the cleaner failed: {error}") from error
        return np.repeat(found.mean(axis=2, keepdims=True), 3, axis=2) if grey else found


def window_for(region: Hole) -> Box:
    """All that is read to clean `region`: its bounds, and a margin that grows with the width of its parts."""
    return box_around(region, context_for(region[box_around(region, 0)]))


def _cover(image: Image, region: Hole, hidden: Hole) -> None:
    """Give what is to be `hidden` from the network the tone around it, and mark it where that is marked."""
    if not hidden.any():
        return
    rim = grown(hidden, _COVER_RIM) & ~grown(hidden, 1)  # a mask seldom covers a loss's soft edge
    if rim.any():
        parts = ((at, np.column_stack([image[at], region[at]]).astype(np.float32)) for at in places(rim))
        tone_at = membrane(hidden.shape, 4, parts)
        for at in places(hidden):
            tone = tone_at(at)
            image[at], region[at] = np.rint(tone[:, :3]), tone[:, 3] > 0.5
    elif not hidden.all():
        image[hidden] = np.median(image[~hidden], axis=0)


def _divide_out(scan: Scan, shown: Image, absorbance: Absorbance, wanted: Hole, grey: bool) -> None:
    """In the scan, and in `shown`."""
    header, colours = scan.header, scan.header.colours

    def light(levels: np.ndarray) -> Floats:
        """Ink takes light away, and the other kinds of sample measure it."""
        return np.asarray(header.top - levels if colours == 4 else levels, np.float32)

    def through_profile(srgb: Floats) -> Floats:
        levels = header.from_srgb(np.rint(srgb.clip(0, 255) * 257).astype(np.uint16))
        return light(levels) + np.float32(_FLOOR * header.top)

    def divide(at: Places) -> None:
        factor = np.exp(absorbance[at], dtype=np.float32)
        if header.profile is not None or colours == 4:
            seen = shown[at].astype(np.float32)
            factor = through_profile(seen * factor) / through_profile(seen)
        if grey:
            factor = factor.mean(axis=1, keepdims=True)
        samples = scan.samples[at]
        top = samples[:, header.alpha, None] if header.premultiplied else header.top / scan.gain
        cleaned = light(np.minimum(light(samples[:, :colours]) * factor, top))
        scan.samples[*at, :colours] = np.rint(cleaned)
        shown[at] = replace(scan, samples=scan.samples[at][None]).srgb()[0]

    with all_cores() as pool:
        at_all_places(divide, wanted, pool)
