"""From ratings to scores, paired tests and agreement. `paintings` numbers each case's painting, from 0.

Raters and paintings are both samples: 40 raters of 12 images are not 480 independent draws.
"""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from inkmend.reports.leaderboard import Mark
from inkmend.reports.study.answers import OVERALL, TOP_RATING, Key, Panel
from inkmend.runs.uncertainty import ALPHA, NO_INTERVAL, Interval, degrees_of_freedom, holm, student_factor


@dataclass(frozen=True)
class StudyResults:
    key: Key
    panel: Panel
    scores: pd.DataFrame
    comparisons: pd.DataFrame
    agreement: pd.DataFrame
    ratings: pd.DataFrame


def score(key: Key, panel: Panel) -> StudyResults:
    paintings = np.array([case.painting for case in key.cases])
    by_criterion = {name: panel.ratings[..., [index]] for index, name in enumerate(key.criteria)}
    agreed = [
        (name, alpha(ratings), *alpha_interval(ratings, paintings)) for name, ratings in by_criterion.items()
    ]
    if len(key.criteria) > 1:
        by_criterion[OVERALL] = panel.ratings
    scores, comparisons = [], []
    for criterion, ratings in by_criterion.items():
        own = {method: ratings[:, :, index] for index, method in enumerate(key.methods)}
        pairs = _pairs(own, paintings)
        marks = _marks(pairs)
        comparisons += [{"track": key.track.value, "criterion": criterion, **pair} for pair in pairs]
        scores += [
            {
                "method": method,
                "track": key.track.value,
                "criterion": criterion,
                **_estimate(given, paintings),
                "mark": marks.get(method, Mark.NONE).value,
            }
            for method, given in own.items()
        ]
    return StudyResults(
        key,
        panel,
        pd.DataFrame(scores),
        pd.DataFrame(
            comparisons, columns=["track", "criterion", "first", "second", "difference", "p", "p_holm"]
        ),
        pd.DataFrame(agreed, columns=["criterion", "alpha", "ci_low", "ci_high"]),
        _rows(key, panel),
    )


def _estimate(ratings: np.ndarray, paintings: np.ndarray) -> dict[str, float]:
    """The mean is TCSMAF's Eq. 17, with each rating as its own weight."""
    frequencies = np.bincount(ratings.ravel(), minlength=TOP_RATING + 1)
    low, high = np.clip(mean_interval(ratings.mean(axis=2), paintings), 0, TOP_RATING)
    return {
        "score": ratings.mean(),
        "ci_low": low,
        "ci_high": high,
        "raters": ratings.shape[0],
        "images": ratings.shape[1],
        **{f"f{rating}": frequency for rating, frequency in enumerate(frequencies)},
    }


def _pairs(ratings: dict[str, np.ndarray], paintings: np.ndarray) -> list[dict[str, Any]]:
    """The higher score is first in each pair, and the leader's pairs come first."""
    pairs: list[dict[str, Any]] = []
    for first, second in combinations(sorted(ratings, key=lambda method: -ratings[method].sum()), 2):
        differences = (ratings[first] - ratings[second]).mean(axis=2)
        p = mean_test(differences, paintings)
        pairs.append({"first": first, "second": second, "difference": differences.mean(), "p": p})
    adjusted = holm(np.array([pair["p"] for pair in pairs]))
    return [pair | {"p_holm": p} for pair, p in zip(pairs, adjusted, strict=True)]


def _marks(pairs: list[dict[str, Any]]) -> dict[str, Mark]:
    if not pairs or math.isnan(pairs[0]["p"]):
        return {}
    leader = pairs[0]["first"]
    close = [pair["second"] for pair in pairs if pair["first"] == leader and pair["p_holm"] >= ALPHA]
    return dict.fromkeys([leader, *close], Mark.NOT_SEPARATED if close else Mark.BEST)


def _rows(key: Key, panel: Panel) -> pd.DataFrame:
    rater, case, method, criterion = np.indices(panel.ratings.shape).reshape(4, -1)
    cases = pd.DataFrame([case.model_dump(exclude={"items"}) for case in key.cases]).iloc[case]
    return pd.DataFrame(
        {
            "rater": np.array(panel.raters)[rater],
            "method": np.array(key.methods)[method],
            "track": key.track.value,
            **{name: column.to_numpy() for name, column in cases.items()},
            "criterion": np.array(key.criteria)[criterion],
            "rating": panel.ratings.ravel(),
        }
    )


