"""The tables of a run, by mask ratio and by damage kind, and their Markdown, CSV and notebook forms."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from itertools import groupby
from typing import Literal, get_args

import pandas as pd

from inkmend.core.errors import unknown_name
from inkmend.reports import notes
from inkmend.reports.leaderboard import (
    NO_ENTRY,
    Leaderboard,
    Mark,
    Pair,
    TableEntry,
    even_parts,
    heading,
    percent,
    ratio_order,
    shown_metrics,
)
from inkmend.reports.tables import latex
from inkmend.reports.templating import template
from inkmend.runs.record import MethodRecord, MetricRecord, RunRecord, file_stem
from inkmend.runs.results import Results
from inkmend.runs.spreadsheet import guarded
from inkmend.runs.statistics import LATENCY

BY_RATIO = "Mask ratio"
_METRICS, _COLUMNS, _LINES = 6, 12, 30  # of one LaTeX float, which must fit a page with its notes

Layout = Literal["long", "wide"]
# Each starts with its section's label, which is empty in a wide table's rows and a long one's columns.
RowKey = tuple[str, MethodRecord]
ColumnKey = tuple[str, str]


@dataclass(frozen=True)
class Table:
    stem: str
    caption: str
    axis: str = field(repr=False)  # what the sections are
    sections: dict[str, Leaderboard] = field(repr=False)
    record: RunRecord = field(repr=False)
    wide: bool = False  # sections side by side

    @property
    def leaderboards(self) -> list[Leaderboard]:
        return list(self.sections.values())

    @cached_property
    def metrics(self) -> dict[str, MetricRecord]:
        return shown_metrics(self.record, self.leaderboards)

    @property
    def rows(self) -> list[RowKey]:
        if self.wide:
            return [("", m) for m in self.record.methods if any(m in each.rows for each in self.leaderboards)]
        return [(label, method) for label, each in self.sections.items() for method in each.rows]

    @property
    def columns(self) -> list[ColumnKey]:
        return [(label, name) for label in (self.sections if self.wide else [""]) for name in self.metrics]

    def entries(self, row: RowKey, columns: Iterable[ColumnKey]) -> list[TableEntry]:
        section, method = row
        return [
            self.sections[section or label].rows.get(method, {}).get(name, NO_ENTRY)
            for label, name in columns
        ]

    def notes(self, leaderboards: list[Leaderboard], metrics: Collection[str], intervals: bool) -> list[str]:
        """All that a table needs in order to stand alone. It is for readers, so it holds no error message."""
        legend = notes.legend(self.record)
        return [
            f"{legend} {notes.INTERVALS}" if intervals else legend,
            *notes.models(leaderboards),
            *notes.variants(self.record, metrics),
            *notes.caveats(self.record, leaderboards, metrics),
            *(notes.timing(leaderboards) if LATENCY in metrics else []),
        ]

    def latex(self, intervals: bool = False) -> str:
        """One float, or several where the table would not fit a page."""
        parts = [
            (rows, labels, metrics)
            for rows in _pages(self.rows, _LINES // 2 if intervals else _LINES)
            for metrics in even_parts(list(self.metrics), _METRICS)
            for labels in even_parts(list(self.sections) if self.wide else [""], _COLUMNS // len(metrics))
        ]
        caption = f"{self.caption} With 95% intervals." if intervals else self.caption
        stem = f"{self.stem}-intervals" if intervals else self.stem
        floats = []
        for number, part in enumerate(parts, 1):
            title = f"{caption} Part {number} of {len(parts)}." if len(parts) > 1 else caption
            floats.append(self._float(title, f"{stem}-{number}" if number > 1 else stem, part, intervals))
        return latex.fragment(floats)

    def _float(
        self, caption: str, stem: str, part: tuple[list[RowKey], list[str], list[str]], intervals: bool
    ) -> str:
        rows, labels, metrics = part
        columns = [(label, name) for label in labels for name in metrics]
        heads = self._names(self.axis, "Method")
        body = latex.section_heads(labels, len(metrics)) if self.wide else []
        titles = [*heads, *(heading(self.metrics[name]) for _, name in columns)]
        body.append(latex.line(map(latex.escaped, titles)))
        for label, section in groupby(rows, key=lambda row: row[0]):
            body.append(r"\midrule")
            for place, row in enumerate(section):
                names = self._names(label if place == 0 else "", row[1].name)
                body += latex.row(names, self.entries(row, columns), intervals)
        shown = labels if self.wide else dict.fromkeys(label for label, _ in rows)
        below = self.notes([self.sections[label] for label in shown], metrics, intervals)
        return latex.table_float(caption, stem, "l" * len(heads) + "r" * len(columns), body, below)

    def _names(self, section: str, method: str) -> list[str]:
        """The cells before the numbers."""
        return [method] if self.wide else [section, method]

    def markdown(self) -> str:
        columns, heads = self.columns, self._names(self.axis, "Method")
        titles = [*heads, *(f"{label} {heading(self.metrics[name])}" for label, name in columns)]
        lines = [list(map(markdown_text, titles)), [":--"] * len(heads) + ["--:"] * len(columns)]
        for row in self.rows:
            names = self._names(row[0], row[1].name)
            lines.append([*map(markdown_text, names), *map(_marked, self.entries(row, columns))])
        below = markdown_list(self.notes(self.leaderboards, self.metrics, True))
        return f"{markdown_text(self.caption)}\n\n{markdown_table(lines)}\n\n{below}\n"

    def frame(self) -> pd.DataFrame:
        """With numbers at full precision."""
        return pd.DataFrame(map(self._fields, self.rows)).astype({"parameters": "Int64"})

    def _fields(self, row: RowKey) -> dict[str, object]:
        (section, method), protocol = row, self.record.protocol
        leaderboards = [self.sections[section]] if section else self.leaderboards
        places = [_place(leaderboard) for leaderboard in leaderboards]
        found: dict[str, object] = {"method": method.name}
        found |= {key: value for key, value in places[0].items() if all(p[key] == value for p in places)}
        for (label, name), entry in zip(self.columns, self.entries(row, self.columns), strict=True):
            prefix = f"{label} " if label else ""
            found[prefix + heading(self.metrics[name])] = entry.value
            details = {"ci_low": entry.low, "ci_high": entry.high, "n": entry.n, "mark": entry.mark.value}
            found |= {f"{prefix}{name}_{key}": detail for key, detail in details.items()}
            if name == LATENCY:
                found[f"{prefix}latency_p95"] = self.sections[section or label].latency_p95.get(method)
        if LATENCY in self.metrics:
            found |= method.model_dump(include={"peak_memory_mb", "device"})
        found |= method.model_dump(include={"preset", "parameters", "budget", "smooth_start"})
        remarks = notes.variants(self.record, self.metrics) + notes.caveats(
            self.record, leaderboards, self.metrics
        )
        return found | {
            "dataset": protocol.dataset,
            "synthetic": protocol.synthetic,
            "notes": " ".join(remarks),
        }

    def _repr_html_(self) -> str:
        return notebook_html([self])


def tables_of(results: Results, leaderboards: list[Leaderboard], layout: Layout = "long") -> list[Table]:
    """For each track: a table by ratio for every kind, and one by kind for every ratio."""
    if layout not in get_args(Layout):
        raise unknown_name("layout", layout, get_args(Layout))
    sections: dict[tuple[str, str, str], dict[str, Leaderboard]] = defaultdict(dict)
    for leaderboard in sorted(leaderboards, key=lambda leaderboard: ratio_order(leaderboard.cell.mask_ratio)):
        track, kind, ratio = leaderboard.track, leaderboard.cell.mask_kind, leaderboard.cell.mask_ratio
        title = f"{track.capitalize()} track ({track.meaning})"
        by_ratio = f"{track}-by-ratio-{slug(kind)}", f"{title}. Damage: {kind}", BY_RATIO
        by_kind = f"{track}-by-kind-{slug(ratio)}", f"{title}. Mask ratio: {percent(ratio)}", "Damage"
        sections[by_ratio][percent(ratio)] = sections[by_kind][kind] = leaderboard
    data = notes.data(results)
    return [
        Table(stem, f"{title}. Data: {data}.", axis, of, results.record, layout == "wide")
        for (stem, title, axis), of in sections.items()
    ]


def notebook_html(tables: Sequence[Table], gaps: Sequence[str] = ()) -> str:
    return template("inkmend.reports.tables", "tables.html").render(tables=tables, gaps=gaps, heading=heading)


def csv_text(frame: pd.DataFrame) -> str:
    """With a byte-order mark, without which Excel misreads Chinese and arrows."""
    return "\ufeff" + str(guarded(frame).to_csv(index=False, lineterminator="\n"))


def slug(text: str) -> str:
    """For a file name that LaTeX's \\input takes."""
    return text if re.fullmatch(r"[a-z0-9-]{1,40}", text) else file_stem(text)[-6:]


