"""Refusing results that do not belong to their originals and masks, before they get a number.

Each limit lies between what honest and faulty results of real paintings gave. A sign that one honest file
could show by chance counts only where most files show it.
"""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from inkmend.core.errors import BadInput
from inkmend.core.tracks import Track
from inkmend.engine.external.agreement import Agreement

Results = Mapping[Path, Agreement]


def check_results(folder: Path, results: Results, originals: Mapping[Path, Path], track: Track) -> list[str]:
    """Raise BadInput for the first fault; return what is odd but may be meant. Both maps are by result."""
    for fault in _faults(folder, results, originals, track):
        raise BadInput(fault)
    if all(each.identical for each in results.values()):
        return ["its results are the originals themselves."]
    if _most(results, lambda each: each.inside.flat):
        return ["its holes are of one flat colour, as in the damaged images."]
    if _most(results, _keeps_the_hole):
        return ["its results are as close to the originals inside the holes as outside them."]
    return []


def _faults(folder: Path, results: Results, originals: Mapping[Path, Path], track: Track) -> Iterator[str]:
    if file := _any(results, lambda each: each.blank):
        yield (
            f"{file} is blank, all black or all white; make it again. "
            "Values on 0..1 saved as 8 bits, NaN and a safety filter all give such files."
        )
    if file := _any(results, _is_map):
        yield f"{file} looks like a {results[file].kind_of_map}, not a restoration; give the results' folder."
    for file, other in _misnamed(results):
        yield f"{file} shows {originals[other]}, not {originals[file]}; give each result its original's name."
    coloured = {file: each for file, each in results.items() if not np.isnan(each.outside.swapped)}
    if file := _most(coloured, _is_swapped) or _any(results, _is_surely_swapped):
        yield f"{file} has red and blue swapped; convert BGR to RGB before saving, or RGB to BGR for OpenCV."
    if track == Track.SYNTHESIS:
        return
    if file := _any(results, lambda each: each.shift is not None):
        yield (
            f"{file} is shifted against its original by (x, y) = {results[file].shift} pixels; "
            "crop off any padding on the side where it was added."
        )
    if file := _most(results, _is_inverted):
        yield (
            f"{file} matches its original in the hole and differs around it, so the masks seem inverted; "
            "give the other --hole-colour or, if the method takes 0 for the hole, give it inverted masks."
        )
    if file := _most(results, lambda each: _is_unrelated(each, 0.4)) or _any(results, _is_unrelated):
        yield (
            f"{file} does not resemble {originals[file]}, even outside the hole; check that it is not "
            "flipped, cropped otherwise or misnamed, or give --track synthesis."
        )
    if all(each.identical for each in results.values()):
        return
    if file := _most(results, _is_for_another_mask) or _any(results, lambda each: each.inside.copied > 0.6):
        yield (
            f"{file} keeps the original's paint in part of the hole, so it was made for another mask or a "
            f"smaller one; give the masks, or the export, that {folder} was made from."
        )


def _is_map(each: Agreement) -> bool:
    fill_alone = each.hole_fraction > 0 and each.outside.flat and not each.inside.flat
    return bool(each.kind_of_map) and not fill_alone and not each.outside.correlation > 0.9


def _is_swapped(each: Agreement) -> bool:
    """Only the fill is swapped where it was pasted into the original."""
    side = each.inside if each.outside.copied > 0.9 and each.hole_fraction else each.outside
    return side.swapped > 2 and side.correlation > 0.3


def _is_surely_swapped(each: Agreement) -> bool:
    return each.outside.swapped > 8 and each.outside.correlation > 0.8


def _is_inverted(each: Agreement) -> bool:
    inside, outside = each.inside, each.outside
    if outside.flat and each.hole_fraction < 0.5 and not inside.copied > 0.6:  # a fill saved by itself
        return False
    return (
        inside.error < min(0.45, 0.6 * outside.error) and outside.missing > 0.3 and not outside.copied > 0.25
    )


def _is_unrelated(each: Agreement, correlation: float = 0.2) -> bool:
    if not each.hole_fraction or each.outside.flat or each.outside.copied > 0.25:
        return False
    return each.outside.correlation < correlation and not each.inside.correlation > correlation


def _keeps_the_hole(each: Agreement) -> bool:
    return each.inside.error < min(0.55, 1.3 * each.outside.error + 0.01) and not each.outside.flat


def _is_for_another_mask(each: Agreement) -> bool:
    return each.inside.copied > 0.25 or (_keeps_the_hole(each) and each.outside.missing > 0.02)


def _misnamed(results: Results) -> Iterator[tuple[Path, Path]]:
    """Results that are unlike their own original, and all but equal to that of another result."""
    files = list(results)
    originals = np.stack([each.original for each in results.values()])
    for file, each in results.items():
        if each.original.any() and each.original @ each.result < 0.6:
            likeness = originals @ each.result
            if likeness.max() > 0.95:
                yield file, files[int(likeness.argmax())]


def _any(results: Results, shows: Callable[[Agreement], bool]) -> Path | None:
    return next((file for file, each in results.items() if shows(each)), None)


def _most(results: Results, shows: Callable[[Agreement], bool]) -> Path | None:
    """The first file that shows it, if at least half do."""
    files = [file for file, each in results.items() if shows(each)]
    return files[0] if files and 2 * len(files) >= len(results) else None
