import math

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.inception import InceptionScore
from torchmetrics.image.kid import KernelInceptionDistance, poly_kernel

from inkmend.metrics import sets
from inkmend.metrics.catalog import METRICS
from inkmend.metrics.sets import set_value


def draw(count, width, seed):
    """Correlated, non-negative features, like a network's."""
    rng = np.random.default_rng(seed)
    return np.abs(rng.normal(size=(count, width)) @ rng.normal(size=(width, width)) / 3).astype(np.float32)


def value(name, first, second, seed=0):
    return set_value(name, {METRICS[name].features: first}, {METRICS[name].features: second}, seed)


class AsGiven(torch.nn.Identity):
    num_features = 16


@pytest.mark.filterwarnings("ignore:Matrix is singular")
@pytest.mark.parametrize(("n", "m"), [(2, 2), (5, 9), (16, 17), (8, 200), (300, 200), (9000, 5000)])
def test_frechet_equals_clean_fid(n, m, clean_fid):
    first, second = draw(n, 16, 1), draw(m, 16, 2)
    expected = clean_fid.fid_from_feats(first.astype(float), second.astype(float))
    assert value("fid", first, second) == pytest.approx(expected, abs=1e-5)
    assert value("fd-dino", second, first) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("count", [2, 20])
def test_frechet_closed_forms_at_inception_width(count):
    rows = np.random.default_rng(0).random((count, 2048))
    mean = rows.mean(axis=0)
    assert 0 <= value("fid", rows, rows) < 1e-9
    assert value("fid", rows, rows + 0.5) == pytest.approx(2048 * 0.5**2)
    assert value("fid", rows, mean + 3 * (rows - mean)) == pytest.approx(4 * rows.var(axis=0, ddof=1).sum())


def test_frechet_of_a_resample_with_repeated_rows(clean_fid):
    picks = np.random.default_rng(0).integers(0, 40, 40)
    first, second = draw(40, 16, 1)[picks].astype(float), draw(40, 16, 2)[picks].astype(float)
    assert value("fid", first, second) == pytest.approx(clean_fid.fid_from_feats(first, second), abs=1e-5)
    assert value("fid", first[[0, 0]], second[[0, 0]]) == pytest.approx(np.square(first[0] - second[0]).sum())


def restorations(count):
    """Originals, and the same rows a little damaged."""
    originals = draw(count, 16, 1).astype(float)
    return originals, 0.9 * originals + np.random.default_rng(2).normal(0.4, 0.2, originals.shape)


def library(metric, first, second):
    metric.update(torch.from_numpy(first), real=True)
    metric.update(torch.from_numpy(second), real=False)
    return metric.compute()


@pytest.mark.filterwarnings("ignore:Metric .* will save all")
@pytest.mark.parametrize("count", [2, 50])
def test_distances_equal_the_libraries_but_for_the_pairs_of_an_image_with_itself(count, clean_fid):
    first, second = restorations(count)
    fid = library(FrechetInceptionDistance(AsGiven()), first, second)
    assert value("fid", first, second) == pytest.approx(float(fid), abs=1e-4)
    kernel = poly_kernel(torch.from_numpy(first), torch.from_numpy(second)).numpy()
    own_pairs = 2 * (kernel[~np.eye(count, dtype=bool)].mean() - kernel.mean())
    kid, _ = library(KernelInceptionDistance(AsGiven(), subsets=2, subset_size=count), first, second)
    assert value("kid", first, second) + own_pairs == pytest.approx(float(kid))
    assert value("kd-dino", first, second) + own_pairs == pytest.approx(
        clean_fid.kernel_distance(first, second)
    )


@pytest.mark.parametrize("name", ["kid", "kid-tv", "kd-dino"])
@pytest.mark.parametrize("count", [2, 33, 5000])
def test_a_perfect_method_has_a_kernel_distance_of_exactly_zero(name, count):
    rows = draw(count, 16, 1)
    assert value(name, rows, rows.copy()) == 0


@pytest.mark.parametrize("count", [2000, 4200], ids=["whole", "in subsets"])
def test_a_large_set_keeps_the_published_kid(count, clean_fid, monkeypatch):
    """clean-fid averages random subsets of 1,000, so its own value is only good to a few percent."""
    monkeypatch.setattr(np.random, "choice", np.random.default_rng(0).choice)
    first, second = restorations(count)
    published = clean_fid.kernel_distance(first, second, num_subsets=20)
    assert value("kid", first, second) == pytest.approx(published, rel=0.05)


def test_kid_expects_the_same_value_at_any_n_and_in_subsets(monkeypatch):
    first, second = restorations(1200)
    whole = value("kid", first, second)
    for size in (8, 100):
        monkeypatch.setattr(sets, "_BLOCK", size)
        estimate = value("kid", first, second)
        assert estimate == pytest.approx(whole, rel=0.02)
        assert estimate == value("kid", first, second) != value("kid", first, second, seed=1)


def test_restoring_some_images_exactly_lowers_kid():
    first, second = restorations(200)
    half = np.concatenate([first[:100], second[100:]])
    assert value("kid", first, half) == pytest.approx(value("kid", first, second) / 4, rel=0.2)


@pytest.mark.filterwarnings("ignore:Metric .* will save all", "ignore:std")
def test_inception_score_of_a_small_set_is_one_split():
    logits = draw(9, 16, 1) * 3
    metric = InceptionScore(AsGiven(), splits=1)
    metric.update(torch.from_numpy(logits))
    classes = softmax(logits.astype(float), axis=1)
    ours = set_value("is", {}, {"logits": logits}, 0)
    assert ours == pytest.approx(float(metric.compute()[0]), abs=1e-4)
    assert ours == pytest.approx(math.exp(entropy(classes, classes.mean(axis=0), axis=1).mean()))


@pytest.mark.parametrize(("count", "expected"), [(7, 7), (999, 999), (1000, 100)])
def test_inception_score_of_distinct_certain_classes_is_the_split_size(count, expected):
    logits = np.eye(count, 1008, dtype=np.float32) * 1000
    assert value("is", logits, logits) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["fid", "kid", "is"])
def test_the_order_of_the_images_does_not_matter(name, monkeypatch):
    monkeypatch.setattr(sets, "_BLOCK", 300)
    first, second = draw(1100, 8, 1), draw(1100, 8, 2)
    order = np.random.default_rng(0).permutation(1100)
    assert value(name, first[order], second[order]) == pytest.approx(value(name, first, second), rel=1e-10)


@pytest.mark.parametrize("name", ["fid", "kid", "is", "fd-dino", "kd-dino"])
@pytest.mark.parametrize("count", [0, 1])
def test_fewer_than_two_images_are_undefined(name, count):
    assert math.isnan(value(name, draw(count, 8, 1), draw(count, 8, 2)))
