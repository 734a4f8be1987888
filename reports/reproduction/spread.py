"""A difference between two variants, when both the trainings and the test paintings are samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize, special

from inkmend.runs.statistics import CellScores
from inkmend.runs.uncertainty import ALPHA, degrees_of_freedom

_LEAST_P = 1e-12
_POWER = 0.8

Keys = Sequence[tuple[str, ...]]  # into a `CellScores`, one for each training seed


@dataclass(frozen=True)
class Effect:
    """One variant's value is `factor` times another's, plus `offset`."""

    factor: float = 1
    offset: float = 0


NO_EFFECT = Effect()


@dataclass(frozen=True)
class Difference:
    value: float
    errors: tuple[tuple[float, float], ...]  # each source's standard error and degrees of freedom
    lasting: float = 0  # the part of the paintings' error that no number of seeds would remove

    def __neg__(self) -> Self:
        return replace(self, value=-self.value)

    def margin(self, tail: float = ALPHA / 2) -> float:
        """Banerjee's (1961): each source with its own Student factor.

        Pooled degrees of freedom would take two seeds that happen to agree for proof that all do.
        """
        return math.hypot(*(error * special.stdtrit(freedom, tail) for error, freedom in self.errors))

    def p_above_zero(self) -> float:
        """The one-sided p-value; 1 for a difference that is not above zero at all."""
        if self.value <= 0:
            return 1.0
        if self.margin(_LEAST_P) <= self.value:
            return _LEAST_P
        return float(optimize.brentq(lambda tail: self.margin(tail) - self.value, _LEAST_P, 0.5, xtol=1e-15))

    def with_seeds(self, count: int) -> Self:
        """As far from zero as four in five repeats with so many seeds would find it, if it is as measured."""
        (by_paintings, freedom), (by_seeds, seeds_freedom) = self.errors
        share = (seeds_freedom + 1) / count
        by_paintings = math.sqrt(share * by_paintings**2 + (1 - share) * self.lasting**2)
        by_seeds *= math.sqrt(share)
        value = math.copysign(max(abs(self.value) - special.ndtri(_POWER) * by_seeds, 0), self.value)
        return replace(self, value=value, errors=((by_paintings, freedom), (by_seeds, count - 1)))


def seed_errors(by_seed: np.ndarray) -> tuple[tuple[float, float], ...]:
    """None for one seed, which says nothing about them."""
    count = len(by_seed)
    return ((float(by_seed.std(ddof=1)) / math.sqrt(count), count - 1),) if count > 1 else ()


def _freedom(sizes: np.ndarray) -> float:
    """Satterthwaite's, whether a painting's crops are independent or all alike: the fewer of the two.

    A table's verdicts lie far out in the tails, where the first alone gives too many.
    """
    share = sizes / sizes.sum()
    residuals = (np.eye(len(sizes)) - share) * (share / (1 - share))[:, None]
    covariance = residuals @ residuals.T
    return min(degrees_of_freedom(sizes), float(np.trace(covariance) ** 2 / np.square(covariance).sum()))


def _paired(by_seed: np.ndarray, left_out: np.ndarray, sizes: np.ndarray) -> Difference:
    """From each seed's difference, whole and with each unit of so many images left out in turn."""
    mean, inflation = left_out.mean(axis=0), len(sizes) - 1
    jackknife = inflation * mean.var()
    # Each training does better on some paintings than the others do, and that averages out over seeds.
    passing = inflation * (left_out - mean).var(axis=1).mean() / max(len(by_seed) - 1, 1)
    errors = (math.sqrt(jackknife), _freedom(sizes)), *seed_errors(by_seed)
    return Difference(float(by_seed.mean()), errors, math.sqrt(max(jackknife - passing, 0)))


def difference(of: CellScores, first: Keys, second: Keys, effect: Effect = NO_EFFECT) -> Difference | None:
    """First minus what `effect` makes of second, paired by seed and by image.

    None where the paintings do not allow a test.
    """

    def contrast(values: np.ndarray) -> np.ndarray:
        return values[0] - effect.factor * values[1] - effect.offset

    if first[0] in of.per_set:
        whole, left_out = (
            contrast(np.array([[of.per_set[key][part] for key in keys] for keys in (first, second)]))
            for part in (0, 1)
        )
        return _paired(whole, left_out, of.block_sizes) if of.supports_jackknife(left_out.mean(0)) else None

    values = np.array([[of.per_image[key] for key in keys] for keys in (first, second)])
    kept = ~np.isnan(values).all(axis=(0, 1))
    values = values[..., kept]
    _, units, sizes = np.unique(of.units[kept], return_inverse=True, return_counts=True)
    # A variant must not win by having no score on the images that it finds hard.
    if len(sizes) < 2 or np.isnan(values).any():
        return None
    differences = contrast(values)
    sums = np.array([np.bincount(units, of_seed) for of_seed in differences])
    return _paired(
        differences.mean(axis=1), (sums.sum(axis=1)[:, None] - sums) / (sizes.sum() - sizes), sizes
    )
