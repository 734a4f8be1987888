"""The pictures that a run kept, and where to look in them."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import ndimage

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput
from inkmend.core.references import quoted
from inkmend.core.tracks import Track
from inkmend.datasets.images import read_image, read_mask
from inkmend.reports import naming
from inkmend.reports.leaderboard import ratio_order
from inkmend.runs import gallery
from inkmend.runs.record import MethodRecord
from inkmend.runs.results import CaseName, Results

Square = tuple[int, int, int]  # top, left and side

_DETAIL = 5  # a detail's side is this fraction of the picture's shorter one
_SEARCH_SIDE = 512


@dataclass(frozen=True)
class PicturedCase:
    """A case with pictures on disk. They are read when asked for, as at their own size they may be huge."""

    results: Results = field(repr=False)
    case: CaseName
    methods: tuple[MethodRecord, ...] = field(repr=False)  # those whose result was kept

    def file(self, what: MethodRecord | str) -> Path:
        return self.results.picture_file(self.case, what)

    def read(self, what: MethodRecord | str) -> Image:
        return read_image(self.file(what))

    @property
    def has_hole(self) -> bool:
        """False for outputs scored without masks, and where the methods paint the whole picture."""
        return self.methods[0].track != Track.SYNTHESIS and self.file("hole").is_file()

    @property
    def is_stained(self) -> bool:
        return self.results.record.protocol.stains

    @property
    def original(self) -> Image:
        return self.read("original")

    @property
    def hole(self) -> Hole | None:
        return read_mask(self.file("hole")) if self.has_hole else None

    @property
    def damaged(self) -> Image | None:
        """With a white hole, or in the stains track the stained picture."""
        if self.is_stained:
            return self.read("stained")
        hole = self.hole
        return None if hole is None else np.where(hole[..., None], np.uint8(255), self.original)

    @property
    def restored(self) -> dict[str, Image]:
        return {method.name: self.read(method) for method in self.methods}


def pictured_cases(results: Results, cases: Iterable[CaseName], track: Track) -> list[PicturedCase]:
    """Those of which the run kept the original, and a result in this track."""
    methods = [m for m in results.record.methods if m.track == track and gallery.has_pictures(m)]
    found = []
    for case in cases:
        kept = tuple(method for method in methods if results.picture_file(case, method).is_file())
        if kept and results.picture_file(case, "original").is_file():
            found.append(PicturedCase(results, case, kept))
    return found


def fully_pictured(
    results: Results, cases: Sequence[CaseName], methods: Sequence[MethodRecord]
) -> list[PicturedCase]:
    """Reports run no model, so a picture that was not kept takes a repeat of the run."""
    found = pictured_cases(results, cases, methods[0].track)
    complete = {shown.case for shown in found if len(shown.methods) == len(methods)}
    if lacking := dict.fromkeys(case[2] for case in cases if case not in complete):
        option = shlex.quote("--pictures=" + ",".join(map(quoted, lacking)))
        raise BadInput(
            f"{results.folder} did not keep all the pictures of {', '.join(lacking)}; repeat the command "
            f"that made it with {option} added (for merged runs, repeat each and merge again)"
        )
    return found


def methods_of_one_track(results: Results, track: str | None, all_named: bool = False) -> list[MethodRecord]:
    """By default the first of the tracks with most methods. Methods that were named must all be in it."""
    for method in results.record.methods:
        if all_named and method.untrained:
            raise BadInput(f"{method.name} has random weights, and so no pictures; take it out of --methods")
    methods = list(filter(gallery.has_pictures, results.record.methods))
    tracks = {each.value: own for each in Track if (own := [m for m in methods if m.track == each])}
    if not tracks:
        raise BadInput(f"no method of the run in {results.folder} has pictures to show")
    track = track or max(tracks, key=lambda each: len(tracks[each]))
    if track not in tracks:
        raise BadInput(f"the run in {results.folder} has no {track} track. Choose from: {', '.join(tracks)}.")
    absent = {method.name for method in methods} - {method.name for method in tracks[track]}
    if all_named and absent:
        raise BadInput(
            f"{min(absent)} is not in the {track} track, and tracks are never mixed; change --methods"
        )
    return tracks[track]


def cells_chosen(
    results: Results, masks: naming.Choice | None, mask_ratio: naming.Choice | None
) -> list[tuple[str, str]]:
    """Kinds and ratios. By default the first kind, at its highest ratio."""
    ratios: dict[str, list[str]] = {}
    for cell in results.record.protocol.cells:
        ratios.setdefault(cell.mask_kind, []).append(cell.mask_ratio)
    cells = []
    for kind in naming.labelled("kind of damage", masks or list(ratios)[:1], ratios):
        chosen = naming.labelled(
            "mask ratio", mask_ratio or [max(ratios[kind], key=ratio_order)], ratios[kind]
        )
        cells += [(kind, ratio) for ratio in chosen]
    return cells


def detail(original: Image, hole: Hole | None) -> Square:
    """The square in which most brushwork was lost. No method's result has a say."""
    height, width = original.shape[:2]
    side = max(1, min(height, width) // _DETAIL)
    step = max(1, min(height, width) // _SEARCH_SIDE)
    # The constant finds the damage on blank paper too.
    lost = ndimage.gaussian_gradient_magnitude(original[::step, ::step].mean(axis=2, dtype=np.float32), 1) + 1
    if hole is not None:
        lost *= hole[::step, ::step]
    # Weighted towards its middle, so that the damage is not at the square's rim.
    near = ndimage.gaussian_filter(lost, side / step / 3, mode="constant")
    if hole is not None:
        near *= hole[::step, ::step]
    y, x = divmod(int(near.argmax()), near.shape[1])
    top = min(max(y * step - side // 2, 0), height - side)
    left = min(max(x * step - side // 2, 0), width - side)
    return top, left, side
