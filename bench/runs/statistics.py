"""From a run's rows to its summary. docs/statistics.md gives the reasons, and the measured coverage."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from inkmend.runs import uncertainty
from inkmend.runs.record import Cell, MetricRecord, RunRecord
from inkmend.runs.results import WHOLE_SET, table_of
from inkmend.runs.uncertainty import NO_INTERVAL, Interval

LATENCY = "latency"
CELL = ["mask_kind", "mask_ratio"]
SUMMARY_KEY = ["method", "track", *CELL, "metric"]

_UNITS = 256  # more groups are pooled: pools of independent groups are independent too
_BLOCKS, _BLOCKS_OF_LARGE_SET, _LARGE_SET = 20, 10, 2000
_JACKKNIFE_FROM = 7  # degrees of freedom
# In simulations, set metrics' intervals cover too rarely on fewer paintings.
_SET_INTERVAL_FROM = 20


class Damage(Protocol):
    """A cell, or its name."""

    @property
    def mask_kind(self) -> str: ...

    @property
    def mask_ratio(self) -> str: ...


def measures_quality(name: str, info: MetricRecord) -> bool:
    """As against a method's cost: its time, size or arithmetic."""
    return name != LATENCY and info.interval != "exact"


def group_keys(cases: pd.DataFrame) -> np.ndarray:
    """For each row of one cell, a name for its group that follows from the group's pixels alone."""
    hashes = cases["image_sha256"].tolist()
    groups = [group or (row,) for row, group in enumerate(cases["group"].tolist())]
    members = defaultdict(list)
    for group, image in zip(groups, hashes, strict=True):
        members[group].append(image)
    keys = {group: hashlib.sha256("".join(sorted(of)).encode()).hexdigest() for group, of in members.items()}
    return np.array([keys[group] for group in groups])


def blocks(cases: pd.DataFrame) -> np.ndarray:
    """The jackknife block, from 0, of each row of one cell. Names and row order play no part."""
    return _round_robin(group_keys(cases), _BLOCKS if len(cases) <= _LARGE_SET else _BLOCKS_OF_LARGE_SET)


def _round_robin(keys: np.ndarray, bins: int) -> np.ndarray:
    """Assign whole groups to bins round-robin, the largest first."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[group] % bins


@dataclass(frozen=True)
class CellScores:
    """What was measured in one cell. Both mappings are keyed by method, track and metric."""

    cell: Cell
    units: np.ndarray  # for each image, the unit with which it is resampled
    block_sizes: np.ndarray
    per_image: dict[tuple[str, ...], np.ndarray]  # in the order of `units`; NaN where there is no row
    per_set: dict[tuple[str, ...], tuple[float, np.ndarray]]  # on the whole, and without each block

    def supports_jackknife(self, left_out: np.ndarray) -> bool:
        return (
            len(left_out) > 1
            and bool(np.isfinite(left_out).all())
            and round(uncertainty.degrees_of_freedom(self.block_sizes)) >= _JACKKNIFE_FROM
        )


def cell_scores(
    record: RunRecord, cases: pd.DataFrame, scores: pd.DataFrame, sets: pd.DataFrame
) -> Iterator[CellScores]:
    key = ["method", "track", "metric"]
    for cell in record.protocol.cells:
        rows = in_cell(cases, cell)
        images, sizes = pd.Index(rows["image"]), np.bincount(blocks(rows))
        per_image = {
            name: of.set_index("image")["value"].reindex(images).to_numpy()
            for name, of in in_cell(scores, cell).groupby(key, sort=False)
        }
        per_set = {}
        for name, of in in_cell(sets, cell).groupby(key, sort=False):
            values = of.set_index("left_out")["value"]
            per_set[name] = (
                float(values.get(WHOLE_SET, math.nan)),
                values.reindex(range(len(sizes))).to_numpy(),
            )
        yield CellScores(cell, _round_robin(group_keys(rows), _UNITS), sizes, per_image, per_set)


def in_cell(table: pd.DataFrame, cell: Damage) -> pd.DataFrame:
    return table[(table["mask_kind"] == cell.mask_kind) & (table["mask_ratio"] == cell.mask_ratio)]


def summarise(
    record: RunRecord, cases: pd.DataFrame, scores: pd.DataFrame, sets: pd.DataFrame
) -> pd.DataFrame:
    """A row for every method, cell and metric; `n` counts the images behind its value."""
    cells = list(cell_scores(record, cases, scores, sets))
    return table_of(
        "summary",
        [
            (
                *method.key,
                of.cell.mask_kind,
                of.cell.mask_ratio,
                name,
                *_estimate(of, (*method.key, name), info),
            )
            for method in record.methods
            for of in cells
            for name, info in record.metrics.items()
        ],
    )


def _estimate(of: CellScores, key: tuple[str, ...], info: MetricRecord) -> tuple[float, float, float, int]:
    if (values := of.per_image.get(key)) is not None:
        kept = np.isfinite(values)
        if kept.any():
            values, units = values[kept], of.units[kept]
            if info.interval == "median":
                return float(np.median(values)), *uncertainty.median_interval(values, units), len(values)
            exact = info.interval == "exact"
            interval = NO_INTERVAL if exact else _within(info, uncertainty.mean_interval(values, units))
            return math.fsum(values) / len(values), *interval, len(values)
        if infinite := int(np.isposinf(values).sum()):
            return math.inf, *NO_INTERVAL, infinite
    whole, left_out = of.per_set.get(key, (math.nan, np.empty(0)))
    if math.isnan(whole):
        return math.nan, *NO_INTERVAL, 0
    return whole, *_set_interval(of, info, whole, left_out), len(of.units)


def _set_interval(of: CellScores, info: MetricRecord, whole: float, left_out: np.ndarray) -> Interval:
    paintings = of.units.max() + 1
    if info.interval == "none" or paintings < _SET_INTERVAL_FROM or not of.supports_jackknife(left_out):
        return NO_INTERVAL
    return _within(info, uncertainty.jackknife_interval(whole, left_out, of.block_sizes))


def _within(info: MetricRecord, interval: Interval) -> Interval:
    """No true value lies outside the metric's range, so this costs no coverage."""
    (low, high), (least, most) = interval, info.bounds
    return low if least is None else max(low, least), high if most is None else min(high, most)
