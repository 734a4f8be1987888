"""Build a paired data set: each painting with its semantic map, sketch and style attribute."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_guidance, add_machine, add_seed
from inkmend.cli.restore import stop_cleanly


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--dataset", required=True, metavar="NAME|DIR", help="all its splits are paired")
    add("--out", required=True, metavar="DIR", help="a new or empty folder, which --dataset can then read")
    add("--size", metavar="N|native", help="side of the centre square that is kept (default: 256)")
    add("--limit", type=int, metavar="N", help="use a fixed sample of N paintings of each split")
    add("--clusters", type=int, metavar="K", help="number of styles (default: the best silhouette's)")
    add_guidance(parser)
    add_seed(parser)
    add_machine(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.pairs.build import PairOptions, build_pairs

    stop_cleanly()
    checked = PairOptions.checked(options)
    record = build_pairs(checked)
    counts = ", ".join(f"{split} {part.paintings}" for split, part in record.splits.items())
    print(f"Wrote {checked.out} (paintings: {counts}; styles: {record.clusters}, shown in clusters.png)")
    return 0
