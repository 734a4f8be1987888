"""What every table shows: a leaderboard for each track and cell, with the marks that paired tests support."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np

from inkmend.core.tracks import Track
from inkmend.metrics.catalog import METRICS, cap_of
from inkmend.runs import uncertainty
from inkmend.runs.record import ALL_RATIOS, Cell, MethodRecord, MetricRecord, RunRecord
from inkmend.runs.results import Results
from inkmend.runs.statistics import LATENCY, CellScores, cell_scores, in_cell, summarise

Item = TypeVar("Item")
_MOST_DECIMALS = 9  # beyond them a number gets an exponent


class Mark(StrEnum):
    NONE = ""
    BEST = "best"
    NOT_SEPARATED = "not-separated"  # from the best value, which is no evidence that they are equal
    SECOND = "second"


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    difference: float  # first minus second, on the images that both have
    n: int
    p: float
    p_holm: float


@dataclass(frozen=True)
class Ranking:
    marks: dict[str, Mark] = field(default_factory=dict)
    pairs: tuple[Pair, ...] = ()
    withheld: str | None = None  # why there are no marks
    # The leader against the runner-up, and against the nearest method that it cannot be told from.
    leads: dict[Pair, uncertainty.Interval] = field(default_factory=dict)


def rank(of: CellScores, metric: str, info: MetricRecord, values: dict[MethodRecord, float]) -> Ranking:
    """Rank one track's methods, given the values that the table shows for them in one cell.

    A method that has trained on test images takes no part.
    """
    sign = 1 if info.higher_is_better else -1
    methods = [method for method in values if not method.seen_in_training]
    methods.sort(key=lambda method: -sign * values[method])
    if len(methods) < 2 or info.interval == "exact":
        return Ranking()
    if info.higher_is_better is None:
        return Ranking(withheld="no direction is declared")
    if metric == LATENCY and len({(method.timing, method.timed_in) for method in methods}) > 1:
        alike = len({method.timing for method in methods}) == 1
        how = "by different commands" if alike else "on different hardware or at different batch sizes"
        cure = "to time them together, name them in one command with a new --out"
        return Ranking(withheld=f"the methods were timed {how}; {cure}")

    tests = {(a.name, b.name): _test(of, metric, info, a, b) for a, b in combinations(methods, 2)}
    adjusted = uncertainty.holm(np.array([test.p for test in tests.values()]))
    pairs = tuple(
        Pair(*names, test.difference, test.n, test.p, float(p_holm))
        for (names, test), p_holm in zip(tests.items(), adjusted, strict=True)
    )

    if info.per_image:
        # A method must not win by having no score on the images that it finds hard.
        undefined = np.isnan([of.per_image[*method.key, metric] for method in methods])
        complete = (undefined == undefined.all(axis=0)).all(axis=1)
        methods = [method for method, whole in zip(methods, complete, strict=True) if whole]
        if len(methods) < 2:
            return Ranking(pairs=pairs, withheld="the methods have scores on different images")
    leader, *rest = (method.name for method in methods)
    against = [pair for pair in pairs if pair.first == leader and pair.second in rest]
    if any(math.isnan(pair.p) for pair in against):
        return Ranking(pairs=pairs, withheld="there are too few paintings for a paired test")
    close = [p.second for p in against if p.p_holm >= uncertainty.ALPHA or sign * p.difference <= 0]
    leads = {p: tests[leader, p.second].interval() for p in against if p.second in (rest[0], *close[:1])}
    if close:
        return Ranking(dict.fromkeys([leader, *close], Mark.NOT_SEPARATED), pairs, leads=leads)
    runners_up = [method.name for method in methods[1:] if values[method] == values[methods[1]]]
    return Ranking({leader: Mark.BEST, **dict.fromkeys(runners_up, Mark.SECOND)}, pairs, leads=leads)


class _Test(NamedTuple):
    difference: float
    n: int  # of the images behind it
    p: float = math.nan
    interval: Callable[[], uncertainty.Interval] = lambda: uncertainty.NO_INTERVAL  # few pairs show theirs


def _test(of: CellScores, metric: str, info: MetricRecord, *couple: MethodRecord) -> _Test:
    """Of the first method minus the second, on the images that both have."""
    if not info.per_image:
        (whole_a, parts_a), (whole_b, parts_b) = (of.per_set[*method.key, metric] for method in couple)
        whole, left_out = whole_a - whole_b, parts_a - parts_b
        if not of.supports_jackknife(left_out):
            return _Test(whole, len(of.units))
        interval = partial(uncertainty.jackknife_interval, whole, left_out, of.block_sizes)
        p = uncertainty.jackknife_test(whole, left_out, of.block_sizes)
        return _Test(whole, len(of.units), p, interval)

    both = np.array([of.per_image[*method.key, metric] for method in couple])
    paired = ~np.isnan(both).any(axis=0) & ~np.isinf(both).all(axis=0)
    both, units = both[:, paired], of.units[paired]
    if not len(units):
        return _Test(math.nan, 0)
    # Dropping an image that one method restored exactly would help the other: it counts as the best seen.
    finite = both[np.isfinite(both)]
    differences = np.subtract(*both.clip(finite.min(), finite.max()))
    if metric == LATENCY:  # ranked by medians, so by which method is faster more often
        p = uncertainty.mean_test(np.sign(differences), units)
        interval = partial(uncertainty.median_interval, differences, units)
        return _Test(float(np.median(differences)), len(units), p, interval)
    p = uncertainty.mean_test(differences, units)
    interval = partial(uncertainty.student_interval, differences, units)
    return _Test(math.fsum(differences) / len(units), len(units), p, interval)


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
    def dagger(self) -> str:
        return "†" if self.undefined or self.capped else ""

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
