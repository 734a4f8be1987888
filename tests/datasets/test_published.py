import io
import json
import pickle

import numpy as np
import PIL.Image
import pytest

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.datasets.catalog import FOLDER_VARIABLE, PUBLISHED, open_dataset
from inkmend.datasets.dataset import cut
from inkmend.datasets.images import write_image
from inkmend.methods.training import corpus
from inkmend.methods.training.corpus import read_corpus

SPLITS = ("train", "val", "test")
OWN = [name for name, each in PUBLISHED.items() if not each.downloads]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "data"


def put(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        jpeg = io.BytesIO()
        PIL.Image.new("RGB", (40, 32), (index % 256, 120, 90)).save(jpeg, "JPEG")
        (folder / f"{name}.jpg").write_bytes(jpeg.getvalue())


def splits(name):
    return [list(open_dataset(name, split).names) for split in SPLITS]


def clp2k(root):
    for part, numbers in (("training", range(0, 60, 5)), ("validation", (1, 2, 31))):
        put(root / "images" / part, [f"met_{number}" for number in (*numbers, 999)])
        for number in numbers:
            write_image(root / f"annotations/{part}/met_{number}.png", np.full((32, 40), 2, np.uint8))


def celeba(
    root, images="Img/img_align_celeba", table="Eval/list_eval_partition.txt", row="{}.jpg {}", top=""
):
    parts = {f"{number:06d}": part for number, part in enumerate([0, 0, 0, 1, 2, 2], 1)}
    put(root / images, parts)
    (root / table).parent.mkdir(exist_ok=True)
    (root / table).write_text(top + "".join(row.format(*each) + "\r\n" for each in parts.items()))


def places2(root, train="data_256", val="val_256"):
    put(root / train / "a/abbey", [f"{number:08d}" for number in range(10)])
    put(root / train / "f/forest/broadleaf", [f"{number:08d}" for number in range(10)])
    put(root / val, ["Places365_val_00000001", "Places365_val_00000002", "._Places365_val_00000001"])


def two_splits(root):
    put(root / "train", range(20))
    put(root / "test", [20, 21])


COPIES = {
    "clp2k": clp2k,
    "maskclp": lambda root: put(root, range(20)),
    "muralverse": two_splits,
    "celeba": celeba,
    "places2": places2,
    "painter-by-numbers": two_splits,
}


@pytest.mark.parametrize("name", OWN)
def test_an_absent_set_says_where_to_get_it(name, data, monkeypatch):
    for _ in ("set", "unset"):
        with pytest.raises(BadInput) as error:
            open_dataset(name)
        assert PUBLISHED[name].source in str(error.value)
        assert f"${FOLDER_VARIABLE}/{name}" in str(error.value)
        monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
    monkeypatch.setenv(FOLDER_VARIABLE, str(data))
    (data / name).mkdir(parents=True)
    with pytest.raises(BadInput, match=r"has no|holds no"):
        open_dataset(name)


@pytest.mark.parametrize("name", OWN)
def test_a_copy_is_exported_and_trained_on_with_its_splits_apart(name, data, tmp_path):
    COPIES[name](data / name)
    train, val, test = splits(name)
    assert len({*train, *val, *test}) == len(train) + len(val) + len(test)
    assert pickle.loads(pickle.dumps(open_dataset(name).load))(test[0], 8).image.shape == (8, 8, 3)

    assert main(["export", "--dataset", name, "--size", "32", "--masks", "box", "--out", "export"]) == 0
    manifest = json.loads((tmp_path / "export/export.json").read_text())
    assert list(manifest["groups"]) == test
    assert manifest["protocol"]["dataset"] == f"{name}/test" + " (partial copy)" * (name != "clp2k")

    read = read_corpus(name, 0)
    assert {title: len(each) for title, each in read.sources.items()} == {f"{name}/train": len(train)}
    assert sorted(read.validation) == val
    assert read.paintings[0].image.shape == ((32, 40, 3) if name == "clp2k" else (256, 256, 3))


def test_clp2k_has_labels_and_leaves_out_images_without(data, capsys):
    clp2k(data / "clp2k")
    test = open_dataset("clp2k")
    assert test.names == ["met_1", "met_2", "met_31"]
    assert "'met_999'" in capsys.readouterr().err
    assert test.group("met_1") == test.group("met_2") != test.group("met_31")
    assert np.array_equal(test.load("met_1", 16).labels, np.full((16, 16), 2))
    write_image(data / "clp2k/annotations/validation/met_2.png", np.zeros((8, 8), np.uint8))
    with pytest.raises(BadInput, match="is 8x8 but"):
        test.load("met_2", 16)


def test_clp2k_trains_on_no_neighbour_of_a_test_image(data, capsys):
    clp2k(data / "clp2k")
    learnt = [*open_dataset("clp2k", "train").names, *open_dataset("clp2k", "val").names]
    assert sorted(int(name[4:]) for name in learnt) == [10, 15, 20, 25, 40, 45, 50, 55]
    assert "crops of test paintings: 'met_0'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "images", "sizes"),
    [("maskclp", 8273, [6446, 1000, 827]), ("muralverse", 8163, [6531, 816, 816])],
)
def test_a_whole_copy_is_cut_to_the_papers_sizes(name, images, sizes, data, monkeypatch):
    (data / name).mkdir(parents=True)
    listing = {str(number): data / f"{number}.jpg" for number in range(images)}
    monkeypatch.setattr("inkmend.datasets.folder.find_images", lambda _, skip: listing)
    assert [len(names) for names in splits(name)] == sizes
    assert open_dataset(name).title == f"{name}/test"


