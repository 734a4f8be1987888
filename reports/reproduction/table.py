"""A reproduced table: which rows of a run belong to which variant, and the figures that follow."""

import math
from dataclasses import dataclass
from functools import cached_property

from inkmend.core.tracks import Track
from inkmend.metrics.catalog import METRICS
from inkmend.reports.reproduction.claims import Claim
from inkmend.reports.reproduction.published import UNITS
from inkmend.reports.reproduction.spread import Difference, seed_errors
from inkmend.runs.record import Cell, MetricRecord
from inkmend.runs.results import Results
from inkmend.runs.statistics import CellScores, cell_scores, in_cell

_CLEARLY_LARGER = 1.5  # one training budget over another


@dataclass(frozen=True)
class Row:
    label: str
    methods: tuple[str, ...]  # in the run, one for each training seed; none if any of them failed
    training: str = ""  # its network, and each stage of its budget
    # Of shipped weights, by kind of device. None where all rows trained for equal steps here.
    minutes: dict[str, float] | None = None
    saw_test_images: bool = False

    def trained_longer_than(self, other: "Row") -> bool:
        """On any kind of device: minutes on one say nothing about minutes on another."""
        if self.minutes is None or other.minutes is None:
            return False
        return any(spent > _CLEARLY_LARGER * other.minutes.get(on, 0) for on, spent in self.minutes.items())


@dataclass(frozen=True)
class Column:
    metric: MetricRecord
    scale: int
    unit: str

    @classmethod
    def of(cls, name: str, metric: MetricRecord) -> "Column":
        return cls(metric, *UNITS.get(name, (1, "")))

    def number(self, value: float, sign: str = "") -> str:
        digits = self.metric.digits - round(math.log10(self.scale))
        return "" if math.isnan(value) else f"{value * self.scale:{sign}.{digits}f}"


@dataclass(frozen=True)
class ReproducedTable:
    name: str
    caption: str
    track: Track
    rows: dict[str, Row]  # by variant
    columns: dict[str, Column]  # by metric
    claims: tuple[Claim, ...]
    differences: tuple[str, ...]  # between the paper's set-up and ours
    remarks: tuple[str, ...]
    results: Results
    fine_tuned: bool = False  # what the variants share shrinks their differences, so no size is tested

    @cached_property
    def cells(self) -> list[CellScores]:
        run = self.results
        return list(cell_scores(run.record, run.cases, run.scores, run.sets))

    @property
    def complete(self) -> bool:
        return all(row.methods for row in self.rows.values())

    def judged_on(self, metric: str) -> str:
        """The paper's metric or, where only that was computed, its substitute."""
        substitute = METRICS[metric].substitute
        computed = [name for name, column in self.columns.items() if not column.metric.unavailable]
        return substitute if metric not in computed and substitute in computed else metric

    def figure(self, cell: Cell, variant: str, metric: str) -> tuple[float, float]:
        """The mean over the seeds, and the half-width of its 95% interval over both paintings and seeds."""
        rows = in_cell(self.results.summary, cell)
        rows = rows[rows["method"].isin(self.rows[variant].methods) & (rows["metric"] == metric)]
        if rows.empty:
            return math.nan, math.nan
        values, low, high = (rows[name].to_numpy() for name in ("value", "ci_low", "ci_high"))
        if not math.isfinite(mean := float(values.mean())):
            return mean, math.nan
        by_paintings = max((values - low).mean(), (high - values).mean())
        return mean, math.hypot(by_paintings, Difference(mean, seed_errors(values)).margin())
