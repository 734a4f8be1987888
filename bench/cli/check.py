"""Fail if a run is worse than a baseline file, or write that file."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from inkmend.core.errors import BadInput

_RUN_FILES = ("run.json", "report.html", "*.csv", "*.sqlite", ".*", "tables/*", "figures/*", "pictures/*/*")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a run's folder")
    add("--baseline", type=Path, required=True, metavar="FILE", help="a TOML file, as --update writes it")
    add("--update", action="store_true", help="make this run the baseline; edited tolerances are kept")
    add("--latency", action="store_true", help="check latency too (like hardware only), or record it")
    add("--junit", type=Path, metavar="FILE", help="also write the result as JUnit XML")
    add("--markdown", type=Path, metavar="FILE", help="also write the result as Markdown")


def main(options: dict[str, Any]) -> int:
    baseline, latency = options["baseline"], "latency" in options
    outputs = {form: options[form] for form in ("junit", "markdown") if form in options}
    if outputs and "update" in options:
        raise BadInput("--update compares nothing, so it takes neither --junit nor --markdown")
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise BadInput("--junit and --markdown each need a file of their own")
    inputs = [baseline, *(path for pattern in _RUN_FILES for path in options["run"].glob(pattern))]
    for form, path in outputs.items():
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise BadInput(f"{path} is the baseline or a file of the run; give --{form} another file")

    from inkmend.gate import update, verdict, views
    from inkmend.reports.notes import printable
    from inkmend.runs.results import Results

    results = Results.read(options["run"])
    if "update" in options:
        print(*map(printable, update.update(results, baseline, latency)), sep="\n")
        return 0
    found = verdict.check_run(results, baseline, latency)
    print(views.text(found), flush=True)
    for form, path in outputs.items():
        # Written in place, not replaced: a CI runner may own the file, as GitHub does its step summary.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(views.junit(found) if form == "junit" else views.markdown(found), encoding="utf-8")
    return found.status
