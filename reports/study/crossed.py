"""The mean of a table of raters by cases, where both are samples. `paintings` numbers each case's, from 0.

An interval over the ratings alone would take 40 raters of 12 images for 480 independent draws.
"""

import math

import numpy as np
from scipy import special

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
