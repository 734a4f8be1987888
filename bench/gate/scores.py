"""A run's rows as the gate reads them: one score for each method, track, cell and metric."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from inkmend.core.seeds import derive_seed
from inkmend.core.wording import some
from inkmend.metrics.catalog import substitutes
from inkmend.runs.results import Results
from inkmend.runs.statistics import SUMMARY_KEY, average, capped, in_cell


class ScoreKey(NamedTuple):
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
    sign: int  # 1 where higher is better, -1 where lower is, and 0 where that was not declared
    images: pd.Series | None  # in a baseline's order; None for a metric of the whole set

    @property
    def fault(self) -> str | None:
        """Why the value cannot be relied on. A mean leaves undefined images out, which may flatter it."""
        if self.images is not None and (undefined := sorted(self.images.index[self.images.isna()])):
            return f"is NaN or absent on {len(undefined):,} of {len(self.images):,} images: {some(undefined)}"
        return "is NaN" if math.isnan(self.value) else None


def run_scores(results: Results) -> dict[ScoreKey, RunScore]:
    """Methods that failed and metrics that were unavailable have none.

    Nor has a count that is unknown, or a substitute that joined a run after the method was scored.
    """
    record = results.record
    summary = results.summary.set_index(SUMMARY_KEY)["value"].to_dict()
    scores = dict(iter(results.scores.groupby(SUMMARY_KEY)))
    orders = {cell: _by_content(in_cell(results.cases, cell)) for cell in record.protocol.cells}
    added = substitutes(name for name, info in record.metrics.items() if info.unavailable)
    found = {}
    for method in (method for method in record.methods if not method.failure):
        for cell, order in orders.items():
            for metric, info in record.computed.items():
                name = (*method.key, cell.mask_kind, cell.mask_ratio, metric)
                value, images = summary.get(name, math.nan), None
                if math.isnan(value) and (info.interval == "exact" or metric in added):
                    continue
                if info.per_image:  # averaged here, since an older run's summary leaves out infinite scores
                    images = pd.Series(capped(scores[name], order) if name in scores else math.nan, order)
                    value = average(images.to_numpy(), info)
                sign = {True: 1, False: -1, None: 0}[info.higher_is_better]
                found[ScoreKey(*method.key, cell.name, metric)] = RunScore(value, sign, images)
    return found


def _by_content(cases: pd.DataFrame) -> pd.Index:
    """The images of one cell, in an order in which their names and the order of the rows play no part."""
    sort_keys = [derive_seed("slot", content) for content in cases["image_sha256"] + cases["hole_sha256"]]
    return pd.Index([image for _, image in sorted(zip(sort_keys, cases["image"], strict=True))])
