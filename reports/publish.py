"""Write a run's views into its folder or a paper's, as every run and `bench report` do."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.outputs import claimed, write_files
from inkmend.core.progress import note
from inkmend.core.wording import some
from inkmend.reports.leaderboard import leaderboards_of
from inkmend.reports.naming import Choice, select
from inkmend.reports.notes import printable
from inkmend.reports.tables import latex
from inkmend.reports.tables.table import Layout, comparisons, csv_text, tables_of
from inkmend.runs.merging import merge, store
from inkmend.runs.results import RECORD_FILE, Results


def publish(results: Results, layout: Layout = "long", overwrite: bool = False) -> None:
    """The folder is the run's own, or another, such as a paper's."""
    folder, views = results.folder, _views(results, layout)
    if (folder / RECORD_FILE).exists():
        _set_aside_unlisted(folder, views)
    if kept := [str(path) for path in write_files(folder, views, overwrite=overwrite)]:
        note(
            f"Kept, as edited or made elsewhere, and now out of date: {some(kept)}. "
            "`bench report` with --overwrite replaces such files."
        )


def _set_aside_unlisted(folder: Path, views: dict[str, bytes]) -> None:
    """Releases before 0.3.0 listed names without checksums, and a copy may lack the list: no edit shows."""
    listing = folder / ".views"
    listed = listing.read_text(encoding="utf-8") if listing.is_file() else ""
    if " " in listed:
        return
    aside = folder / time.strftime("views-until-%Y%m%d-%H%M%S")
    for path in [folder / "report.html", *folder.glob("tables/*"), *folder.glob("figures/*")]:
        name = path.relative_to(folder).as_posix()
        if path.is_file() and name in (*views, *listed.split()) and path.read_bytes() != views.get(name):
            os.renames(path, aside / name)
    if aside.exists():
        note(f"The earlier tables and figures may have been edited, so they were moved to {aside}.")
    listing.unlink(missing_ok=True)


def _views(results: Results, layout: Layout) -> dict[str, bytes]:
    # matplotlib takes a while, which bad input should not wait for.
    from inkmend.reports.figures.run_figures import drawings
    from inkmend.reports.html.page import page

    leaderboards = leaderboards_of(results)
    drawn = drawings(results, leaderboards)
    texts = {
        "report.html": page(results, leaderboards, drawn),
        "tables/comparisons.csv": csv_text(comparisons(leaderboards)),
    }
    stems = []
    for table in tables_of(results, leaderboards, layout):
        texts[f"tables/{table.stem}.csv"] = csv_text(table.frame())
        texts[f"tables/{table.stem}.md"] = table.markdown()
        for stem, intervals in ((table.stem, False), (f"{table.stem}-intervals", True)):
            texts[f"tables/{stem}.tex"] = table.latex(intervals)
            stems.append(stem)
    if stems:
        texts["tables/all.tex"] = latex.document(stems)
        texts["figures/captions.txt"] = "".join(f"{d.stem}: {printable(d.caption)}\n" for d in drawn)
    figures = {f"figures/{d.stem}.{kind}": getattr(d, kind) for d in drawn for kind in ("png", "pdf")}
    return {name: text.encode() for name, text in texts.items()} | figures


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
        publish(results, layout or "long", overwrite)
        return results
    if others and in_a_run:
        raise BadInput(f"{out} is one of the runs to merge, and would be overwritten; give a new --out")
    if others or (out and not in_a_run):
        results = merge([results, *others], out)
    with claimed(results.folder, RECORD_FILE):
        if results.locate:
            results = store(results)
        publish(results, layout or "long", overwrite)
    return results
