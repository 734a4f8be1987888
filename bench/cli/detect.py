"""Propose the losses, cracks, specks or stains of a scan, or of a folder of them."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_hole_colour, add_machine
from inkmend.cli.restore import stop_cleanly


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", metavar="IMAGE", help="a scan, or a folder of them")
    add("--out", required=True, metavar="FILE", help="the mask, or a folder; an overlay goes beside it")
    kinds = "losses (default), cracks, specks or stains"
    add("--find", type=lambda text: text.replace(",", " ").split(), metavar="KIND[,...]", help=kinds)
    add("--tone", metavar="light|dark", help="of cracks and specks (default: light)")
    add("--width", type=int, metavar="N", help="of the widest crack or speck, in pixels (default: 5)")
    add("--region", metavar="FILE", help="a mask of where to look; or a folder")
    add("--sensitivity", type=float, metavar="S", help="between 0 and 1; higher marks more (default: 0.5)")
    add("--damage", metavar="FILE", help="a few strokes on damage, to learn from")
    add("--sound", metavar="FILE", help="a few strokes on sound paint, to learn from")
    add("--weights", metavar="FILE", help="from `bench train detector` (default: the shipped ones)")
    add("--cleaner", metavar="FILE", help="from `bench train cleaner` (default: the shipped one)")
    add("--overwrite", action="store_true", help="replace earlier results; never an input")
    add_hole_colour(parser)
    add_machine(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.detect.jobs import DetectOptions
    from inkmend.detect.run import detect

    checked = DetectOptions.checked(options)

    stop_cleanly()
    for job, shares in detect(checked):
        for role, share in shares.items():
            marks = f"{share:.1%} of {job.image}{' as stained' if role == 'stains' else ''}"
            print(f"Wrote {job.masks[role]}, which marks {marks}; check it in {job.overlay}")
    return 0
