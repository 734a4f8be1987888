"""Paired tests between methods, and the marks that they support."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import combinations

import numpy as np

from inkmend.runs import uncertainty
from inkmend.runs.record import MethodRecord, MetricRecord
from inkmend.runs.statistics import LATENCY, CellScores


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

    couples = list(combinations(methods, 2))
    tests = [_test(of, metric, info, *couple) for couple in couples]
    adjusted = uncertainty.holm(np.array([p for _, _, p in tests]))
    pairs = tuple(
        Pair(first.name, second.name, *test, float(p_holm))
        for (first, second), test, p_holm in zip(couples, tests, adjusted, strict=True)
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
    leads = {
        pair: _interval(of, metric, info, methods[0], other)
        for pair, other in zip(against, methods[1:], strict=True)
        if other.name in (rest[0], *close[:1])
    }
    if close:
        return Ranking(dict.fromkeys([leader, *close], Mark.NOT_SEPARATED), pairs, leads=leads)
    runners_up = [method.name for method in methods[1:] if values[method] == values[methods[1]]]
    return Ranking({leader: Mark.BEST, **dict.fromkeys(runners_up, Mark.SECOND)}, pairs, leads=leads)


def _test(
    of: CellScores, metric: str, info: MetricRecord, first: MethodRecord, second: MethodRecord
) -> tuple[float, int, float]:
    """The difference, the number of images behind it, and its p-value."""
    if not info.per_image:
        difference, parts = _set_differences(of, metric, first, second)
        if not of.supports_jackknife(parts):
            return difference, len(of.units), math.nan
        return difference, len(of.units), uncertainty.jackknife_test(difference, parts, of.block_sizes)

    differences, units = _image_differences(of, metric, first, second)
    if not len(units):
        return math.nan, 0, math.nan
    if metric == LATENCY:  # ranked by medians, so by which method is faster more often
        return float(np.median(differences)), len(units), uncertainty.mean_test(np.sign(differences), units)
    return math.fsum(differences) / len(units), len(units), uncertainty.mean_test(differences, units)


def _interval(
    of: CellScores, metric: str, info: MetricRecord, first: MethodRecord, second: MethodRecord
) -> uncertainty.Interval:
    if not info.per_image:
        return uncertainty.jackknife_interval(*_set_differences(of, metric, first, second), of.block_sizes)
    interval = uncertainty.median_interval if metric == LATENCY else uncertainty.student_interval
    return interval(*_image_differences(of, metric, first, second))


def _set_differences(
    of: CellScores, metric: str, first: MethodRecord, second: MethodRecord
) -> tuple[float, np.ndarray]:
    """On the whole set, and without each block."""
    (whole_a, parts_a), (whole_b, parts_b) = (of.per_set[*method.key, metric] for method in (first, second))
    return whole_a - whole_b, parts_a - parts_b


def _image_differences(
    of: CellScores, metric: str, first: MethodRecord, second: MethodRecord
) -> tuple[np.ndarray, np.ndarray]:
    """On the images that both have, and the units of those."""
    both = np.array([of.per_image[*method.key, metric] for method in (first, second)])
    paired = ~np.isnan(both).any(axis=0) & ~np.isinf(both).all(axis=0)
    both = both[:, paired]
    # Dropping an image that one method restored exactly would help the other: it counts as the best seen.
    finite = both[np.isfinite(both)]
    return np.subtract(*both.clip(finite.min(initial=np.inf), finite.max(initial=-np.inf))), of.units[paired]