def _pages(rows: list[RowKey], room: int) -> Iterator[list[RowKey]]:
    """Whole sections where they fit."""
    page: list[RowKey] = []
    for section in (list(own) for _, own in groupby(rows, key=lambda row: row[0])):
        if page and len(page) + len(section) > room:
            yield page
            page = []
        page += section
        while len(page) > room:
            yield page[:room]
            page = page[room:]
    yield page


def _marked(entry: TableEntry) -> str:
    forms = {Mark.BEST: "**{}**", Mark.NOT_SEPARATED: "{}<sup>ns</sup>", Mark.SECOND: "<ins>{}</ins>"}
    return f"{forms.get(entry.mark, '{}').format(entry.text)}{entry.dagger} {entry.interval}".strip()


def markdown_table(rows: Iterable[Iterable[str]]) -> str:
    """The cells are Markdown already, and the second row is the alignments."""
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def markdown_list(items: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(item)}" for item in items)


def markdown_text(text: str) -> str:
    inline = re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", notes.printable(text).strip())
    return re.sub(r"^(\d*)([-+.)])(?= )", r"\1\\\2", inline)  # would open a list


def comparisons(leaderboards: list[Leaderboard]) -> pd.DataFrame:
    """Every paired test."""
    rows = [
        {**_place(leaderboard), "metric": metric, **asdict(pair)}
        for leaderboard in leaderboards
        for metric, ranking in leaderboard.rankings.items()
        for pair in ranking.pairs
    ]
    columns = ["track", "mask_kind", "mask_ratio", "metric", *(field.name for field in fields(Pair))]
    return pd.DataFrame(rows, columns=columns)


def _place(leaderboard: Leaderboard) -> dict[str, str]:
    cell = leaderboard.cell
    return {"track": leaderboard.track.value, "mask_kind": cell.mask_kind, "mask_ratio": cell.mask_ratio}
