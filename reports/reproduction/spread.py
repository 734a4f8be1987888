"""A difference between two variants, when both the trainings and the test paintings are samples."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from inkmend.reports.statistics import Evidence
from inkmend.reports.uncertainty import ALPHA, degrees_of_freedom

_LEAST_P = 1e-12

Keys = list[tuple[str, ...]]  # into an `Evidence`, one for each training seed


@dataclass(frozen=True)
class Difference:
    value: float
    errors: tuple[tuple[float, float], ...]  # each source's standard error and degrees of freedom

    def reach(self, tail: float = ALPHA / 2) -> float:
        """Banerjee's (1961): each source with its own Student factor.

        Pooled degrees of freedom would take two seeds that happen to agree for proof that all do.
        """
        return math.hypot(*(error * special.stdtrit(freedom, tail) for error, freedom in self.errors))

    def p_above_zero(self) -> float:
        """The one-sided p-value; 1 for a difference that is not above zero at all."""
        if self.value <= 0:
            return 1.0
        if self.reach(_LEAST_P) <= self.value:
            return _LEAST_P
        return float(optimize.brentq(lambda tail: self.reach(tail) - self.value, _LEAST_P, 0.5, xtol=1e-15))


def seed_errors(by_seed: np.ndarray) -> tuple[tuple[float, float], ...]:
    """None for one seed, which says nothing about them."""
    count = len(by_seed)
    return ((float(by_seed.std(ddof=1)) / math.sqrt(count), count - 1),) if count > 1 else ()


def paired(by_seed: np.ndarray, left_out: np.ndarray, sizes: np.ndarray) -> Difference:
    """From each seed's difference, and their mean with each unit of so many images left out in turn."""
    jackknife = math.sqrt((len(sizes) - 1) * left_out.var())
    return Difference(float(by_seed.mean()), ((jackknife, degrees_of_freedom(sizes)), *seed_errors(by_seed)))


def difference(of: Evidence, first: Keys, second: Keys) -> Difference | None:
    """First minus second, paired by seed and by image. None where the paintings do not allow a test."""
    if first[0] in of.per_image:
        return _of_means(
            np.array([[of.per_image[key] for key in keys] for keys in (first, second)]), of.units
        )
    whole, parts = (
        np.array([of.per_set[a][part] - of.per_set[b][part] for a, b in zip(first, second, strict=True)])
        for part in (0, 1)
    )
    left_out = parts.mean(axis=0)
    return paired(whole, left_out, of.block_sizes) if of.supports_jackknife(left_out) else None


def _of_means(values: np.ndarray, units: np.ndarray) -> Difference | None:
    """`values` is by variant, seed and image."""
    kept = ~np.isnan(values).all(axis=(0, 1)) & ~np.isinf(values).all(axis=(0, 1))
    values = values[..., kept]
    _, units, sizes = np.unique(units[kept], return_inverse=True, return_counts=True)
    # A variant must not win by having no score on the images that it finds hard.
    if len(sizes) < 2 or np.isnan(values).any():
        return None
    finite = values[np.isfinite(values)]  # an exact restoration counts as the best seen
    differences = np.subtract(*values.clip(finite.min(), finite.max()))
    sums = np.bincount(units, differences.mean(axis=0))
    return paired(differences.mean(axis=1), (sums.sum() - sums) / (sizes.sum() - sizes), sizes)
