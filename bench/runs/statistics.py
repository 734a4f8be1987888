"""From a run's rows to its summary. docs/reference/statistics.md gives the reasons."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from inkmend.metrics.catalog import cap_of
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


class CellKey(Protocol):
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


def sound_blocks(sound: pd.DataFrame, count: int) -> np.ndarray | None:
    """Of the sound paintings, each left out with the scans' block of its number. None if they are too few."""
    keys = group_keys(sound)
    sizes = np.bincount(blocks(sound))
    if len(set(keys)) < _SET_INTERVAL_FROM or count < 2:
        return None
    if round(uncertainty.degrees_of_freedom(sizes)) < _JACKKNIFE_FROM:
        return None
    return _round_robin(keys, count)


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
    per_image: dict[tuple[str, ...], np.ndarray]  # capped, in the order of `units`; NaN without a row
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
        per_image = {name: capped(of, images) for name, of in in_cell(scores, cell).groupby(key, sort=False)}
        per_set = {}
        for name, of in in_cell(sets, cell).groupby(key, sort=False):
            values = of.set_index("left_out")["value"]
            per_set[name] = (
                float(values.get(WHOLE_SET, math.nan)),
                values.reindex(range(len(sizes))).to_numpy(),
            )
        yield CellScores(cell, _round_robin(group_keys(rows), _UNITS), sizes, per_image, per_set)


def capped(rows: pd.DataFrame, images: pd.Index) -> np.ndarray:
    """One method's scores on one metric, as means and tests count them, in the order of `images`."""
    values = rows.set_index("image")["value"].reindex(images).to_numpy()
    return np.minimum(values, cap_of(rows["metric"].iloc[0]))


def average(values: np.ndarray, info: MetricRecord) -> float:
    """Of the scores that are defined. An infinite one counts: a user's metric may mean the worst by it."""
    values = values[~np.isnan(values)]
    if not len(values):
        return math.nan
    if info.interval == "median":
        return float(np.median(values))
    if np.isinf(values).any():
        return sum(values.tolist())  # unlike fsum, it takes infinities of both signs
    return math.fsum(values.tolist()) / len(values)


def in_cell(table: pd.DataFrame, cell: CellKey) -> pd.DataFrame:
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
    if key in of.per_image:
        defined = ~np.isnan(of.per_image[key])
        values, units = of.per_image[key][defined], of.units[defined]
        value, interval = average(values, info), NO_INTERVAL
        if math.isfinite(value) and info.interval == "median":
            interval = uncertainty.median_interval(values, units)
        elif math.isfinite(value) and info.interval != "exact":
            low, high = _within(info, uncertainty.mean_interval(values, units))
            interval = low, min(high, cap_of(key[-1]))
        return value, *interval, len(values)
    whole, left_out = of.per_set.get(key, (math.nan, np.empty(0)))
    if math.isnan(whole):
        return math.nan, *NO_INTERVAL, 0
    paintings = of.units.max() + 1
    if info.interval == "none" or paintings < _SET_INTERVAL_FROM or not of.supports_jackknife(left_out):
        return whole, *NO_INTERVAL, len(of.units)
    return whole, *set_interval(info, whole, left_out, of.block_sizes), len(of.units)


def set_interval(info: MetricRecord, whole: float, left_out: np.ndarray, sizes: np.ndarray) -> Interval:
    """The jackknife's. A distance's error grows with its value, so its upper margin grows in proportion."""
    low, high = uncertainty.jackknife_interval(whole, left_out, sizes)
    margin = high - whole
    if margin > 0 and not info.higher_is_better:
        high += margin * margin / max(whole, margin)
    return _within(info, (low, high))


def _within(info: MetricRecord, interval: Interval) -> Interval:
    """No true value lies outside the metric's range, so this costs no coverage."""
    (low, high), (least, most) = interval, info.bounds
    return low if least is None else max(low, least), high if most is None else min(high, most)
