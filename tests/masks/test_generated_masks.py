import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.stats import kstest

from inkmend.core.errors import BadInput
from inkmend.masks.canvas import cut
from inkmend.masks.kinds import KINDS, generate
from inkmend.masks.ratio import RatioBin

SQUARE = (256, 256)


def masks(kind, low, high, count, shape=SQUARE):
    return [generate(kind, RatioBin(low, high), shape, 0, f"painting{n}") for n in range(count)]


def test_listing_the_kinds_loads_no_array_library():
    code = "import sys, inkmend.masks.kinds, inkmend.masks.ratio; print({'numpy', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("kind", KINDS)
def test_every_mask_lies_inside_its_bin(kind):
    cases = [
        (low, high, shape)
        for row, (low, high) in enumerate([(0, 1), (1, 10), (25, 26), (60, 70), (89, 90)])
        for shape in [(16, 16), (37, 301), (3000, 16), SQUARE][row % 2 :: 2]
    ]
    for seed, (low, high, shape) in enumerate([*cases, (20, 30, (600, 1300))]):
        hole = generate(kind, RatioBin(low, high), shape, seed, "山水")
        assert hole.shape == shape and hole.dtype == bool and hole.any()
        assert low * hole.size <= 100 * hole.sum() < high * hole.size


@pytest.mark.parametrize("kind", KINDS)
def test_a_mask_follows_from_its_arguments(kind):
    ratio = RatioBin(20, 30)
    first = generate(kind, ratio, (64, 64), 0, "a")
    assert not np.array_equal(first, generate(kind, ratio, (64, 64), 1, "a"))
    assert not np.array_equal(first, generate(kind, ratio, (64, 64), 0, "b"))
    assert np.array_equal(first, generate(kind, ratio, (64, 64), 0, "a"))


@pytest.mark.parametrize("kind", KINDS)
def test_damage_keeps_its_place_at_a_larger_size(kind):
    (small,), (large,) = masks(kind, 20, 30, 1), masks(kind, 20, 30, 1, (768, 768))
    assert (small & large[1::3, 1::3]).sum() > 0.9 * small.sum()


@pytest.mark.parametrize("kind", KINDS)
def test_damage_favours_no_side(kind):
    often = np.mean(masks(kind, 20, 30, 24, (32, 32)), axis=0)
    for half in (often[:16], often[16:], often[:, :16], often[:, 16:]):
        assert half.mean() == pytest.approx(0.25, abs=0.08)


def test_areas_are_spread_evenly_through_the_bin():
    areas = [hole.mean() for hole in masks("box", 20, 30, 400, (64, 64))]
    assert kstest(areas, "uniform", args=(0.2, 0.1)).pvalue > 0.01


def test_kinds_have_their_own_shapes():
    def median(kind, measure):
        return np.median([measure(hole.astype(np.uint8)) for hole in masks(kind, 10, 20, 7)])

    def depth(hole):
        return cv2.distanceTransform(hole, cv2.DIST_L2, 5)[hole > 0].mean()

    def pieces(hole):
        return cv2.connectedComponents(hole)[0] - 1

    def direction(hole):
        edges = [np.count_nonzero(np.diff(hole, axis=axis)) for axis in (0, 1)]
        return max(edges) / min(edges)

    assert median("crack", depth) < median("flake", depth) < median("box", depth)
    assert median("box", pieces) <= 5 and median("mould", pieces) > 100
    assert median("crease", direction) > 2 > median("crack", direction)


@pytest.mark.parametrize("count", [0, 1, 17, 30])
def test_a_cut_is_exact_despite_ties(count):
    onset = np.random.default_rng(0).integers(3, size=(5, 6)).astype(np.float32)
    assert set(np.flatnonzero(cut(onset, count))) == set(np.argsort(onset, None, kind="stable")[:count])


@pytest.mark.parametrize(
    ("kind", "ratio", "shape", "message"),
    [
        ("mold", RatioBin(20, 30), SQUARE, "Did you mean 'mould'"),
        ("box", RatioBin(85, 95), SQUARE, "less than 90%"),
        ("box", RatioBin(26, 27), (4, 4), "no whole number of pixels"),
        ("box", RatioBin(20, 30), (0, 8), "no whole number of pixels"),
    ],
)
def test_the_impossible_is_refused(kind, ratio, shape, message):
    with pytest.raises(BadInput, match=message):
        generate(kind, ratio, shape, 0, "a")
