"""A run's tables for the terminal, with only those notes that change how they are read."""

import textwrap
from collections.abc import Iterator

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console
from rich.text import Text

from inkmend.reports import notes
from inkmend.reports.leaderboard import (
    Leaderboard,
    Mark,
    TableEntry,
    even_parts,
    heading,
    leaderboards_of,
    shown_metrics,
)
from inkmend.runs.record import MetricRecord, RunRecord
from inkmend.runs.results import Results

WIDTH = 100
_NAME_WIDTH = 28
_GAP = "  "
SIGNS = {Mark.BEST: "*", Mark.NOT_SEPARATED: "~"}


def render(results: Results) -> str:
    record, leaderboards = results.record, leaderboards_of(results)
    lines = _wrapped(f"Data: {notes.data(results)}")
    for leaderboard in leaderboards:
        track = leaderboard.track
        lines += ["", *_wrapped(f"Damage: {leaderboard.damage}. Track: {track} ({track.meaning}).")]
        lines += _table(record, leaderboard)
    lines.append("")
    for note in (
        *_legend(leaderboards),
        *notes.models_in_brief(leaderboards),
        *notes.caveats(record, leaderboards, shown_metrics(record, leaderboards)),
        *notes.timing_in_brief(leaderboards),
        *notes.gaps(record, leaderboards),
    ):
        lines += _wrapped(note)
    return "\n".join(line.rstrip() for line in lines).rstrip()


def _legend(leaderboards: list[Leaderboard]) -> Iterator[str]:
    entries = [
        entry for leaderboard in leaderboards for row in leaderboard.rows.values() for entry in row.values()
    ]
    if any(entry.mark for entry in entries):
        yield f"* best; ~ {notes.not_separated(leaderboards[0].images)}."
    if any(entry.interval for entry in entries):
        yield "± is the longer side of the 95% interval."


def _table(record: RunRecord, leaderboard: Leaderboard) -> list[str]:
    names = [chop_cells(notes.printable(method.name), _NAME_WIDTH) or [""] for method in leaderboard.rows]
    name_width = max(cell_len(part) for name in [["Method"], *names] for part in name)
    columns = [
        _column(info, [row[metric] for row in leaderboard.rows.values()])
        for metric, info in shown_metrics(record, [leaderboard]).items()
    ]
    lines = []
    for band in _bands(columns, WIDTH - name_width):
        header, *rows = ("".join(cells) for cells in zip(*band, strict=True))
        lines += ["", set_cell_size("Method", name_width) + header, "─" * (name_width + cell_len(header))]
        for (first, *more), row in zip(names, rows, strict=True):
            lines += [set_cell_size(first, name_width) + row, *more]
    return lines


def _column(info: MetricRecord, entries: list[TableEntry]) -> list[str]:
    """The heading and the cells, all of one width, with the decimal points in line."""
    values = [entry.text for entry in entries]
    signs = [SIGNS.get(entry.mark, "") + entry.dagger for entry in entries]
    margins = [_margin(entry, info) for entry in entries]
    value_width, margin_width = max(map(len, values)), max(map(len, margins))
    cells = [notes.printable(heading(info))] + [
        f"{value:>{value_width}}{margin:<{margin_width}} {sign:1}"
        for value, sign, margin in zip(values, signs, margins, strict=True)
    ]
    width = max(map(cell_len, cells))
    return [_GAP + set_cell_size(cell, width) for cell in cells]


def _margin(entry: TableEntry, info: MetricRecord) -> str:
    """Both sides, where the longer one would reach out of the metric's range on the other."""
    below, above = entry.value - entry.low, entry.high - entry.value
    margin, (least, most) = max(below, above), info.bounds
    if (least is not None and entry.value - margin < least) or (
        most is not None and entry.value + margin > most
    ):
        return f" -{entry.number(below)} +{entry.number(above)}"
    return f" ±{entry.number(margin)}" if entry.interval else ""


def _bands(columns: list[list[str]], room: int) -> list[list[list[str]]]:
    """The fewest runs of columns that fit, of even length."""
    for most in range(len(columns), 1, -1):
        bands = even_parts(columns, most)
        if all(sum(cell_len(column[0]) for column in band) <= room for band in bands):
            return bands
    return [[column] for column in columns]


def _wrapped(text: str) -> list[str]:
    if "://" in text:  # an address stays whole, so that it can be copied
        return textwrap.wrap(
            notes.printable(text),
            WIDTH,
            subsequent_indent=_GAP,
            break_long_words=False,
            break_on_hyphens=False,
        )
    first, *rest = Text(notes.printable(text)).wrap(Console(), WIDTH - len(_GAP))
    return [first.plain, *(_GAP + line.plain for line in rest)]