def test_a_cut_keeps_groups_whole_whatever_the_order():
    names = [f"{painting}-{crop}" for painting in "abcdefghijklmnopqrst" for crop in range(3)]
    shares = {"test": 0.1, "val": 0.1}
    parts = [cut(names, split, shares, lambda name: name[0]) for split in SPLITS]
    assert parts == [cut(names[::-1], split, shares, lambda name: name[0]) for split in SPLITS]
    assert [len({name[0] for name in part}) for part in parts] == [16, 2, 2]
    assert sorted(name for part in parts for name in part) == names


@pytest.mark.parametrize(
    "packing",
    [
        (),
        ("img_align_celeba", "list_eval_partition.txt"),
        ("img_align_celeba/img_align_celeba", "list_eval_partition.csv", "{}.jpg,{}", "image_id,partition\n"),
    ],
    ids=["publisher", "torchvision", "kaggle"],
)
def test_celeba_follows_its_partition(data, packing):
    celeba(data / "celeba", *packing)
    assert splits("celeba") == [["000001", "000002", "000003"], ["000004"], ["000005", "000006"]]
    (data / "celeba/identity_CelebA.txt").write_text("000005.jpg 7\n000006.jpg  7\n")
    assert set(map(open_dataset("celeba").group, ["000005", "000006"])) == {"person 7"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("000001.jpg 0\n000002.jpg\n", "line 2: expected"),
        ("000001.jpg 0\n000001.jpg 2\n", "second number"),
        ("000001.jpg 3\n", "expected 0, 1 or 2"),
        ("000009.jpg 2\n", "lacks 1 images"),
        ("000001.jpg 0\n", "too few images for a test split"),
        ("<html>", "lists no images"),
    ],
)
def test_a_faulty_partition_is_refused(data, text, message):
    celeba(data / "celeba")
    (data / "celeba/Eval/list_eval_partition.txt").write_text(text)
    with pytest.raises(BadInput, match=message):
        open_dataset("celeba")


@pytest.mark.parametrize("folders", [("data_large", "val_large"), ("train", "val")])
def test_places_is_tested_on_its_validation_images(data, folders):
    places2(data / "places2", *folders)
    train, val, test = splits("places2")
    assert (len(train), len(val), test) == (19, 1, ["Places365_val_00000001", "Places365_val_00000002"])
    assert "f/forest/broadleaf/00000003" in train + val


def test_a_folder_with_a_data_sets_name_is_not_passed_over(tmp_path):
    put(tmp_path / "celeba", ["a"])
    with pytest.raises(BadInput, match=r"write \./celeba"):
        open_dataset("celeba")
    assert open_dataset("./celeba").names == ["a"]


def test_training_takes_a_sample_of_a_large_set_and_says_so(data, monkeypatch):
    places2(data / "places2")
    monkeypatch.setattr(corpus, "LARGEST_SAMPLE", 5)
    first, second = read_corpus("places2", 1), read_corpus("places2", 1)
    counts = {title: len(each) for title, each in first.sources.items()}
    assert counts == {"places2/train, a fixed sample of its 19": 5, "synthetic": 1}
    assert first.fingerprint == second.fingerprint


def test_training_passes_over_a_few_damaged_files_of_a_publisher(data, monkeypatch, capsys):
    name = "painter-by-numbers"
    two_splits(data / name)
    monkeypatch.setattr(corpus, "_UNREADABLE_SHARE", 0.1)
    first, second, *_ = open_dataset(name, "train").names
    (data / name / f"train/{first}.jpg").write_bytes(b"")
    assert len(read_corpus(name, 0).paintings) == 18
    assert f"{first}.jpg is empty" in capsys.readouterr().err
    (data / name / f"train/{second}.jpg").write_bytes(b"")
    with pytest.raises(BadInput, match="is empty"):
        read_corpus(name, 0)


def test_a_folder_too_large_for_memory_is_refused_from_its_first_files(tmp_path, monkeypatch):
    put(tmp_path / "large/train", [f"{number:03d}" for number in range(200)])
    put(tmp_path / "large/val", ["a"])
    (tmp_path / "large/train/050.jpg").write_bytes(b"never reached")
    monkeypatch.setattr(corpus, "memory_bytes", lambda: 2 * 199 * 40 * 32 * 3)
    with pytest.raises(BadInput, match="more than half of this machine's memory"):
        read_corpus("large", 0)
