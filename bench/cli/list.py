"""List the methods, kinds of mask and stain, metrics, data sets, suites and the papers' tables."""

import textwrap
from argparse import ArgumentParser
from typing import Any

from inkmend.core.errors import unknown_name

_WIDTH = 100


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "what", nargs="?", default=None, metavar="|".join(_LISTS), help="default: all of them"
    )


def _methods() -> dict[str, str]:
    from inkmend.methods.registry import entries

    lines = {}
    for entry in entries():
        tracks = "" if entry.plugin else f" [{', '.join(entry.tracks)}]"
        needs = "" if entry.ready else f"; needs {' and '.join(entry.needs)}"
        lines[entry.name] = entry.description + tracks + needs
    return lines


def _masks() -> dict[str, str]:
    from inkmend.masks.kinds import KINDS

    return {name: kind.description for name, kind in KINDS.items()}


def _stains() -> dict[str, str]:
    from inkmend.masks.kinds import STAIN_KINDS

    return STAIN_KINDS


def _metrics() -> dict[str, str]:
    from inkmend.metrics.catalog import DEFAULT_METRICS, METRICS

    return {
        name: f"{info.definition}; {'higher' if info.higher_is_better else 'lower'} is better"
        + (" [default]" if name in DEFAULT_METRICS else "")
        for name, info in METRICS.items()
    }


def _datasets() -> dict[str, str]:
    from inkmend.datasets.catalog import DATASETS

    return DATASETS


def _tables() -> dict[str, str]:
    from inkmend.reproduce.catalog import TABLES

    return {name: f"{table.title} [{table.paper.track}]" for name, table in TABLES.items()}


def _suites() -> dict[str, str]:
    from inkmend.suite.catalog import SUITES

    return {name: suite.description for name, suite in SUITES.items()}


_LISTS = {
    "methods": _methods,
    "masks": _masks,
    "stains": _stains,
    "metrics": _metrics,
    "datasets": _datasets,
    "suites": _suites,
    "tables": _tables,
}


def main(options: dict[str, Any]) -> int:
    what = options["what"]
    if what and what not in _LISTS:
        raise unknown_name("list", what, _LISTS)
    for title in [what] if what else _LISTS:
        if not what:
            print(f"{title}:")
        lines = _LISTS[title]()
        for name, text in lines.items():
            label = f"{'' if what else '  '}{name:<{max(map(len, lines))}}  "
            print(textwrap.fill(text, _WIDTH, initial_indent=label, subsequent_indent=" " * len(label)))
    return 0
