"""`bench pairs`, and a segmenter that a user trained on labels of their own."""

import json

import numpy as np
import pandas as pd
import PIL.Image
import pytest

from inkmend.cli.app import main
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.classes import UNLABELLED, Class
from inkmend.datasets.images import read_labels, read_sketch, write_image
from inkmend.engine.cases import DamagedDataset
from inkmend.engine.options import DataOptions
from inkmend.methods.guidance.sketch import Extractor, xdog
from inkmend.methods.training.job import Job
from inkmend.methods.training.loop import train
from inkmend.reports.figures.style_clusters import write_cluster_figure
from inkmend.restore.maps import sketch_map

NAMES = ["train/=dark", "train/dark-2", "train/pale", "train/pale-2", "test/dark"]


def bench(*words):
    return main([str(word) for word in words])


def picture(name):
    rng = np.random.default_rng(NAMES.index(name))
    return rng.integers(*((0, 120) if "dark" in name else (220, 224)), (32, 32, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Only train is labelled."""
    root = tmp_path_factory.mktemp("pairs") / "source"
    for name in NAMES:
        write_image(root / "images" / f"{name}.png", picture(name))
        if name.startswith("train"):
            write_image(root / "labels" / f"{name}.png", np.full((32, 32), Class.RIVER, np.uint8))
    (root / "groups.csv").write_text("image,group\npale,scroll\npale-2,scroll\n")
    return root


@pytest.fixture(scope="module")
def pairs(source):
    """Made with a segmenter whose few labels are all boats, which the shipped one would never read."""
    desk, labels = source.parent, np.full((32, 32), UNLABELLED, np.uint8)
    labels[4:28] = Class.BOAT
    for name in "train/a", "val/b":
        write_image(desk / "boats/images" / f"{name}.png", picture("test/dark"))
        write_image(desk / "boats/labels" / f"{name}.png", labels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inkmend.methods.guidance.segmenter_recipe._MOST_VIEWS_A_PAINTING", 1)
        quick = {"steps": 12, "changes": {"batches.count": 1, "optimisation.rate": 0.05}}
        train(Job(method="segmenter", dataset=str(desk / "boats"), out=desk / "mine", **quick), validations=1)
    options = ["--size", "native", "--segmenter", desk / "mine"]
    assert bench("pairs", "--dataset", source, *options, "--out", desk / "out") == 0
    return desk / "out"


def test_the_output_is_a_labelled_data_set_with_the_same_splits_and_groups(pairs):
    split = open_dataset(str(pairs), "train")
    assert [f"train/{name}" for name in sorted(split.names)] == NAMES[:4]
    assert split.group("pale") == split.group("pale-2") != split.group("dark-2")
    painting = split.load("=dark", None)
    assert np.array_equal(painting.image, picture("train/=dark")) and (painting.labels == Class.RIVER).all()
    assert open_dataset(str(pairs), "test").names == ["dark"]
    assert np.array_equal(
        read_sketch(pairs / "sketches/train/=dark.png"), sketch_map(painting.image, "cpu", Extractor(xdog))
    )


def test_missing_labels_come_from_the_users_segmenter_and_are_marked(pairs):
    assert (read_labels(pairs / "labels/test/dark.png") == Class.BOAT).mean() > 0.9
    splits = json.loads((pairs / "pairs.json").read_text())["splits"]
    assert (splits["train"]["labels"], splits["test"]["labels"]) == ("the data set's", "model-labelled")
    (remark,) = DamagedDataset(DataOptions.checked({"dataset": pairs})).remarks()
    assert "segmenter" in remark and not open_dataset(pairs, "train").is_model_labelled()


def test_a_repeat_leaves_corrected_labels_alone(source, pairs, capsys):
    assert bench("pairs", "--dataset", source, "--out", pairs) == 2
    assert "corrected labels" in capsys.readouterr().err


def test_attributes_follow_the_look_and_test_paintings_take_the_nearest(pairs):
    table = pd.read_csv(pairs / "pairs.csv")
    assert all((pairs / file).is_file() for file in table[["image", "semantic", "sketch"]].to_numpy().flat)
    by_look = table.groupby(table.image.str.contains("dark")).attribute
    assert set(by_look.nunique()) == {1} and set(by_look.first()) == {0, 1}
    assert PIL.Image.open(pairs / "clusters.png").width == 1400
    assert (pairs / "clusters.pdf").read_bytes().startswith(b"%PDF")


def test_the_figure_draws_the_curve_and_marks_the_number_used(tmp_path):
    plane, swatch = np.arange(8, dtype=np.float32).reshape(4, 2), np.zeros((4, 4, 3), np.uint8)
    figure = write_cluster_figure(
        tmp_path / "c", plane, np.array([0, 1, 1, 2]), {2: 0.4, 3: 0.1}, [[swatch]] * 3
    )
    scatter, curve = figure.subfigs[0].axes
    assert scatter.collections[1].get_offsets().tolist() == [[2, 3], [4, 5]]
    assert [line.get_xydata().tolist() for line in curve.lines[:2]] == [[[2, 0.4], [3, 0.1]], [[3, 0.1]]]


@pytest.mark.parametrize(
    ("dataset", "out", "more", "message"),
    [
        ("source", "source", [], "holds other files"),
        ("source", "source/new", [], "lies within"),
        ("source/images/test", "new", [], "is a test split"),
        ("source", "new", ["--clusters", 4], "needs more than the 4"),
        ("source", "new", ["--segmenter", "source/groups.csv"], "not a checkpoint"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(source, monkeypatch, capsys, dataset, out, more, message):
    monkeypatch.chdir(source.parent)
    before = set(source.parent.rglob("*"))
    assert bench("pairs", "--dataset", dataset, "--out", out, *more) == 2
    assert message in capsys.readouterr().err
    assert set(source.parent.rglob("*")) == before
