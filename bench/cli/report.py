"""Rebuild a run's tables, figures and report.html, or merge several runs into one."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a folder of `run` or `score`")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: the run's own folder; for several, one under runs/"
    )


def main(options: dict[str, Any]) -> int:
    from inkmend.cli.outcome import announce
    from inkmend.reports.report import report

    return announce(report(options["runs"], options.get("out")))
