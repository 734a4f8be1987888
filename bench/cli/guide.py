"""Write a scan's semantic map and sketch, to be edited and passed to `bench restore`."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.restore import add_scan_options, stop_cleanly


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", metavar="IMAGE", help="a scan")
    add("--mask", metavar="FILE", help="white where the paint is lost; what lies there is not read")
    add("--out", required=True, metavar="DIR", help="gets semantic.png, sketch.png and aids to editing them")
    add_scan_options(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.restore.guide import write_guides
    from inkmend.restore.jobs import ScanOptions

    stop_cleanly()
    checked = ScanOptions.checked(options)
    print(f"Wrote {', '.join(path.name for path in write_guides(checked))} in {checked.out}")
    print("Edit the first two, and pass them to `bench restore` as --semantic and --sketch.")
    return 0
