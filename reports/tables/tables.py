"""The tables of a run, by mask ratio and by damage kind, and their Markdown, CSV and notebook forms."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Literal, get_args

import pandas as pd

from inkmend.core.errors import unknown_name
from inkmend.reports import notes
from inkmend.reports.comparisons import Mark, Pair
from inkmend.reports.html.templating import template
from inkmend.reports.leaderboard import NO_ENTRY, Entry, Leaderboard, heading, percent, shown_metrics
from inkmend.reports.tables import latex
from inkmend.runs.record import MethodRecord, MetricRecord, RunRecord, file_stem
from inkmend.runs.results import Results
from inkmend.runs.spreadsheet import guarded
from inkmend.runs.statistics import LATENCY

BY_RATIO = "Mask ratio"

Layout = Literal["long", "wide"]
# Each starts with its section's label, which is empty in a wide table's rows and a long one's columns.
Row = tuple[str, MethodRecord]
Column = tuple[str, str]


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
    def rows(self) -> list[Row]:
        if self.wide:
            return [("", m) for m in self.record.methods if any(m in each.rows for each in self.leaderboards)]
        return [(label, method) for label, each in self.sections.items() for method in each.rows]

    @property
    def columns(self) -> list[Column]:
        return [(label, name) for label in (self.sections if self.wide else [""]) for name in self.metrics]

    def heading(self, metric: str) -> str:
        return heading(self.metrics[metric])

    def entries(self, row: Row, columns: Iterable[Column]) -> list[Entry]:
        section, method = row
        return [
            self.sections[section or label].rows.get(method, {}).get(name, NO_ENTRY)
            for label, name in columns
        ]

    def notes(self, leaderboards: list[Leaderboard], metrics: Iterable[str], intervals: bool) -> list[str]:
        legend = notes.legend(self.record) + f" {notes.INTERVALS}" * intervals
        return [legend, *notes.under_table(self.record, leaderboards, metrics)]

    def latex(self, intervals: bool = False) -> str:
        return latex.fragment(self, intervals)

    def markdown(self) -> str:
        columns, skipped = self.columns, int(self.wide)
        titles = [self.axis, "Method", *(f"{label} {self.heading(name)}" for label, name in columns)]
        lines = [list(map(markdown_text, titles)), [":--", ":--", *["--:"] * len(columns)]]
        for row in self.rows:
            lines.append(
                [markdown_text(row[0]), markdown_text(row[1].name), *map(_marked, self.entries(row, columns))]
            )
        parts = (
            markdown_text(self.caption),
            markdown_table(line[skipped:] for line in lines),
            "\n".join(
                f"- {markdown_text(note)}" for note in self.notes(self.leaderboards, self.metrics, True)
            ),
        )
        return "\n\n".join(parts) + "\n"

    def frame(self) -> pd.DataFrame:
        """With numbers at full precision."""
        return pd.DataFrame(map(self._fields, self.rows)).astype({"parameters": "Int64"})

    def _fields(self, row: Row) -> dict[str, object]:
        (section, method), protocol = row, self.record.protocol
        leaderboards = [self.sections[section]] if section else self.leaderboards
        places = [_place(leaderboard) for leaderboard in leaderboards]
        found: dict[str, object] = {"method": method.name}
        found |= {key: value for key, value in places[0].items() if all(p[key] == value for p in places)}
        for (label, name), entry in zip(self.columns, self.entries(row, self.columns), strict=True):
            prefix = label and f"{label} "
            found[prefix + self.heading(name)] = entry.value
            details = {"ci_low": entry.low, "ci_high": entry.high, "n": entry.n, "mark": entry.mark.value}
            found |= {f"{prefix}{name}_{key}": detail for key, detail in details.items()}
            if name == LATENCY:
                found[f"{prefix}latency_p95"] = self.sections[section or label].latency_p95.get(method)
        if LATENCY in self.metrics:
            found |= method.model_dump(include={"peak_memory_mb", "device"})
        found |= method.model_dump(include={"preset", "parameters", "budget"})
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
    return template("inkmend.reports.html", "tables.html").render(tables=tables, gaps=gaps)


def csv_text(frame: pd.DataFrame) -> str:
    """With a byte-order mark, without which Excel misreads Chinese and arrows."""
    return "\ufeff" + str(guarded(frame).to_csv(index=False, lineterminator="\n"))


def ratio_order(mask_ratio: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", mask_ratio)]


def slug(text: str) -> str:
    """For a file name that LaTeX's \\input takes."""
    return text if re.fullmatch(r"[a-z0-9-]{1,40}", text) else file_stem(text)[-6:]


def _marked(entry: Entry) -> str:
    forms = {Mark.BEST: "**{}**", Mark.NOT_SEPARATED: "{}<sup>ns</sup>", Mark.SECOND: "<ins>{}</ins>"}
    return f"{forms.get(entry.mark, '{}').format(entry.text)}{'†' * entry.partial} {entry.interval}".strip()


def markdown_table(rows: Iterable[Iterable[str]]) -> str:
    """The cells are Markdown already, and the second row is the alignments."""
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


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
