"""Damage paintings, restore them with each method, and score the results."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_config, add_data, add_guidance, add_scoring
from inkmend.core.errors import BadInput


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--methods",
        metavar="A,B",
        help="all, or [LABEL=]NAME[@WEIGHTS][+KEY=VALUE]; NAME is in `bench list methods`, or FILE.py:NAME",
    )
    add_data(parser)
    add("--real-damage", action="store_true", help="the paintings are damaged scans, each with its mask")
    add(
        "--sound-paintings",
        metavar="NAME|DIR",
        help="with --real-damage, the set to which distances are measured",
    )
    add("--track", metavar="T[,T]", help="inpaint (default), guided or synthesis; or stains, alone")
    add("--batch-size", type=int, metavar="N", help="images a call; latency is a call's over N (default: 1)")
    add("--workers", type=int, metavar="N", help="share the work out over N processes, one a GPU")
    add("--scheduler", metavar="ADDRESS", help="share it out over a running dask cluster")
    add_guidance(parser)
    add_scoring(parser)
    add_config(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.cli.config import with_config
    from inkmend.engine.options import RunOptions

    options = with_config(options, RunOptions)
    if "methods" not in options:
        raise BadInput("no method is named; try --methods ssgr,tcsmaf")
    checked = RunOptions.checked(options)

    from inkmend.cli.outcome import announce
    from inkmend.engine.run import run

    return announce(run(checked))
