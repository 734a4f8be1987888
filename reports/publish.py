"""Write a run's views into its folder."""

import hashlib
from pathlib import Path

from inkmend.core.hashing import sha256_of
from inkmend.core.outputs import write_text
from inkmend.reports.leaderboard import leaderboards_of
from inkmend.reports.notes import printable
from inkmend.reports.own_files import replace_files
from inkmend.reports.tables import latex, tables
from inkmend.runs.results import COLUMNS, RECORD_FILE, Results

REPORT_FILE = "report.html"
_CHECKSUMS = ".views"
_STATE_FILE = ".views.sha256"


def keep_current(results: Results, installation: str) -> None:
    """Publish, unless the views and all that they were made from are, byte for byte, as they were left.

    `results` are those in their folder, and `installation` is a hash of the code that draws.
    """
    stored = results.folder / _STATE_FILE
    if not stored.is_file() or stored.read_bytes() != _state(results.folder, installation).encode():
        publish(results)
        write_text(stored, _state(results.folder, installation))


def _state(folder: Path, installation: str) -> str:
    paths = [folder / name for name in (RECORD_FILE, REPORT_FILE, _CHECKSUMS, *(f"{t}.csv" for t in COLUMNS))]
    paths += sorted(
        path for views in ("tables/*", "figures/*", "pictures/*/*") for path in folder.glob(views)
    )
    state = hashlib.sha256(installation.encode())
    for path in filter(Path.is_file, paths):
        state.update(f"{path.relative_to(folder).as_posix()!r}{sha256_of(path)}".encode())
    return state.hexdigest()


def publish(results: Results, layout: tables.Layout = "long") -> None:
    """In the run's own folder the views are ours to replace, even if they were edited."""
    replace_files(results.folder / _CHECKSUMS, _views(results, layout), force=True)


def export(results: Results, layout: tables.Layout) -> None:
    """Into a folder that is no run, such as a paper's."""
    replace_files(results.folder / _CHECKSUMS, _views(results, layout))


def _views(results: Results, layout: tables.Layout) -> dict[str, bytes]:
    # matplotlib takes a while, which neither bad input nor a repeat should wait for.
    from inkmend.reports.figures.figures import drawings
    from inkmend.reports.html.page import page

    leaderboards = leaderboards_of(results)
    drawn = drawings(results, leaderboards)
    texts = {
        REPORT_FILE: page(results, leaderboards, drawn),
        "tables/comparisons.csv": tables.csv_text(tables.comparisons(leaderboards)),
    }
    stems = []
    for table in tables.tables_of(results, leaderboards, layout):
        texts[f"tables/{table.stem}.csv"] = tables.csv_text(table.frame())
        texts[f"tables/{table.stem}.md"] = table.markdown()
        for stem, intervals in ((table.stem, False), (f"{table.stem}-intervals", True)):
            texts[f"tables/{stem}.tex"] = table.latex(intervals)
            stems.append(stem)
    if stems:
        texts["tables/all.tex"] = latex.document(stems)
        texts["figures/captions.txt"] = "".join(f"{d.stem}: {printable(d.caption)}\n" for d in drawn)
    figures = {f"figures/{d.stem}.{kind}": getattr(d, kind) for d in drawn for kind in ("png", "pdf")}
    return {name: text.encode() for name, text in texts.items()} | figures
