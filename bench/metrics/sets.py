"""Metrics of a whole set, from its images' stacked features. Needs no network and no torch."""

import math
from collections.abc import Mapping
from itertools import product
from pkgutil import resolve_name

import numpy as np

from inkmend.core.seeds import rng_for
from inkmend.metrics.catalog import METRICS

_SPLITS = 10
_SPLIT_FROM = 1000  # images; a split's score cannot exceed its size
_BLOCK = 4096  # rows held in float64 at once


def set_value(
    name: str,
    reference: Mapping[str, np.ndarray],
    restored: Mapping[str, np.ndarray],
    seed: int,
    paired: bool = True,
) -> float:
    """One set metric, or NaN for too few images. `paired` rows are in any order, the same on both sides."""
    info = METRICS[name]
    if len(restored[info.features]) < info.min_images:
        return math.nan
    formula = info.formula if paired or not info.unpaired else info.unpaired
    return resolve_name(formula)(reference.get(info.features), restored[info.features], seed)


def miou_formula(reference: None, restored: np.ndarray, seed: int) -> float:
    return mean_iou(restored)


def mean_iou(confusions: np.ndarray) -> float:
    """From one confusion matrix for the whole set; classes that are neither true nor read are left out."""
    counts = confusions.sum(axis=0, dtype=np.int64)
    overlap = np.diag(counts)
    union = counts.sum(axis=0) + counts.sum(axis=1) - overlap
    seen = union > 0
    return float(np.mean(overlap[seen] / union[seen])) if seen.any() else math.nan


def frechet_distance(first: np.ndarray, second: np.ndarray, seed: int = 0) -> float:
    """Between the Gaussians fitted to two sets of rows, with N - 1 covariances.

    With covariances A'A and B'B, the trace of the root of their product is the sum of the singular
    values of AB'. Unlike a matrix square root, that stays accurate when there are fewer rows than columns.
    """
    (mean_a, a), (mean_b, b) = _gaussian(first), _gaussian(second)
    shared = np.linalg.svd(a @ b.T, compute_uv=False).sum()
    distance = np.square(mean_a - mean_b).sum() + np.square(a).sum() + np.square(b).sum() - 2 * shared
    return max(float(distance), 0.0)  # equal sets can round to just below zero


def kernel_distance(originals: np.ndarray, restored: np.ndarray, seed: int) -> float:
    """Unbiased squared MMD of paired rows (Gretton et al. 2012, eq. 4), under the kernel (x.y / d + 1)^3.

    A large set is dealt into subsets, which bounds the time and memory and leaves the expectation as it is.
    """
    order = rng_for(seed, "kernel distance").permutation(_content_order(originals, restored))
    subsets = np.array_split(order, math.ceil(len(order) / _BLOCK))
    return float(np.mean([_paired_mmd(originals[subset], restored[subset]) for subset in subsets]))


def unpaired_kernel_distance(first: np.ndarray, second: np.ndarray, seed: int) -> float:
    """Unbiased squared MMD of two independent sets (Gretton et al. 2012, eq. 3), on all their rows."""
    return _mean_kernel(first) + _mean_kernel(second) - 2 * _mean_kernel(first, second)


def inception_score(originals: np.ndarray | None, logits: np.ndarray, seed: int) -> float:
    """The exponential of the mean KL divergence of each image's classes from its split's."""
    order = rng_for(seed, "inception score").permutation(_content_order(logits))
    scores = []
    for split in np.array_split(order, _SPLITS if len(logits) >= _SPLIT_FROM else 1):
        rows = logits[split].astype(np.float64)
        log_p = rows - np.logaddexp.reduce(rows, axis=1, keepdims=True)
        log_marginal = np.logaddexp.reduce(log_p, axis=0) - math.log(len(rows))
        scores.append(math.exp((np.exp(log_p) * (log_p - log_marginal)).sum(axis=1).mean()))
    return float(np.mean(scores))


def _gaussian(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and a matrix A, no taller than wide, whose A'A is the covariance."""
    mean = rows.mean(axis=0, dtype=np.float64)
    factor = np.empty((0, rows.shape[1]))
    for start in range(0, len(rows), _BLOCK):
        factor = np.concatenate([factor, rows[start : start + _BLOCK] - mean])
        if len(factor) > rows.shape[1]:
            factor = np.asarray(np.linalg.qr(factor, mode="r"))
    return mean, factor / math.sqrt(len(rows) - 1)


def _content_order(*sides: np.ndarray) -> np.ndarray:
    """An order that follows from the rows themselves, so a seed draws the same ones in any order."""
    keys = []
    for rows in reversed(sides):  # the last key decides first
        keys += [rows[:, 0], np.einsum("ij,ij->i", rows, rows, dtype=np.float64)]
    return np.lexsort(keys)


def _paired_mmd(originals: np.ndarray, restored: np.ndarray) -> float:
    changed = (originals != restored).any(axis=1)  # the terms of the others cancel, but for rounding
    x, y = originals[changed].astype(np.float64), restored[changed].astype(np.float64)
    total = _kernel_sum(x, x) + _kernel_sum(y, y) - 2 * _kernel_sum(x, y)
    return total / (len(originals) * (len(originals) - 1))


def _mean_kernel(first: np.ndarray, second: np.ndarray | None = None) -> float:
    """Over all pairs across two sets, or over the pairs of different rows of one."""
    other, total = first if second is None else second, 0.0
    for top, left in product(range(0, len(first), _BLOCK), range(0, len(other), _BLOCK)):
        x, y = first[top : top + _BLOCK].astype(np.float64), other[left : left + _BLOCK].astype(np.float64)
        total += _kernel_sum(x, y, diagonal=second is not None or top != left)
    return total / (len(first) * (len(first) - 1 if second is None else len(second)))


def _kernel_sum(first: np.ndarray, second: np.ndarray, diagonal: bool = False) -> float:
    """Without the `diagonal`, no image is compared with itself or its own restoration."""
    base = first @ second.T / first.shape[1] + 1
    if not diagonal:
        np.fill_diagonal(base, 0)
    return float((base * base * base).sum())
