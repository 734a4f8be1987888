"""`bench report`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.outputs import claimed
from inkmend.core.progress import note
from inkmend.reports import publish
from inkmend.reports.naming import Choice
from inkmend.reports.notes import printable
from inkmend.reports.selection import select
from inkmend.reports.tables.tables import Layout
from inkmend.runs.merging import Merger, merge
from inkmend.runs.results import RECORD_FILE, Results


def report(
    folders: Sequence[Path],
    out: Path | None = None,
    methods: Choice | None = None,
    metrics: Choice | None = None,
    layout: Layout | None = None,
) -> Results:
    """Rebuild one run's views in place, or write a copy or merger of the runs to a folder of its own.

    With a choice of methods, metrics or layout, `out` gets the views alone.
    """
    runs = {folder.resolve(): Results.read(folder) for folder in folders}
    in_a_run = out is not None and out.resolve() in runs
    if methods is not None or metrics is not None or (layout and out and not in_a_run):
        return _export(list(runs.values()), out, methods, metrics, layout or "long")
    if len(runs) == 1 and (out is None or in_a_run):
        merger, (results,) = None, runs.values()
    elif in_a_run:
        raise BadInput(f"{out} is one of the runs to merge, and would be overwritten; give a new --out")
    else:
        merger = merge(list(runs.values()), out)
        results = merger.results
    with claimed(results.folder, RECORD_FILE):
        if merger:
            merger.write()
            _remark(merger)
        publish.publish(results, layout or "long")
    return results


def _export(
    runs: list[Results], out: Path | None, methods: Choice | None, metrics: Choice | None, layout: Layout
) -> Results:
    if out is None or (out / RECORD_FILE).exists():
        raise BadInput("a run's own report shows all of it; give --out another folder, such as paper")
    if out.is_file():
        raise BadInput(f"{out} is a file; --out takes a folder")
    results = runs[0]
    if len(runs) > 1:
        _remark(merger := merge(runs))
        results = merger.unwritten()
    results = replace(select(results, methods, metrics), folder=out)
    publish.export(results, layout)
    return results


def _remark(merger: Merger) -> None:
    for remark in merger.remarks:
        note(printable(remark))
