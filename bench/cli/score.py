"""Score folders of restorations that were made elsewhere."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_config, add_hole_colour, add_scoring
from inkmend.core.errors import BadInput


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("restored", nargs="*", metavar="RESTORED_DIR", help="one a method; files are matched by name")
    add("--reference", metavar="DIR", help="the originals")
    add("--suite", metavar="NAME", help="in place of --reference, for results of `bench export --suite`")
    add("--masks", metavar="DIR", help="a mask for each original; only the hole is then taken from a result")
    add_hole_colour(parser)
    add(
        "--track",
        metavar="T",
        help="what the methods were given: inpaint (default), guided, synthesis or stains",
    )
    add("--force", action="store_true", help="score results that the checks refuse, with a remark")
    add_scoring(parser)
    add_config(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.cli.config import with_config
    from inkmend.engine.options import ScoreOptions

    options = with_config(options, ScoreOptions)
    if not options.get("restored"):
        raise BadInput(
            "name the results and their originals, as in: bench score results --reference paintings"
        )
    checked = ScoreOptions.checked(options)

    from inkmend.cli.outcome import announce
    from inkmend.engine.external.score import score

    return announce(score(checked))
