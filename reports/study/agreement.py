"""Krippendorff's alpha for ordinal ratings: 1 where raters agree wholly, 0 where only as by chance."""

import math

import numpy as np
from scipy import special

from inkmend.reports.study.key import TOP_RATING
from inkmend.runs.uncertainty import NO_INTERVAL, Interval, degrees_of_freedom, student_factor

_SCALE = np.arange(TOP_RATING + 1)


def alpha(ratings: np.ndarray) -> float:
    """Raters are the first axis, and the rest are what they rated. NaN stands for no rating."""
    counts = (ratings.reshape(len(ratings), -1, 1) == _SCALE).sum(axis=0)
    counts = counts[counts.sum(axis=1) > 1]
    totals = counts.sum(axis=0)
    ranks = totals.cumsum() - totals / 2
    distance = np.square(ranks[:, None] - ranks)
    if not (by_chance := totals @ distance @ totals):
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
