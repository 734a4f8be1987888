"""Reproduce tables of the SSGR and TCSMAF papers, and test their claims."""

from argparse import ArgumentParser
from typing import Any

from inkmend.cli.options import add_changes, add_hole_colour, add_machine, add_seed
from inkmend.core.errors import BadInput, MethodFailed


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", metavar="TABLE[,TABLE]", help="see `bench list tables`")
    add("--dataset", metavar="NAME|DIR", help="trained on train/, scored on test/ (default: synthetic)")
    add("--minutes", type=float, metavar="M", help="budget of each training; all get the same steps")
    add("--steps", type=int, metavar="N", help="of each training (default: the preset's)")
    add("--seeds", type=int, metavar="N", help="trainings of each variant (default: 5)")
    add("--preset", metavar="NAME", help="compact (default), or paper for the full recipe")
    add("--init", metavar="NAME|PATH", help="fine-tune these weights, in the variants that fit them")
    add("--retrain", action="store_true", help="in a comparison of methods, do not use the shipped weights")
    add("--synthetic", type=int, metavar="N", help="add N built-in paintings to a folder's training split")
    add_changes(parser, "change a setting of every preset")
    add("--masks", metavar="KIND[,KIND]|DIR", help="the damage in TCSMAF's tables (default: mixed)")
    add_hole_colour(parser)
    add("--metrics", metavar="A,B", help="compute these in place of the table's")
    add("--limit", type=int, metavar="N", help="score a fixed sample of N paintings")
    add("--size", metavar="N|native", help="side of the centre square that is scored (default: 256)")
    add("--batch-size", type=int, metavar="N", help="images a network restores at once (default: 1)")
    add("--workers", type=int, metavar="N", help="processes that share the trainings, and then the scoring")
    add("--rebuild", action="store_true", help="write the tables again from the scores in --out")
    add("--estimate", action="store_true", help="say how long the trainings would take, and stop")
    add("--overwrite", action="store_true", help="replace a table of other options, and edited files")
    add("--out", metavar="DIR", help="resumes, and can hold several tables (default: runs/reproduce)")
    add_seed(parser)
    add_machine(parser)


def main(options: dict[str, Any]) -> int:
    from inkmend.core.progress import note
    from inkmend.reproduce.catalog import find_tables
    from inkmend.reproduce.options import ReproduceOptions

    rebuilding = options.pop("rebuild", False)
    if rebuilding and options.keys() - {"table", "out", "overwrite"}:
        raise BadInput("--rebuild takes a table as it was scored; give it only --out or --overwrite")
    if "changes" in options:
        options["changes"] = dict(options["changes"])
    checked = ReproduceOptions.checked(options)
    experiments = find_tables(checked.table)

    from inkmend.reports.reproduction.views import render
    from inkmend.reproduce.tables import rebuild

    if rebuilding:
        tables = [rebuild(experiment.name, checked.out, checked.overwrite) for experiment in experiments]
    else:
        from inkmend.reproduce.run import reproduce

        tables = reproduce(experiments, checked)
    for table in tables:
        print(render(table), end="\n" if table is tables[-1] else "\n\n", flush=True)
        note(f"Files: {checked.out / table.name}.md, .tex and .csv. Run: {table.results.folder}")
    return 0 if all(table.complete for table in tables) else MethodFailed.status
