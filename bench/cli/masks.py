"""Write generated masks as PNG files, white where the paint is lost, or generated stains."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from inkmend.cli.options import add_seed


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--kind", metavar="KIND", help="see `bench list masks`, or FILE.py:FUNCTION (default: mixed)")
    add("--mask-ratio", metavar="LOW-HIGH", help="percent of the image that is lost (default: 20-30)")
    add(
        "--track",
        metavar="T",
        help="stains: write a kind of `bench list stains` on blank paper, with its region",
    )
    add("--count", type=int, required=True, metavar="N")
    add("--size", type=int, metavar="N", help="pixels a side (default: 256)")
    add_seed(parser)
    add("--out", type=Path, required=True, metavar="DIR")


def main(options: dict[str, Any]) -> int:
    from inkmend.core.tracks import Track
    from inkmend.masks.writing import MaskJob, write_masks, write_stains

    checked = MaskJob.checked(options)
    if checked.track == Track.STAINS:
        areas, written, parts = write_stains(checked), "stains", "regions"
    else:
        areas, written, parts = write_masks(checked), "masks", "holes"
    cover = f"{min(areas):.2%} to {max(areas):.2%}"
    print(f"{len(areas)} {written} are in {checked.out}; their {parts} cover {cover}.")
    return 0
