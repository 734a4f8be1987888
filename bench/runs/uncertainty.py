"""Intervals and tests on plain arrays. `units` numbers the independent unit of each value, from 0."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from inkmend.core.seeds import rng_for

ALPHA = 0.05
RESAMPLES = 2000
# With fewer degrees of freedom, resamples repeat a handful of units and their tails mean nothing.
BOOTSTRAP_FROM = 7
_MEDIAN_FROM = 6  # the whole range of five values holds the median only 94% of the time

Interval = tuple[float, float]
NO_INTERVAL: Interval = (math.nan, math.nan)


def mean_interval(values: np.ndarray, units: np.ndarray) -> Interval:
    """The wider on each side of Student's interval and the studentised bootstrap of whole units.

    Where there are units enough for the bootstrap, the interval stays within the range of the values.
    """
    sums, sizes = _totals(values, units)
    if len(sizes) < 2:
        return NO_INTERVAL
    mean, error = map(float, _mean_and_error(sums, sizes, np.ones(len(sizes))))
    freedom = degrees_of_freedom(sizes)
    margin = student_factor(freedom)
    if round(freedom) < BOOTSTRAP_FROM or not error > 0:
        return mean - margin * error, mean + margin * error
    means, errors = _mean_and_error(sums, sizes, _resamples(len(sizes)))
    # A resample of equal values has no spread of its own, but for rounding.
    pivots = (means - mean) / np.where(errors > 1e-6 * error, errors, error)
    low, high = np.quantile(pivots, [ALPHA / 2, 1 - ALPHA / 2])
    # Resamples that miss a lone outlier have almost no spread, so their pivots have no limit.
    ends = np.clip(
        [mean - max(margin, high) * error, mean + max(margin, -low) * error], values.min(), values.max()
    )
    return float(ends[0]), float(ends[1])


def median_interval(values: np.ndarray, units: np.ndarray) -> Interval:
    """Woodruff's: the interval for the share of values below the median, read back as quantiles."""
    low, high = mean_interval(np.sign(values - np.median(values)) / 2, units)
    if math.isnan(low) or len(values) < _MEDIAN_FROM:
        return NO_INTERVAL
    margin = min((high - low) / 2, 0.5)
    low, high = np.quantile(values, [0.5 - margin, 0.5 + margin])
    return float(low), float(high)


def mean_test(differences: np.ndarray, units: np.ndarray) -> float:
    """The two-sided p-value of a mean of zero. With one value a unit, this is the paired t-test."""
    sums, sizes = _totals(differences, units)
    if len(sizes) < 2:
        return math.nan
    mean, error = _mean_and_error(sums, sizes, np.ones(len(sizes)))
    return _p_value(float(mean), float(error), sizes)


def student_interval(differences: np.ndarray, units: np.ndarray) -> Interval:
    """The means that `mean_test` would not reject. It needs two units."""
    sums, sizes = _totals(differences, units)
    mean, error = map(float, _mean_and_error(sums, sizes, np.ones(len(sizes))))
    margin = student_factor(degrees_of_freedom(sizes)) * error
    return mean - margin, mean + margin


def jackknife_interval(whole: float, left_out: np.ndarray, sizes: np.ndarray) -> Interval:
    """From a statistic's values with each block, of so many images, left out in turn."""
    margin = student_factor(degrees_of_freedom(sizes)) * _jackknife_error(left_out)
    return whole - margin, whole + margin


def jackknife_test(whole: float, left_out: np.ndarray, sizes: np.ndarray) -> float:
    """The two-sided p-value of a difference of zero, from its values with each block left out."""
    return _p_value(whole, _jackknife_error(left_out), sizes)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values. A test that could not be made stays NaN and does not count."""
    made = np.flatnonzero(~np.isnan(p_values))
    order = made[np.argsort(p_values[made])]
    adjusted = np.full(len(p_values), math.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def degrees_of_freedom(sizes: np.ndarray) -> float:
    """Satterthwaite's, for the jackknife variance: K - 1 for K equal units, and fewer for unequal ones."""
    share = sizes / sizes.sum()
    scale = np.square(share / (1 - share))
    covariance = np.diag(1 / share) - 1  # of the units' mean residuals, were all images independent
    return float((scale @ np.diag(covariance)) ** 2 / (scale @ np.square(covariance) @ scale))


def _totals(values: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(values)  # so that the rows' order cannot reach the last digit
    sums, sizes = np.bincount(units[order], values[order]), np.bincount(units)
    return sums[sizes > 0], sizes[sizes > 0].astype(float)


def _mean_and_error(sums: np.ndarray, sizes: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and its jackknife standard error; each row of `drawn` says how often each unit counts."""
    total = drawn @ sizes
    mean = drawn @ sums / total
    # The floor only guards a unit that was not drawn.
    moves = (sums - mean[..., None] * sizes) / np.maximum(total[..., None] - sizes, 1)
    return mean, np.sqrt(np.einsum("...k,...k,...k->...", drawn, moves, moves) * (1 - 1 / len(sizes)))


@lru_cache(maxsize=4)
def _resamples(units: int) -> np.ndarray:
    return rng_for("bootstrap", units).multinomial(units, np.full(units, 1 / units), RESAMPLES).astype(float)


def _jackknife_error(left_out: np.ndarray) -> float:
    return float(np.sqrt((len(left_out) - 1) * np.var(left_out)))


def student_factor(freedom: float) -> float:
    """Standard errors in the half-width of an interval."""
    return float(special.stdtrit(freedom, 1 - ALPHA / 2))


def _p_value(estimate: float, error: float, sizes: np.ndarray) -> float:
    if error == 0:
        # All units agree exactly, which is as likely as so many tosses of a coin agreeing.
        return 1.0 if estimate == 0 else 2.0 ** (1 - len(sizes))
    return float(2 * special.stdtr(degrees_of_freedom(sizes), -abs(estimate) / error))
