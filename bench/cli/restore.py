"""Restore a real scan, or a folder of them, at full size and depth."""

import signal
from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_guidance, add_hole_colour, add_machine, add_seed
from inkmend.core.errors import MethodFailed


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", metavar="IMAGE", help="a scan, or a folder of them")
    add("--mask", metavar="FILE", help="losses to fill: a mask, marked copy or LabelMe file; or a folder")
    add("--stains", metavar="FILE", help="stains, creases and joins to clean, marked as for --mask")
    defaults = "texture-transfer; ssgr-map with --semantic; ssgr with --sketch alone"
    add("--method", metavar="M", help=f"as for `bench run` (default: {defaults})")
    add("--hints", metavar="FILE", help="colours for the fill to follow, drawn on a transparent layer")
    add("--semantic", metavar="FILE", help="the semantic map from `bench guide`, as you edited it")
    add("--sketch", metavar="FILE", help="the sketch from `bench guide`, as you edited it")
    add("--out", required=True, metavar="FILE", help="layers, a preview and a record go beside it")
    add("--alternatives", type=int, metavar="N", help="write N fills as layers to choose from (at most 8)")
    add("--cleaner", metavar="PATH", help="from `bench train cleaner` (default: the shipped one)")
    add("--joins", choices=["even", "keep"], help="a step in tone along marked stains (default: even)")
    add("--stain-labels", nargs="+", metavar="NAME", help="which of a LabelMe file's labels are stains")
    add_scan_options(parser)


def add_scan_options(parser: ArgumentParser) -> None:
    add_hole_colour(parser)
    add = parser.add_argument
    add("--overwrite", action="store_true", help="replace earlier results; never an input")
    add("--grow", type=int, metavar="N", help="treat N pixels beyond what is marked too")
    add("--rim", type=int, metavar="N", help="pixels around the mask that the fill distrusts (default: 1)")
    add("--outlines", choices=["fill", "keep"], help="whether what closed lines enclose is a hole")
    add("--labels", nargs="+", metavar="NAME", help="which of a LabelMe file's labels are losses")
    add("--tile", type=int, metavar="N", help="longest side a method sees (default: 512)")
    add_guidance(parser)
    add_seed(parser)
    add_machine(parser)


def stop_cleanly() -> None:
    """Treat `kill` as Ctrl-C, so that files being written are removed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def main(options: dict[str, Any]) -> int:
    from inkmend.restore.jobs import RestoreOptions
    from inkmend.restore.run import restore

    stop_cleanly()
    status = 0
    for files in restore(RestoreOptions.checked(options)):
        if files is None:
            status = MethodFailed.status
        else:
            restored, *others = files.values()
            print(f"Wrote {restored}, with {', '.join(path.name for path in others)}")
    return status
