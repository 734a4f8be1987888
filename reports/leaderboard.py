"""What every table shows, whatever its format: one leaderboard for each track and cell."""

import math
import re
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from inkmend.core.tracks import Track
from inkmend.metrics.catalog import METRICS, cap_of
from inkmend.reports.comparisons import Mark, Ranking, rank
from inkmend.runs.record import ALL_RATIOS, Cell, MethodRecord, MetricRecord, RunRecord
from inkmend.runs.results import Results
from inkmend.runs.statistics import LATENCY, CellScores, cell_scores, in_cell, summarise

Item = TypeVar("Item")

_MOST_DECIMALS = 9  # beyond them a number gets an exponent


@dataclass(frozen=True)
class TableEntry:
    value: float
    low: float
    high: float
    n: int
    digits: int
    mark: Mark
    undefined: int  # images left out of the value
    capped: int  # images that count as the metric's cap

    @property
    def partial(self) -> bool:
        return bool(self.undefined or self.capped)

    @property
    def dagger(self) -> str:
        return "†" if self.partial else ""

    @property
    def text(self) -> str:
        return self.number(self.value)

    @property
    def interval(self) -> str:
        return "" if math.isnan(self.low) else f"[{self.number(self.low)}, {self.number(self.high)}]"

    def number(self, value: float) -> str:
        if math.isnan(value):
            return "–"
        return f"{value:z.{self.digits}f}" if self.digits <= _MOST_DECIMALS else f"{value:z.2e}"


NO_ENTRY = TableEntry(math.nan, math.nan, math.nan, 0, 0, Mark.NONE, 0, 0)


@dataclass(frozen=True)
class Leaderboard:
    """The methods of one track on one cell: the only things that are ever ranked together."""

    track: Track
    cell: Cell
    images: int
    rows: dict[MethodRecord, dict[str, TableEntry]]  # every row has an entry for every metric of the run
    rankings: dict[str, Ranking]
    latency_p95: dict[MethodRecord, float]

    @property
    def damage(self) -> str:
        return describe_cell(self.cell.mask_kind, self.cell.mask_ratio)

    def scored(self, metric: str) -> dict[MethodRecord, TableEntry]:
        return {method: row[metric] for method, row in self.rows.items() if row[metric].n}


def describe_cell(mask_kind: str, mask_ratio: str) -> str:
    return f"{mask_kind} {percent(mask_ratio)}" if mask_ratio != ALL_RATIOS else mask_kind


def percent(mask_ratio: str) -> str:
    return mask_ratio if mask_ratio == ALL_RATIOS else f"{mask_ratio}%"


def ratio_order(mask_ratio: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", mask_ratio)]


def even_parts(items: list[Item], most: int) -> list[list[Item]]:
    """The fewest runs of at most so many items, of like length."""
    length = math.ceil(len(items) / math.ceil(len(items) / most))
    return [items[start : start + length] for start in range(0, len(items), length)]


def decimals(results: Results, metric: str) -> int:
    """A user's metric may have any scale, so its smallest value gets three significant digits."""
    sizes = results.summary["value"][results.summary["metric"] == metric].abs()
    smallest, digits = sizes[sizes > 0].min(), results.record.metrics[metric].digits
    if metric in METRICS or not math.isfinite(smallest):
        return digits
    return max(digits, 2 - math.floor(math.log10(smallest)))


def heading(info: MetricRecord) -> str:
    if info.higher_is_better is None:
        return info.label
    return f"{info.label} {'↑' if info.higher_is_better else '↓'}"


def shown_metrics(record: RunRecord, leaderboards: list[Leaderboard]) -> dict[str, MetricRecord]:
    """Those for which some method has a value."""
    return {name: info for name, info in record.metrics.items() if any(s.scored(name) for s in leaderboards)}


def leaderboards_of(results: Results) -> list[Leaderboard]:
    rows = results.record, results.cases, results.scores, results.sets
    if np.isinf(results.scores["value"]).any():  # which releases up to 0.4.1 left out of the stored means
        results = replace(results, summary=summarise(*rows))
    cells = list(cell_scores(*rows))
    digits = {metric: decimals(results, metric) for metric in results.record.metrics}
    leaderboards = (_leaderboard(results, track, of, digits) for track in Track for of in cells)
    return [leaderboard for leaderboard in leaderboards if leaderboard.rows]


def _leaderboard(results: Results, track: Track, of: CellScores, digits: dict[str, int]) -> Leaderboard:
    record, images = results.record, len(of.units)
    summary = {
        (row.method, row.track, row.metric): row for row in in_cell(results.summary, of.cell).itertuples()
    }
    methods = [
        method
        for method in record.methods
        if method.track == track and any(summary[*method.key, metric].n for metric in record.metrics)
    ]
    rows: dict[MethodRecord, dict[str, TableEntry]] = {method: {} for method in methods}
    rankings = {}
    for metric, info in record.metrics.items():
        found = {method: summary[*method.key, metric] for method in methods}
        rankings[metric] = rank(
            of, metric, info, {method: row.value for method, row in found.items() if row.n}
        )
        for method, row in found.items():
            values = of.per_image.get((*method.key, metric), np.empty(0))
            rows[method][metric] = TableEntry(
                row.value,
                row.ci_low,
                row.ci_high,
                row.n,
                digits[metric],
                rankings[metric].marks.get(method.name, Mark.NONE),
                undefined=int(np.isnan(values).sum()),
                capped=int(np.sum(np.isfinite(values) & (values == cap_of(metric)))),
            )
    p95 = {
        method: float(np.nanpercentile(of.per_image[*method.key, LATENCY], 95))
        for method in methods
        if LATENCY in record.metrics and rows[method][LATENCY].n
    }
    return Leaderboard(track, of.cell, images, rows, rankings, p95)
