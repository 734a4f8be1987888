"""`bench report`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.outputs import claimed
from inkmend.reports import publish
from inkmend.reports.naming import Choice
from inkmend.reports.selection import select
from inkmend.reports.tables.table import Layout
from inkmend.runs.merging import merge, store
from inkmend.runs.results import RECORD_FILE, Results


def report(
    folders: Sequence[Path],
    out: Path | None = None,
    methods: Choice | None = None,
    metrics: Choice | None = None,
    layout: Layout | None = None,
    overwrite: bool = False,
) -> Results:
    """Rebuild one run's views in place, or write a copy or merger of the runs to a folder of its own.

    With a choice of methods, metrics or layout, `out` gets the views alone.
    """
    runs = {folder.resolve(): Results.read(folder) for folder in folders}
    results, *others = runs.values()
    in_a_run = out is not None and out.resolve() in runs
    if methods is not None or metrics is not None or (layout and out and not in_a_run):
        if out is None or (out / RECORD_FILE).exists():
            raise BadInput("a run's own report shows all of it; give --out another folder, such as paper")
        if out.is_file():
            raise BadInput(f"{out} is a file; --out takes a folder")
        if others:
            results = merge([results, *others])
        results = replace(select(results, methods, metrics), folder=out)
        publish.publish(results, layout or "long", overwrite)
        return results
    if others and in_a_run:
        raise BadInput(f"{out} is one of the runs to merge, and would be overwritten; give a new --out")
    if others or (out and not in_a_run):
        results = merge([results, *others], out)
    with claimed(results.folder, RECORD_FILE):
        if results.locate:
            results = store(results)
        publish.publish(results, layout or "long", overwrite)
    return results
