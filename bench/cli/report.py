"""Rebuild a run's tables, figures and report.html, make a paper's from a part of it, or merge runs."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="RUN", help="a folder of `run` or `score`")
    add("--methods", metavar="[LABEL=]A,B", help="show only these, in this order; needs --out")
    add("--metrics", metavar="[LABEL=]A,B", help="likewise")
    add("--layout", choices=("long", "wide"), help="ratios one under another (default), or side by side")
    add("--out", type=Path, metavar="DIR", help="default: the run's own folder; for several, one under runs/")
    add("--overwrite", action="store_true", help="also replace tables and figures that were edited")


def main(options: dict[str, Any]) -> int:
    from inkmend.cli.outcome import announce
    from inkmend.reports.publish import report

    return announce(report(**options))
