"""A study's outcome as text, as Markdown and in files."""

import math
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from inkmend.core.errors import BadInput
from inkmend.core.outputs import require_own_folder, write_files
from inkmend.core.wording import some
from inkmend.reports.notes import TEST, not_separated, printable
from inkmend.reports.study.key import OVERALL, TABLES, TOP_RATING
from inkmend.reports.study.plot import plot
from inkmend.reports.study.scoring import Outcome
from inkmend.reports.tables.tables import csv_text, markdown_table, markdown_text
from inkmend.reports.tables.terminal import SIGNS


def write(outcome: Outcome, folder: Path) -> None:
    """Replaces only this study's earlier results, and only as they were written."""
    if (folder / ".results").is_file():  # the list of checksums, as releases up to 0.4.1 named it
        (folder / ".results").replace(folder / ".views")
    require_own_folder(folder, ".views")
    drawing = plot(outcome)
    texts = {f"{name}.csv": csv_text(getattr(outcome, name)) for name in TABLES}
    texts["scores.md"] = _markdown(outcome, drawing.caption)
    files = {name: text.encode() for name, text in texts.items()}
    files |= {"scores.png": drawing.png, "scores.pdf": drawing.pdf}
    if kept := write_files(folder, files, owner=outcome.key.study):
        raise BadInput(
            f"not replaced in {folder}, as edited or made elsewhere: {some([path.name for path in kept])}; "
            "move what is named away, or give a new --out"
        )


def text(outcome: Outcome) -> str:
    """A block for each criterion, so that the width does not grow with their number."""
    (_, *criteria), *rows = ([printable(cell) for cell in row] for row in _table(outcome))
    width = max(cell_len(row[0]) for row in rows)
    lines = [printable(_caption(outcome))]
    for column, criterion in enumerate(criteria, 1):
        lines += ["", criterion]
        lines += [f"  {set_cell_size(row[0], width)}  {row[column]}" for row in rows if row[column]]
    return "\n".join([*lines, "", *map(printable, _notes(outcome))])


def _markdown(outcome: Outcome, stand_ins: str) -> str:
    header, *rows = ([markdown_text(cell) for cell in row] for row in _table(outcome))
    table = markdown_table([header, [":--"] * len(header), *rows])
    below = [*_notes(outcome), *[f"In the plot,{stand_ins}"] * bool(stand_ins)]
    return f"{markdown_text(_caption(outcome))}\n\n{table}\n\n" + "".join(
        f"- {markdown_text(note)}\n" for note in below
    )


def _table(outcome: Outcome) -> list[list[str]]:
    criteria = list(outcome.scores["criterion"].unique())
    cells = {}
    for row in outcome.scores.itertuples():
        entry = _entry(row.score, row.ci_low, row.ci_high)
        cells[row.method, row.criterion] = f"{entry} {SIGNS.get(row.mark, '')}".strip()
    agreed = {
        row.criterion: _entry(row.alpha, row.ci_low, row.ci_high) for row in outcome.agreement.itertuples()
    }
    return [
        ["Method", *criteria],
        *([method, *(cells[method, name] for name in criteria)] for method in outcome.key.methods),
        ["(agreement)", *(agreed.get(name, "") for name in criteria)],
    ]


def _entry(value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:.2f}" + f" [{low:.2f}, {high:.2f}]" * (not math.isnan(low))


def _caption(outcome: Outcome) -> str:
    key, raters = outcome.key, len(outcome.panel.raters)
    return (
        f"Mean ratings from 0 to {TOP_RATING}. Raters: {raters}. Images: {len(key.cases)}, "
        f"{'with' if key.original_shown else 'without'} the original in view. Track: {key.track}. "
        f"Drawn from: {key.data}."
    )


def _notes(outcome: Outcome) -> list[str]:
    scores, notes = outcome.scores, []
    if (scores["mark"] != "").any():
        notes.append(f"Marks: * best; ~ {not_separated(len(outcome.key.cases))} ({TEST}).")
    if scores["ci_low"].notna().any():
        notes.append("Brackets hold 95% intervals, with both raters and paintings taken as samples.")
    if scores["ci_low"].isna().any():
        notes.append("An interval needs two raters, two paintings, and ratings that are not all equal.")
    if len(outcome.key.criteria) > 1:
        notes.append(f"{OVERALL} is the mean of the criteria.")
    notes.append("Agreement is Krippendorff's ordinal alpha: 1 is perfect, 0 is chance.")
    return notes + outcome.panel.left_out
