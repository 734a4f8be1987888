"""Write generated masks as PNG files, white where the paint is lost."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from inkmend.cli.options import add_seed


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--kind", metavar="KIND", help="see `bench list masks`, or FILE.py:FUNCTION (default: mixed)")
    add("--mask-ratio", metavar="LOW-HIGH", help="percent of the image that is lost (default: 20-30)")
    add("--count", type=int, required=True, metavar="N")
    add("--size", type=int, metavar="N", help="pixels a side (default: 256)")
    add_seed(parser)
    add("--out", type=Path, required=True, metavar="DIR")


def main(options: dict[str, Any]) -> int:
    from inkmend.masks.writing import MaskJob, write_masks

    checked = MaskJob.checked(options)
    areas = write_masks(checked)
    print(f"{len(areas)} masks are in {checked.out}; their holes cover {min(areas):.2%} to {max(areas):.2%}.")
    return 0