def mean_interval(table: np.ndarray, paintings: np.ndarray) -> Interval:
    error, freedom = _error(table, paintings)
    if not error > 0:  # equal ratings show that the scale is coarse, not that the mean is certain
        return NO_INTERVAL
    margin = student_factor(freedom) * error
    return float(table.mean()) - margin, float(table.mean()) + margin


def mean_test(differences: np.ndarray, paintings: np.ndarray) -> float:
    """The two-sided p-value of a mean of zero."""
    error, freedom = _error(differences, paintings)
    mean = float(differences.mean())
    if error == 0:  # all agree exactly, which is as likely as so many tosses of a coin agreeing
        return 1.0 if math.isclose(mean, 0, abs_tol=1e-9) else 2.0**-freedom
    return float(2 * special.stdtr(freedom, -abs(mean) / error))


def _error(table: np.ndarray, paintings: np.ndarray) -> tuple[float, float]:
    """Clustered by rater and by painting. With one case a painting, this is the two-way random-effects
    ANOVA's (MS raters + MS cases - MS residual) / N, but never less than either factor's share alone.
    """
    (raters, cases), sizes = table.shape, np.bincount(paintings)
    if raters < 2 or len(sizes) < 2:
        return math.nan, math.nan
    # How far each rater's mean moves when each painting is left out.
    membership = paintings[:, None] == np.arange(len(sizes))
    moves = (table - table.mean(axis=1, keepdims=True)) @ membership / (cases - sizes)
    by_rater = table.mean(axis=1).var(ddof=1) / raters
    by_painting = np.square(moves.mean(axis=0)).sum() * (1 - 1 / len(sizes))
    in_both = moves.var(axis=0, ddof=1).sum() / raters * (1 - 1 / len(sizes))
    variance = max(by_rater + by_painting - in_both, by_rater, by_painting)
    return math.sqrt(round(variance, 20)), min(raters - 1, degrees_of_freedom(sizes))


def alpha(ratings: np.ndarray) -> float:
    """Krippendorff's, for ordinal ratings. Raters are the first axis, and NaN stands for no rating."""
    counts = (ratings.reshape(len(ratings), -1, 1) == np.arange(TOP_RATING + 1)).sum(axis=0)
    counts = counts[counts.sum(axis=1) > 1]
    totals = counts.sum(axis=0)
    ranks = totals.cumsum() - totals / 2
    distance = np.square(ranks[:, None] - ranks)
    by_chance = totals @ distance @ totals
    if not by_chance:
        return math.nan
    observed = (((counts @ distance) * counts).sum(axis=1) / (counts.sum(axis=1) - 1)).sum()
    return float(1 - (totals.sum() - 1) * observed / by_chance)


def alpha_interval(ratings: np.ndarray, paintings: np.ndarray) -> Interval:
    """From rater x case x method. The jackknife's variances over raters and over paintings are added."""
    sizes = np.bincount(paintings)
    if len(ratings) < 3 or len(sizes) < 3:
        return NO_INTERVAL
    without_rater = [alpha(np.delete(ratings, rater, axis=0)) for rater in range(len(ratings))]
    without_painting = [alpha(ratings[:, paintings != painting]) for painting in range(len(sizes))]
    variance = sum((len(values) - 1) * np.var(values) for values in (without_rater, without_painting))
    if not variance > 0:
        return NO_INTERVAL
    freedom = min(len(ratings) - 1, degrees_of_freedom(sizes))
    # Symmetric on Fisher's scale for an intraclass correlation: on alpha's own it would cover too rarely.
    whole, raters = alpha(ratings), len(ratings)
    between, within = 1 + (raters - 1) * whole, 1 - whole
    margin = student_factor(freedom) * math.sqrt(variance) * raters / (between * within)
    ends = special.expit(math.log(between / within / (raters - 1)) + np.array([-margin, margin]))
    low, high = (raters * ends - 1) / (raters - 1)
    return float(low), float(high)
