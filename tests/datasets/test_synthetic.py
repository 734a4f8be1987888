import subprocess
import sys

import cv2
import numpy as np
import pytest

from inkmend.core.errors import BadInput
from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic import SyntheticDataset, paint
from inkmend.datasets.synthetic.brush import segments, strokes
from inkmend.datasets.synthetic.figures import boat, bridge, building
from inkmend.datasets.synthetic.land import mountain
from inkmend.datasets.synthetic.sheet import SIDE, STYLES, Sheet
from inkmend.datasets.synthetic.trees import KINDS, tree
from inkmend.datasets.synthetic.water import mist


@pytest.fixture(scope="module")
def paintings():
    dataset = SyntheticDataset("val")
    return [dataset.load(name, None) for name in dataset.names[:16]]


@pytest.fixture
def sheet():
    sheet = Sheet(np.random.default_rng(0), STYLES["monochrome"], SIDE)
    sheet.set_horizon(200)
    return sheet


def test_arrays_follow_the_conventions(paintings):
    for painting in paintings:
        assert (painting.image.shape, painting.image.dtype) == ((256, 256, 3), np.uint8)
        assert (painting.labels.shape, painting.labels.dtype) == ((256, 256), np.uint8)
        assert (painting.depth.shape, painting.depth.dtype) == ((256, 256), np.float32)
        assert 0 <= painting.depth.min() < painting.depth.max() <= 1


def test_every_class_occurs(paintings):
    assert set(np.unique([painting.labels for painting in paintings])) == set(Class)


def test_trees_are_darker_and_nearer_than_the_sky(paintings):
    for painting in paintings:
        sky, trees = painting.labels == Class.SKY, painting.labels == Class.TREES
        assert painting.image[trees].mean() < painting.image[sky].mean() - 10
        assert painting.depth[trees].mean() < painting.depth[sky].min() == 1


def test_a_name_always_gives_the_same_painting_and_no_other_name_does(paintings):
    again = SyntheticDataset("val").load("val-0003", 256)
    for field in ("image", "labels", "depth"):
        assert np.array_equal(getattr(again, field), getattr(paintings[3], field))
    assert len({painting.image.tobytes() for painting in paintings}) == len(paintings)


@pytest.mark.parametrize("size", [16, 101, 700])
def test_every_size_shows_the_same_composition(paintings, size):
    resized, usual = SyntheticDataset("val").load("val-0000", size), paintings[0]
    assert resized.image.shape == (size, size, 3)
    small = [
        cv2.resize(p.image, (16, 16), interpolation=cv2.INTER_AREA).astype(int) for p in (resized, usual)
    ]
    assert np.abs(small[0] - small[1]).mean() < 4
    labels = cv2.resize(usual.labels, (size, size), interpolation=cv2.INTER_NEAREST_EXACT)
    assert (labels == resized.labels).mean() > 0.93


def test_splits_share_no_seed(monkeypatch):
    monkeypatch.setattr("inkmend.datasets.synthetic.paint", lambda seed, size: seed)
    datasets = [SyntheticDataset(split) for split in ("train", "val", "test")]
    assert [len(dataset.names) for dataset in datasets] == [600, 32, 32]
    assert len({dataset.load(name, None) for dataset in datasets for name in dataset.names}) == 664


SUBJECTS = [
    (Class.MOUNTAIN, lambda sheet: mountain(sheet, 256, 400, 300, 300, 0, 0.8)),
    (Class.BUILDING, lambda sheet: building(sheet, 256, 400, 50, storeys=2)),
    (Class.BRIDGE, lambda sheet: bridge(sheet, 256, 400, 90)),
    (Class.BOAT, lambda sheet: boat(sheet, 256, 400, 70)),
    *[(Class.TREES, lambda sheet, k=k: tree(sheet, k, 256, 400, 200, 0, 1)) for k in sorted(set(KINDS))],
]


@pytest.mark.parametrize(("label", "draw"), SUBJECTS)
def test_labels_lie_on_the_ink(sheet, label, draw):
    draw(sheet)
    ink, labelled = sheet.pigments[0], ~np.isin(sheet.labels, (Class.SKY, Class.RIVER))
    assert np.bincount(sheet.labels[labelled]).argmax() == label
    near = cv2.dilate(labelled.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
    assert ink[near].sum() > 0.85 * ink.sum()
    # A region takes in the gaps between twigs or railings, but does not stray from the strokes.
    assert (cv2.dilate(ink, np.ones((9, 9), np.uint8))[labelled] > 0).mean() > 0.95


def test_mist_is_cloud_only_where_it_hides_something(sheet):
    mountain(sheet, 256, 400, 300, 300, 0, 0.8)
    before, ink = sheet.labels.copy(), sheet.pigments[0].copy()
    mist(sheet, 256, 300, 500, 20)
    clouds = sheet.labels == Class.CLOUDS
    assert set(np.unique(before[clouds])) <= {Class.MOUNTAIN, Class.TREES}
    assert sheet.pigments[0][clouds].sum() < 0.3 * ink[clouds].sum()


def test_a_stroke_beyond_the_sheet_leaves_no_mark(sheet):
    for ends in ((-90, -90, -40, -40), (600, 100, 700, 300)):
        strokes(sheet, segments(ends), 4, 1, spread=2)
    assert not sheet.pigments.any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: paint(0, 15), "from 16 to 4096"),
        (lambda: paint(0, 100_000), "from 16 to 4096"),
        (lambda: SyntheticDataset("tset"), "Did you mean 'test'"),
        (lambda: SyntheticDataset("val").load("train-0000", 64), "val-0000 to val-0031"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(BadInput, match=message):
        call()


def test_painting_does_not_import_torch():
    code = "import sys, inkmend.datasets.synthetic as s; s.paint(0, 16); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
