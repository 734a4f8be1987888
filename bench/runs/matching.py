"""Decide by content whether runs may be compared, and give their images and cells the same names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from inkmend.core.errors import NotComparable
from inkmend.core.tracks import Track
from inkmend.runs.differences import Aspect, metric_differences, protocol_differences
from inkmend.runs.record import Cell
from inkmend.runs.results import CaseName, Results
from inkmend.runs.statistics import group_keys, in_cell

_CONTENT = ["image_sha256", "hole_sha256"]
_CURES = {
    "number of images": "--dataset and --limit",
    "pixels": "--dataset, --limit and --size",
    "guidance": "--sketcher and --segmenter",
    "labels": "label maps, or leave miou and the guided and synthesis tracks out of one",
    "groups": "groups.csv",
    "real damage": "kind of pictures, or report them apart",
    "stains": "--track, or report them apart",
    "sound paintings": "--sound-paintings",
}


@dataclass(frozen=True)
class SharedCell:
    """A cell under the names of the first run that has it."""

    cell: Cell
    cases: pd.DataFrame  # in the order of their content
    run: Results


def match(runs: Sequence[Results]) -> tuple[list[SharedCell], list[dict[CaseName, CaseName]]]:
    """All the cells, and for each run what its cases are called there."""
    first = runs[0]
    for pair in combinations(runs, 2):
        _require_comparable(*pair)

    paintings = _paintings(first)
    cells: list[SharedCell] = []
    renamings = []
    for run in runs:
        renaming: dict[CaseName, CaseName] = {}
        # A cell is looked for in earlier runs only: one run may hold the same masks under two names.
        earlier = list(cells)
        for cell in run.record.protocol.cells:
            own = _by_content(in_cell(run.cases, cell))
            shared = _counterpart(earlier, cell, own, run)
            if shared is None:
                named = own.assign(image=paintings["image"], group=paintings["group"])
                shared = SharedCell(cell, own if run is first else named, run)
                cells.append(shared)
            renaming |= dict(zip(_names(own), _names(shared.cases), strict=True))
        renamings.append(renaming)
    _require_common_ground(runs, renamings)
    return cells, renamings


def _by_content(cases: pd.DataFrame) -> pd.DataFrame:
    return cases.assign(key=group_keys(cases)).sort_values(["key", *_CONTENT, "image"], ignore_index=True)


def _paintings(run: Results) -> pd.DataFrame:
    return _by_content(in_cell(run.cases, run.record.protocol.cells[0]))


def _names(cases: pd.DataFrame) -> Iterator[CaseName]:
    return zip(
        cases["mask_kind"].tolist(), cases["mask_ratio"].tolist(), cases["image"].tolist(), strict=True
    )


def _refusal(first: Results, second: Results, difference: str) -> NotComparable:
    return NotComparable(f"{first.folder} and {second.folder} cannot be compared: {difference}")


def uses_labels(run: Results) -> bool:
    """Whether its scores depend on the label maps: the guided and synthesis tracks give them to methods."""
    guided = any(method.track in (Track.GUIDED, Track.SYNTHESIS) for method in run.record.methods)
    return guided or any(info.uses_labels for info in run.record.computed.values())


def _require_comparable(first: Results, second: Results) -> None:
    # Equal pixels and holes are equal whatever size, seed and names made them. Masks and groups are
    # compared row by row instead, since cells may have other names and a group of one is no group.
    tolerated: list[Aspect] = ["size", "seed", "damage", "masks", "groups"]
    if not (uses_labels(first) and uses_labels(second)):
        tolerated.append("labels")
    places = ("the first", "the second")
    found = protocol_differences(first.record.protocol, second.record.protocol, places, tolerated)
    a, b = _paintings(first), _paintings(second)
    if "pixels" in found:
        sizes = [run.record.protocol.size for run in (first, second)]
        others = b["image"][~b["image_sha256"].isin(a["image_sha256"])]
        if len(others) == len(b) and sizes[0] != sizes[1]:
            found["pixels"] += f": the first is at size {sizes[0]} and the second at size {sizes[1]}"
        elif len(others):
            found["pixels"] += f": {len(others):,} of {len(b):,} have other pixels, such as {min(others)!r}"
    if not found and not a["key"].equals(b["key"]):
        counts = f"{a['key'].nunique():,} and {b['key'].nunique():,} groups"
        found["groups"] = f"they group their images differently ({counts})"
    reasons = [f"{difference}; give both the same {_CURES[aspect]}" for aspect, difference in found.items()]
    for difference in metric_differences(first.record.computed, second.record.computed, places):
        reasons.append(f"{difference}; score both with the same version of inkmend")
    if reasons:
        raise _refusal(first, second, reasons[0])


def _counterpart(cells: list[SharedCell], cell: Cell, own: pd.DataFrame, run: Results) -> SharedCell | None:
    for shared in cells:
        if (shared.cell.mask_kind, shared.cell.mask_ratio) == (cell.mask_kind, cell.mask_ratio):
            if (other := own["image"][own["hole_sha256"] != shared.cases["hole_sha256"]]).empty:
                return shared
            seeds = [each.record.protocol.seed for each in (shared.run, run)]
            cause = f" (seeds {seeds[0]} and {seeds[1]})" if seeds[0] != seeds[1] else ""
            raise _refusal(
                shared.run,
                run,
                f"their masks for {cell.name} differ on {len(other):,} of {len(own):,} images, "
                f"such as {min(other)!r}{cause}; give both the same --masks and --seed",
            )
    return next((shared for shared in cells if shared.cases[_CONTENT].equals(own[_CONTENT])), None)


def _require_common_ground(runs: Sequence[Results], renamings: list[dict[CaseName, CaseName]]) -> None:
    """A run with other methods on other masks compares with nothing."""
    cells = [{" ".join(case[:2]) for case in renaming.values()} for renaming in renamings]
    methods = [{method.key for method in run.record.methods} for run in runs]
    for i, run in enumerate(runs):
        others = [j for j in range(len(runs)) if j != i]
        if others and not any(cells[i] & cells[j] or methods[i] & methods[j] for j in others):
            theirs = " against ".join(", ".join(sorted(cells[j])) for j in (i, others[0]))
            cure = "give both the same --masks, --mask-ratio and --seed, or score against the folder that"
            raise _refusal(
                run, runs[others[0]], f"their masks differ ({theirs}); {cure} `bench export` wrote"
            )
