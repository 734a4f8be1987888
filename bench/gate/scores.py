"""A run's rows as the gate reads them: one score for each method, track, cell and metric."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from inkmend.gate.per_image import NAMED, in_slot_order
from inkmend.metrics.catalog import substitutes
from inkmend.runs.results import Results
from inkmend.runs.statistics import SUMMARY_KEY, in_cell


class Place(NamedTuple):
    method: str
    track: str
    damage: str
    metric: str

    @property
    def row(self) -> str:
        return f"{self.method} ({self.track}, {self.damage})"


@dataclass(frozen=True)
class RunScore:
    value: float
    n: int
    sign: int  # 1 where higher is better, -1 where lower is, and 0 where that was not declared
    images: pd.Series | None  # in slot order; None for a metric of the whole set

    @property
    def fault(self) -> str | None:
        """Why the value cannot be relied on. A mean leaves undefined images out, which may flatter it."""
        if self.images is not None and (undefined := sorted(self.images.index[self.images.isna()])):
            names = ", ".join(undefined[:NAMED]) + ", ..." * (len(undefined) > NAMED)
            return f"is NaN or absent on {len(undefined):,} of {len(self.images):,} images: {names}"
        return "is NaN" if math.isnan(self.value) else None


def run_scores(results: Results) -> dict[Place, RunScore]:
    """Methods that failed and metrics that were unavailable have none.

    Nor has a count that is unknown, or a substitute that joined a run after the method was scored.
    """
    record, key = results.record, SUMMARY_KEY
    summary = {row[:-2]: row[-2:] for row in results.summary[[*key, "value", "n"]].itertuples(index=False)}
    scores = {name: rows.set_index("image")["value"] for name, rows in results.scores.groupby(key)}
    orders = {cell: in_slot_order(in_cell(results.cases, cell)) for cell in record.protocol.cells}
    added = substitutes(name for name, info in record.metrics.items() if info.unavailable)
    found = {}
    for method in (method for method in record.methods if not method.failure):
        for cell, order in orders.items():
            for metric, info in record.computed.items():
                name = (*method.key, cell.mask_kind, cell.mask_ratio, metric)
                value, n = summary.get(name, (math.nan, 0))
                if not n and (info.interval == "exact" or metric in added):
                    continue
                images = scores.get(name, pd.Series(dtype=float)).reindex(order) if info.per_image else None
                sign = {True: 1, False: -1, None: 0}[info.higher_is_better]
                found[Place(*method.key, cell.name, metric)] = RunScore(value, n, sign, images)
    return found
