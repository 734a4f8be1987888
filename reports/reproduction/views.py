"""A reproduced table for the terminal, and as Markdown, LaTeX and CSV."""

import math
import re
import textwrap
from collections import defaultdict
from itertools import chain
from pathlib import Path

import pandas as pd

from inkmend.core.outputs import write_files
from inkmend.core.progress import note
from inkmend.core.wording import some
from inkmend.reports.leaderboard import heading
from inkmend.reports.notes import printable
from inkmend.reports.reproduction.published import PrintedValue, published
from inkmend.reports.reproduction.table import Column, ReproducedTable
from inkmend.reports.reproduction.verdicts import Decision, decisions
from inkmend.reports.tables.latex import escaped, fragment, line, table_float
from inkmend.reports.tables.table import csv_text, markdown_list, markdown_table, markdown_text
from inkmend.reports.tables.terminal import WIDTH

_NOTHING = PrintedValue("")
_GAP = "  "
_TRAINING, _DIFFERENCES = "Training", "How the set-ups differ"


def _title(column: Column) -> str:
    return f"{heading(column.metric)} {column.unit}".strip()


def _blocks(table: ReproducedTable) -> list[list[list[str]]]:
    """Columns, each under its heading: those that name a row, then for each metric ours and the paper's.

    The paper's numbers for a metric that we lack come last, under that metric's name.
    """
    printed = published(table.name)
    places = [(of.cell, variant) for of in table.cells for variant in table.rows]
    damage = ["Damage", *(printable(f"{cell.mask_kind} {cell.mask_ratio}%") for cell, _ in places)]
    labels = ["Variant", *(table.rows[variant].label for _, variant in places)]
    blocks = [[damage, labels] if len(table.cells) > 1 else [labels]]
    for metric, column in sorted(table.columns.items(), key=lambda item: bool(item[1].metric.unavailable)):
        block = []
        if not column.metric.unavailable:
            figures = (map(column.number, table.figure(*place, metric)) for place in places)
            texts = (f"{value} ±{margin}" if margin else value for value, margin in figures)
            block.append([_title(column), *texts])
        theirs = [printed.get((variant, metric), _NOTHING) for _, variant in places]
        if any(cell.text for cell in theirs):
            title = "Paper" if block else f"Paper's {_title(column)}"
            block.append([title, *(f"{cell.text}†" if cell.doubt else cell.text for cell in theirs)])
        if block:
            blocks.append(block)
    return blocks


def _sections(table: ReproducedTable, decided: list[Decision]) -> dict[str, list[str]]:
    doubts = dict.fromkeys(cell.doubt for cell in published(table.name).values() if cell.doubt)
    repeated = any(len(row.methods) > 1 for row in table.rows.values())
    trainings = defaultdict(list)
    for row in table.rows.values():
        trainings[row.training or "not trained"].append(row.label)
    subject = "fine-tuning one checkpoint" if table.fine_tuned else "these networks, budgets and paintings"
    return {
        _TRAINING: [f"{'; '.join(labels)}: {training}." for training, labels in trainings.items()],
        "Claims": [f"{each.claim}: {each.verdict.upper()}. {each.reason}" for each in decided],
        "Notes": [
            f"A verdict is about {subject}, and not about the paper's own models.",
            "± is the longer side of the 95% interval, over paintings"
            + (" and training seeds." if repeated else " alone, for these weights."),
            *(f"† Inconsistent in the paper. {doubt}" for doubt in doubts),
            *table.remarks,
        ],
        _DIFFERENCES: list(table.differences),
    }


def render(table: ReproducedTable) -> str:
    def aligned(block: list[list[str]], side: str) -> list[str]:
        columns = ([f"{text:{side}{max(map(len, column))}}" for text in column] for column in block)
        return [_GAP.join(row) for row in zip(*columns, strict=True)]

    names, *blocks = _blocks(table)
    bands: list[list[str]] = []
    for block in (aligned(each, ">") for each in blocks):
        if not bands or len(bands[-1][0] + _GAP + block[0]) > WIDTH:
            bands.append(aligned(names, "<"))
        bands[-1] = [text + _GAP + more for text, more in zip(bands[-1], block, strict=True)]

    lines = textwrap.wrap(printable(table.caption), WIDTH)
    for header, *rows in bands:
        lines += ["", header, "─" * len(header), *rows]
    sections = _sections(table, decisions(table))
    del sections[_TRAINING], sections[_DIFFERENCES]
    sections["Notes"].append(f"{table.name}.md gives each variant's training, and how the set-ups differ.")
    for title, items in sections.items():
        lines += ["", title]
        for item in items:
            lines += textwrap.wrap(printable(item), WIDTH, initial_indent="- ", subsequent_indent=_GAP)
    return "\n".join(text.rstrip() for text in lines)


def _markdown_and_latex(table: ReproducedTable, decided: list[Decision]) -> tuple[str, str]:
    """In LaTeX the lists follow the float, so that they can run over a page."""
    blocks = _blocks(table)
    grid, names = list(zip(*chain.from_iterable(blocks), strict=True)), len(blocks[0])
    numbers = len(grid[0]) - names
    header, *rows = ([markdown_text(text) for text in row] for row in grid)
    rule = [":--"] * names + ["--:"] * numbers
    markdown = [markdown_text(table.caption), markdown_table([header, rule, *rows])]
    head, *body = (line(re.sub("^-", "$-$", escaped(text)) for text in row) for row in grid)
    alignments = "l" * names + "r" * numbers
    latex = [table_float(table.caption, table.name, alignments, [head, r"\midrule", *body], [])]
    for title, items in _sections(table, decided).items():
        markdown += [f"**{title}**", markdown_list(items)]
        latex += [rf"\paragraph{{{title}}}", r"\begin{itemize}"]
        latex += [*(rf"\item {escaped(item)}" for item in items), r"\end{itemize}"]
    return "\n\n".join(markdown) + "\n", fragment(latex) + "\n"


def _figures(table: ReproducedTable) -> pd.DataFrame:
    printed, rows = published(table.name), []
    for of in table.cells:
        for variant, row in table.rows.items():
            for metric, column in table.columns.items():
                value, margin = table.figure(of.cell, variant, metric)
                theirs = printed.get((variant, metric), _NOTHING)
                rows.append(
                    {
                        "variant": row.label,
                        "track": table.track.value,
                        **of.cell.model_dump(include={"mask_kind", "mask_ratio"}),
                        "metric": metric,
                        "scale": column.scale,
                        "value": value * column.scale,
                        "ci_low": (value - margin) * column.scale,
                        "ci_high": (value + margin) * column.scale,
                        "seeds": len(row.methods),
                        "published": float(theirs.text or math.nan),
                        "inconsistent": theirs.doubt,
                        "training": row.training,
                    }
                )
    return pd.DataFrame(rows)


def write(table: ReproducedTable, folder: Path, overwrite: bool = False) -> None:
    decided = decisions(table)
    columns = ["claim", "metric", "verdict", "p_holm", "reason", "p_smaller", "seeds_needed"]
    markdown, latex = _markdown_and_latex(table, decided)
    files = {
        f"{table.name}.md": markdown,
        f"{table.name}.tex": latex,
        f"{table.name}.csv": csv_text(_figures(table)),
        f"{table.name}-claims.csv": csv_text(pd.DataFrame(map(vars, decided), columns=columns)),
    }
    encoded = {name: text.encode() for name, text in files.items()}
    if kept := write_files(folder, encoded, owner=table.name, overwrite=overwrite):
        names = some([path.name for path in kept])
        note(f"Kept {names} in {folder}, as edited or of an earlier release; --overwrite replaces them.")
