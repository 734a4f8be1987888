"""Draw a paper's comparison figure: chosen paintings by chosen methods, with magnified insets."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from inkmend.cli.options import add_offline


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a folder of `run`, `score` or `report`")
    add("--out", type=Path, required=True, metavar="FILE", help="a .pdf or .png file")
    add("--methods", metavar="[LABEL=]A,B", help="the columns, in this order (default: all)")
    add("--images", metavar="A,B", help="the rows, named as in cases.csv (default: four, a fixed sample)")
    add(
        "--zoom",
        metavar="auto|none|X:Y:SIDE[,...]",
        help="the inset, for all paintings or each (default: auto)",
    )
    add("--width", metavar="column|page|84mm", help="default: column (3.5 in), or page (7 in) from 5 methods")
    add("--mask-ratio", metavar="LOW-HIGH[,...]", help="a row for each (default: the run's highest)")
    add("--masks", metavar="KIND[,KIND]", help="a row for each (default: the run's first)")
    add("--track", metavar="T", help="default: the first that has all the methods")
    add("--overwrite", action="store_true", help="replace the file even if it was edited or made elsewhere")
    add_offline(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend import load
    from inkmend.core.networks.pretrained import offline
    from inkmend.core.outputs import require_free
    from inkmend.core.progress import note
    from inkmend.reports.notes import printable

    run, out, overwrite = options.pop("run"), options.pop("out"), options.pop("overwrite", False)
    require_free([out], run.glob("pictures/*/*.png"), overwrite=True)  # `save` decides on other files
    with offline(options.pop("offline", False)):  # a suite's pictures are made now, by its methods
        drawing = load(run).figure(**options)
        drawing.save(out, overwrite)
    print(printable(drawing.caption), flush=True)
    note(f"Figure: {out}")
    return 0
