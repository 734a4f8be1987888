"""Propose the mask of a damaged scan, or of a folder of them."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_hole_colour, add_machine
from inkmend.cli.restore import stop_cleanly


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", metavar="IMAGE", help="a scan, or a folder of them")
    add("--out", required=True, metavar="FILE", help="the mask, or a folder; an overlay goes beside it")
    add("--sensitivity", type=float, metavar="S", help="between 0 and 1; higher marks more (default: 0.5)")
    add("--damage", metavar="FILE", help="a few strokes on damage, to learn from")
    add("--sound", metavar="FILE", help="a few strokes on sound paint, to learn from")
    add("--weights", metavar="FILE", help="from `bench train detector` (default: the shipped ones)")
    add("--overwrite", action="store_true", help="replace earlier results; never an input")
    add_hole_colour(parser)
    add_machine(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.detect.run import DetectOptions, detect

    checked = DetectOptions.checked(options)

    stop_cleanly()
    for job, share in detect(checked):
        print(f"Wrote {job.mask}, which marks {share:.1%} of {job.image}; check it in {job.overlay}")
    return 0
