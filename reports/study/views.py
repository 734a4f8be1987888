"""A study's results as text, as Markdown, as a plot and in files."""

import math
from pathlib import Path

from matplotlib.figure import Figure
from rich.cells import cell_len, set_cell_size

from inkmend.core.errors import BadInput
from inkmend.core.outputs import require_own_folder, write_files
from inkmend.core.wording import some
from inkmend.reports.figures.drawing import PAGE_INCHES, FigureLayout, Fonts, drawn
from inkmend.reports.figures.plots import COLOURS
from inkmend.reports.notes import TEST, not_separated, printable
from inkmend.reports.study.answers import OVERALL, TABLES, TOP_RATING
from inkmend.reports.study.scoring import StudyResults
from inkmend.reports.tables.table import csv_text, markdown_list, markdown_table, markdown_text
from inkmend.reports.tables.terminal import SIGNS

_PLOT_COLUMNS = 3


def write(results: StudyResults, folder: Path) -> None:
    """Replaces only this study's earlier results, and only as they were written."""
    if (folder / ".results").is_file():  # the list of checksums, as releases up to 0.4.1 named it
        (folder / ".results").replace(folder / ".views")
    require_own_folder(folder, ".views")
    fonts = Fonts([*results.key.methods, *results.scores["criterion"].unique()])
    with fonts.styled():
        drawing = drawn("scores", fonts.explanation, FigureLayout(_figure(results, fonts)))
    texts = {f"{name}.csv": csv_text(getattr(results, name)) for name in TABLES}
    texts["scores.md"] = _markdown(results, drawing.caption)
    files = {name: text.encode() for name, text in texts.items()}
    files |= {"scores.png": drawing.png, "scores.pdf": drawing.pdf}
    if kept := write_files(folder, files, owner=results.key.study):
        raise BadInput(
            f"not replaced in {folder}, as edited or made elsewhere: {some([path.name for path in kept])}; "
            "move what is named away, or give a new --out"
        )


def text(results: StudyResults) -> str:
    """A block for each criterion, so that the width does not grow with their number."""
    (_, *criteria), *rows = ([printable(cell) for cell in row] for row in _table(results))
    width = max(cell_len(row[0]) for row in rows)
    lines = [printable(_caption(results))]
    for column, criterion in enumerate(criteria, 1):
        lines += ["", criterion]
        lines += [f"  {set_cell_size(row[0], width)}  {row[column]}" for row in rows if row[column]]
    return "\n".join([*lines, "", *map(printable, _notes(results))])


def _markdown(results: StudyResults, stand_ins: str) -> str:
    header, *rows = ([markdown_text(cell) for cell in row] for row in _table(results))
    table = markdown_table([header, [":--"] * len(header), *rows])
    below = _notes(results)
    if stand_ins:
        below.append(f"In the plot,{stand_ins}")
    return f"{markdown_text(_caption(results))}\n\n{table}\n\n{markdown_list(below)}\n"


def _table(results: StudyResults) -> list[list[str]]:
    criteria = list(results.scores["criterion"].unique())
    rows = {method: [method] for method in results.key.methods}
    for row in results.scores.itertuples():
        text = _with_interval(row.score, row.ci_low, row.ci_high)
        rows[row.method].append(f"{text} {SIGNS.get(row.mark, '')}".strip())
    agreed = dict.fromkeys(criteria, "")
    for row in results.agreement.itertuples():
        agreed[row.criterion] = _with_interval(row.alpha, row.ci_low, row.ci_high)
    return [["Method", *criteria], *rows.values(), ["(agreement)", *agreed.values()]]


def _with_interval(value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:.2f}" if math.isnan(low) else f"{value:.2f} [{low:.2f}, {high:.2f}]"


def _caption(results: StudyResults) -> str:
    key, raters = results.key, len(results.panel.raters)
    beside = "with the original" if key.original_shown else "without the original"
    if key.real_damage:
        beside = "with the damaged scan"
    return (
        f"Mean ratings from 0 to {TOP_RATING}. Raters: {raters}. Images: {len(key.cases)}, "
        f"{beside} in view. Track: {key.track}. "
        f"Drawn from: {key.data}."
    )


def _notes(results: StudyResults) -> list[str]:
    scores, notes = results.scores, []
    if (scores["mark"] != "").any():
        notes.append(f"Marks: * best; ~ {not_separated(len(results.key.cases))} ({TEST}).")
    if scores["ci_low"].notna().any():
        notes.append("Brackets hold 95% intervals, with both raters and paintings taken as samples.")
    if scores["ci_low"].isna().any():
        notes.append("An interval needs two raters, two paintings, and ratings that are not all equal.")
    if len(results.key.criteria) > 1:
        notes.append(f"{OVERALL} is the mean of the criteria.")
    notes.append("Agreement is Krippendorff's ordinal alpha: 1 is perfect, 0 is chance.")
    return notes + results.panel.left_out


def _figure(results: StudyResults, fonts: Fonts) -> Figure:
    """A panel for each criterion, with each method's score and interval."""
    key, criteria = results.key, results.scores.groupby("criterion", sort=False)
    rows = math.ceil(criteria.ngroups / _PLOT_COLUMNS)
    columns = math.ceil(criteria.ngroups / rows)
    labels, places = [fonts.label(method) for method in key.methods], range(len(key.methods))
    line_inches = 0.14 + 0.13 * max(label.count("\n") + 1 for label in labels)
    figure = Figure((PAGE_INCHES, 0.3 + rows * (0.6 + line_inches * len(labels))), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    colours = [COLOURS[place % len(COLOURS)] for place in places]
    for axes, (criterion, own) in zip(panels, criteria, strict=False):
        axes.hlines(places, own["ci_low"], own["ci_high"], colors=colours, linewidth=1.3)
        axes.scatter(own["score"], places, c=colours, s=22, zorder=3, clip_on=False)
        axes.set_title(fonts.label(criterion, 30), fontsize=9)
        axes.set(xlim=(0, TOP_RATING), xticks=range(TOP_RATING + 1), ylim=(len(labels) - 0.5, -0.5))
        axes.set_yticks(places, labels)
    for axes in panels[criteria.ngroups :]:
        axes.remove()
    facts = f"raters: {len(results.panel.raters)}, images: {len(key.cases)}, {key.track} track"
    figure.supxlabel(f"Mean rating and 95% interval ({facts})", fontsize=8)
    return figure
