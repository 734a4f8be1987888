"""Make a blind rating page from a run, and turn the raters' answers into scores."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from inkmend.cli.commands import COMMANDS, add_command


def add_arguments(parser: ArgumentParser) -> None:
    steps = parser.add_subparsers(title="steps", metavar="STEP", dest="step", required=True)

    purpose = "Write send/study.html for the raters, and key.json for you."
    add = add_command(steps, "make", purpose, COMMANDS["Write a paper"]["study"], help=purpose).add_argument
    add("run", metavar="RUN", help="a run's folder")
    add(
        "--criteria", required=True, metavar="A,B", help="what is rated from 0 to 5, such as Structure,Colour"
    )
    add("--out", required=True, metavar="DIR", help="a new folder for the study")
    add("--methods", metavar="A,B", help="as the run names them (default: all)")
    add("--track", metavar="T", help="needed where the run has several")
    add("--images", type=int, metavar="N", help="each is shown once for each method (default: 12)")
    add("--show-original", action="store_true", help="show the undamaged painting too")
    add("--instructions", metavar="TEXT", help="your own words to the raters")
    add("--language", metavar="en|zh", help="of the page's own words (default: en)")

    purpose = "Write scores with intervals, the raters' agreement and a plot."
    add = add_command(steps, "score", purpose, "bench study score study answers", help=purpose).add_argument
    add("study", type=Path, metavar="STUDY", help="the folder with key.json")
    add("answers", type=Path, nargs="+", metavar="ANSWERS", help="the raters' files, or folders of them")
    add("--out", type=Path, metavar="DIR", help="(default: STUDY/results)")


def main(options: dict[str, Any]) -> int:
    return _make(options) if options.pop("step") == "make" else _score(options)


def _make(options: dict[str, Any]) -> int:
    from inkmend.reports.study.answers import KEY_FILE, PAGE_FILE
    from inkmend.reports.study.design import StudyOptions, make

    checked = StudyOptions.checked(options)
    key, page = make(checked), checked.out / PAGE_FILE
    print(f"Send {page} to the raters ({len(key.items)} pictures, {page.stat().st_size / 1e6:.1f} MB).")
    print(f"Keep {checked.out / KEY_FILE} to yourself: it names the methods, and scoring needs it.")
    return 0


def _score(options: dict[str, Any]) -> int:
    from inkmend.core.progress import note
    from inkmend.core.wording import counted, some
    from inkmend.reports.study.answers import read_key, read_panel

    key, out = read_key(options["study"]), options.get("out", options["study"] / "results")
    panel = read_panel(key, options["answers"])
    raters, left_out = counted(len(panel.raters), "rater"), counted(len(panel.left_out), "file")
    note(f"Read the latest finished answers of {raters} ({some(panel.raters)}), and left out {left_out}.")

    from inkmend.reports.study import scoring, views

    results = scoring.score(key, panel)
    views.write(results, out)
    print(views.text(results), flush=True)
    note(f"Tables and plot: {out}")
    return 0
