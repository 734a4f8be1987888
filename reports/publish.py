"""Write a run's views into its folder."""

from inkmend.core.files import atomic, write_text
from inkmend.reports import latex, tables
from inkmend.reports.figures import drawings
from inkmend.reports.notes import printable
from inkmend.reports.page import page
from inkmend.reports.results import Results
from inkmend.reports.spreadsheet import write_csv
from inkmend.reports.standings import standings_of

REPORT_FILE = "report.html"
_LEDGER = ".views"  # what was written last time: files that the user put beside them are not ours to remove


def publish(results: Results) -> None:
    folder, standings = results.folder, standings_of(results)
    drawn = drawings(results, standings)
    texts = {REPORT_FILE: page(results, standings, drawn)}
    frames = {"tables/comparisons.csv": tables.comparisons(standings)}
    stems = []
    for table in tables.tables_of(results, standings):
        frames[f"tables/{table.stem}.csv"] = tables.frame(table)
        texts[f"tables/{table.stem}.md"] = tables.markdown(table)
        for stem, intervals in ((table.stem, False), (f"{table.stem}-intervals", True)):
            texts[f"tables/{stem}.tex"] = latex.fragment(table, intervals)
            stems.append(stem)
    if stems:
        texts["tables/all.tex"] = latex.document(stems)
        texts["figures/captions.txt"] = "".join(f"{d.stem}: {printable(d.caption)}\n" for d in drawn)
    blobs = {f"figures/{d.stem}.{kind}": getattr(d, kind) for d in drawn for kind in ("png", "pdf")}

    ledger, names = folder / _LEDGER, {*texts, *frames, *blobs}
    stale = set(ledger.read_text(encoding="utf-8").split()) - names if ledger.is_file() else set()
    for path in (*folder.glob("tables/*"), *folder.glob("figures/*")):
        if path.relative_to(folder).as_posix() in stale:
            path.unlink()
    write_text(ledger, "\n".join(sorted(names)) + "\n")
    for name, text in texts.items():
        write_text(folder / name, text)
    for name, frame in frames.items():
        write_csv(folder / name, frame, "utf-8-sig")  # without the mark, Excel misreads Chinese and arrows
    for name, blob in blobs.items():
        with atomic(folder / name) as partial:
            partial.write_bytes(blob)
