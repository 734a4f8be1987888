"""Options that several commands share."""

from argparse import ArgumentParser
from typing import Any

from inkmend.core.references import option_value


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, metavar="N", help="of everything random (default: 0)")


def add_machine(parser: ArgumentParser) -> None:
    parser.add_argument("--device", metavar="DEVICE", help="auto (default), cpu, cuda or cuda:N")
    add_offline(parser)


def add_offline(parser: ArgumentParser) -> None:
    parser.add_argument("--offline", action="store_true", help="download nothing; use what is cached")


def add_hole_colour(parser: ArgumentParser) -> None:
    parser.add_argument("--hole-colour", metavar="white|black", help="in mask files (default: white)")


def add_data(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--suite", metavar="NAME", help="a fixed task, such as paintings-200; see `bench list suites`")
    add("--mask-ratio", metavar="LOW-HIGH[,...]", help="percent of the image that is lost (default: 20-30)")
    add("--dataset", metavar="NAME|DIR", help="a folder of paintings (default: synthetic)")
    add(
        "--masks",
        metavar="KIND|DIR[,...]",
        help="kinds, folders or FILE.py:FUNCTION, of stains in the stains track (default: mixed)",
    )
    add_hole_colour(parser)
    add("--limit", type=int, metavar="N", help="use a fixed sample of N paintings")
    add("--size", metavar="N|native", help="side of the centre square that is scored (default: 256)")
    add_seed(parser)


def add_scoring(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--metrics", metavar="A,B", help="see `bench list metrics`; or FILE.py:FUNCTION")
    add_machine(parser)
    add("--save-images", action="store_true", help="keep every restoration, however many")
    add("--pictures", metavar="A,B", help="keep these paintings' restorations, besides the report's")
    add("--out", metavar="DIR", help="the run's folder (default: under runs/)")
    add(
        "--overwrite", action="store_true", help="replace rows of other weights or results, and edited tables"
    )


def add_guidance(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--sketcher", metavar="NAME[@PATH]", help="xdog (default), depth-sensitive or informative-drawings")
    add("--segmenter", metavar="PATH", help="from `bench train segmenter` (default: the shipped one)")


def add_config(parser: ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE.toml", help="options from a file; the command line wins")


def _change(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    return key, option_value(value)


def add_changes(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--set", dest="changes", type=_change, action="append", metavar="KEY=VALUE", help=meaning
    )
