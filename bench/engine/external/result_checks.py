"""Whether results belong to their originals and masks: a certain fault is refused, a doubt is a remark."""

from collections.abc import Callable, Mapping
from os.path import relpath
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.tracks import Track
from inkmend.core.wording import counted
from inkmend.engine.external.agreement import Agreement

_BLANK = "is blank, as values on 0..1 saved as 8 bits, NaN and a safety filter all leave it; make it again"
_SWAPPED = "has red and blue swapped; convert BGR to RGB before saving, or RGB to BGR for OpenCV"
_OTHER_MASK = (
    "keeps the original's pixels in the hole and repaints others, so it was made for another mask or an "
    "inverted one; give the masks that it was made for, or the other --hole-colour"
)
_MASKS = "check that it was made for these masks, and that they are not inverted"


def check_results(
    folder: Path,
    results: Mapping[Path, Agreement],
    originals: Mapping[Path, Path],
    track: Track,
    force: bool = False,
) -> list[str]:
    """The remarks. A certain fault raises BadInput, unless it is forced. Both maps are by result."""

    def showing(sign: Callable[[Agreement], bool], least_share: float = 0) -> list[Path]:
        """A sign that an honest file can show by chance counts only in a share of the files."""
        files = [file for file, each in results.items() if sign(each)]
        return files if len(files) >= least_share * len(results) else []

    faults = {
        _BLANK: showing(lambda each: each.blank),
        _SWAPPED: showing(_is_swapped),
        _OTHER_MASK: showing(lambda each: each.inside.copied > 0.25 and each.outside.copied < 0.98, 0.5),
    }
    for fault, files in faults.items():
        if files and not force:
            raise BadInput(f"{files[0]}, the result for {originals[files[0]]}, {fault}.")
    doubts = {
        "is the original itself": showing(lambda each: each.identical),
        f"keeps the original's pixels in the hole; {_MASKS}": showing(_has_copied_hole),
        f"is about as close to the original in the hole as outside it; {_MASKS}": showing(
            lambda each: track != Track.STAINS and _has_close_hole(each)  # the strokes show through a stain
        ),
        "has a hole of one flat colour": showing(lambda each: each.inside.flat, 0.5),
        "seems to have red and blue swapped": showing(_seems_swapped, 0.5),
    }
    if track != Track.SYNTHESIS:
        doubts["is shifted against its original"] = showing(lambda each: each.shifted)
        doubts["is unlike its original, as if misnamed or flipped"] = showing(_is_unlike)
    total = counted(len(results), "result")
    return [
        f"{relpath(files[0], folder)} {remark} ({len(files):,} of {total})."
        for remark, files in (faults | doubts).items()
        if files
    ]


def _is_swapped(each: Agreement) -> bool:
    return each.outside.swapped > 8 and each.outside.correlation > 0.8


def _seems_swapped(each: Agreement) -> bool:
    """Only the fill is swapped where it was pasted into the original."""
    return any(side.swapped > 2 and side.correlation > 0.3 for side in (each.inside, each.outside))


def _has_copied_hole(each: Agreement) -> bool:
    return each.inside.copied > 0.05 and not each.identical


def _has_close_hole(each: Agreement) -> bool:
    saved_alone = each.outside.flat and each.hole_fraction < 0.5  # the fill, on a plain ground
    if each.identical or saved_alone or _has_copied_hole(each):
        return False
    return each.inside.error < 0.15 or each.inside.error < min(0.55, 1.3 * each.outside.error + 0.05)


def _is_unlike(each: Agreement) -> bool:
    return each.outside.correlation < 0.5 and not each.outside.flat and not each.shifted
