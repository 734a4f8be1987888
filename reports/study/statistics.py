"""Means of tables of raters by cases, and the raters' agreement. `paintings` numbers each case's, from 0.

Raters and paintings are both samples: 40 raters of 12 images are not 480 independent draws.
"""

import math

import numpy as np
from scipy import special

from inkmend.reports.study.key import TOP_RATING
from inkmend.runs.uncertainty import NO_INTERVAL, Interval, degrees_of_freedom, student_factor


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
