"""Repair a scan, or a folder of them, by hand in the browser."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_machine, add_seed
from inkmend.cli.restore import stop_cleanly


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", nargs="?", metavar="IMAGE", help="a scan, or a folder of them (default: a damaged sample)")
    add("--out", metavar="DIR", help="for saved work and exports (default: inkmend-edits, beside the scans)")
    add(
        "--method", action="append", metavar="M", help="offer this method too, as for `bench run`; repeatable"
    )
    add("--port", type=int, metavar="N", help="on 127.0.0.1 (default: 8642, or else any that is free)")
    add("--no-browser", action="store_true", help="only print the address")
    add_seed(parser)
    add_machine(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.edit.options import EditOptions
    from inkmend.edit.serve import serve

    stop_cleanly()
    serve(EditOptions.checked(options))
    return 0
