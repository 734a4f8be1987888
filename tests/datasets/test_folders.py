import os
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
from PIL import ImageCms

from inkmend.core.errors import BadInput
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.classes import PALETTE
from inkmend.datasets.folder import FolderDataset
from inkmend.datasets.images import read_image, read_labels, write_image
from inkmend.datasets.listing import find_images, pair


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def fill(root, *names, level=3, shape=(8, 12)):
    for name in names:
        write_image(root / name, np.full(shape, level, np.uint8))
    return root


def test_names_are_paths_without_extensions(tmp_path):
    touch(
        tmp_path,
        "c.TIF",
        "b.PNG",
        "a.png",
        "山水 [1]/画 01.png",
        "v1.2.jpg",
        "e\u0301.bmp",
        "opera masks/x.png",
    )
    assert list(find_images(tmp_path)) == ["a", "b", "c", "opera masks/x", "v1.2", "\xe9", "山水 [1]/画 01"]


def test_junk_is_ignored_and_inkmends_own_output_is_named(tmp_path, capsys):
    touch(
        tmp_path, "a.png", ".DS_Store", "Thumbs.db", "._a.png", "__MACOSX/a.png", ".git/a.png", "x/notes.txt"
    )
    (tmp_path / "x/loop").symlink_to(tmp_path)
    assert list(find_images(tmp_path)) == ["a"] and not capsys.readouterr().err
    touch(tmp_path, "ex/export.json", "ex/damaged/a.png", "out/run.json", "out/images/a.png")
    assert list(find_images(tmp_path)) == ["a"]
    assert "own output: 'ex', 'out'" in capsys.readouterr().err
    touch(
        tmp_path, "a.record.json", "a.fill.png", "a.preview.jpg", "b.fill.png", "mask-overlays/a.overlay.jpg"
    )
    assert list(find_images(str(tmp_path))) == ["a", "b.fill"]


LIKE_MAPS = ["a_mask001.png", "mask_a.jpg", "a.label.png", "a_seg.png", "opera_masks/b.png", "val_inst/a.png"]


@pytest.mark.parametrize("name", LIKE_MAPS)
def test_a_picture_is_passed_over_only_if_its_name_and_pixels_are_a_maps(tmp_path, pictures, capsys, name):
    stem = name[:-4]
    write_image(tmp_path / "a.png", pictures[0])
    write_image(tmp_path / name, pictures[1])
    assert set(find_images(tmp_path)) == {"a", stem}
    assert f"in name only: '{stem}'" in capsys.readouterr().err
    write_image(tmp_path / name, np.indices((64, 64))[0] < 20)
    assert list(find_images(tmp_path)) == ["a"]
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Passed over") and repr(stem) in line
    assert set(find_images(tmp_path, include_maps=True)) == {"a", stem}


def test_a_painting_among_masks_stays_and_so_do_sections_of_a_rubbing(tmp_path, pictures):
    write_image(tmp_path / "opera_mask.png", pictures[0])
    for name in ("opera_mask_mask", "stele", "stele_seg1", "art-inst-chicago/a", "20-30.masks/a"):
        write_image(tmp_path / f"{name}.png", np.eye(64, dtype=bool))
    assert list(find_images(tmp_path)) == [
        "20-30.masks/a",
        "art-inst-chicago/a",
        "opera_mask",
        "stele",
        "stele_seg1",
    ]


def test_what_lies_outside_the_splits_is_named(tmp_path, capsys):
    assert FolderDataset(touch(tmp_path, "test/a.png", "b.png", "song/c.png", "notes.txt")).names == ["a"]
    assert "outside its split folders: 'b.png', 'song'." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["a.png", "a.jpg"], r"a\.jpg and .*a\.png share the name"),
        (["a.png", "b.HEIC", "c.gif"], r"'b\.HEIC', 'c\.gif'"),
        (["notes.txt"], "holds no PNG"),
        ([], "does not exist"),
    ],
)
def test_unusable_folders_are_named(tmp_path, files, message):
    with pytest.raises(BadInput, match=message):
        find_images(touch(tmp_path / "in", *files))


def test_partners_are_matched_by_name(tmp_path):
    touch(tmp_path, "1.png", "2.jpg", "10.png")
    assert [path.name for path in pair(["1", "2", "10"], tmp_path, "mask").values()] == [
        "1.png",
        "2.jpg",
        "10.png",
    ]
    assert list(pair(["2"], tmp_path, "mask", allow_surplus=True)) == ["2"]
    with pytest.raises(BadInput, match="no mask for '3' and has no painting to go with '10'"):
        pair(["1", "2", "3"], tmp_path, "mask")


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        (".", "labels"),
        ("images", "annotations"),
        ("val", "val/labels"),
        ("val", "labels/val"),
        ("val", "labels"),
        ("Val/Images", "Val/Labels"),
        ("images/validation", "annotations/validation"),
        ("val_img", "val_label"),
    ],
)
def test_layouts(tmp_path, images, labels):
    fill(tmp_path / images, "a.bmp", "song/b.tif", level=200)
    fill(tmp_path / labels, "a.png", "song/b.png")
    dataset = FolderDataset(tmp_path, "val")
    assert dataset.names == ["a", "song/b"] and dataset.has_labels
    assert dataset.has_splits == ("val" in images.lower())
    whole, square = dataset.load("song/b", None), dataset.load("a", 4)
    assert np.array_equal(whole.image, np.full((8, 12, 3), 200)) and whole.labels.shape == (8, 12)
    assert square.image.shape == (4, 4, 3) and np.array_equal(square.labels, np.full((4, 4), 3))


@pytest.mark.parametrize("other", ["damaged", "test_A", "results"])
def test_other_versions_of_the_paintings_are_refused(tmp_path, other):
    with pytest.raises(BadInput, match=f"holds {other}/ beside"):
        FolderDataset(touch(tmp_path, "truth/a.png", f"{other}/a.png"))


def test_a_label_map_is_refused_and_a_black_and_white_picture_is_remarked_on(tmp_path, pictures):
    ids = np.arange(4, dtype=np.uint8).repeat(16)[:, None].repeat(64, axis=1)
    for name, pixels in {"1": ids, "2": PALETTE[ids], "3": np.where(ids == 1, 255, ids)}.items():
        write_image(tmp_path / f"{name}.png", pixels.astype(np.uint8))
        with pytest.raises(BadInput, match=rf"{name}\.png is a label map"):
            open_dataset(tmp_path).load(name, 16)
    assert np.array_equal(read_labels(str(tmp_path / "2.png")), ids)
    lines = np.eye(64, dtype=bool)
    for pixels in (lines, ~lines, ids > 2, np.where(lines, 40, 235).astype(np.uint8)):
        write_image(path := str(tmp_path / "rubbing.png"), pixels)
        painting = open_dataset(tmp_path).load("rubbing", None)
        assert np.array_equal(painting.image, read_image(path)) and "as masks are" in painting.remarks[0]
    write_image(tmp_path / "painting.png", pictures[0])
    assert not open_dataset(tmp_path).load("painting", 64).remarks


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_an_unusable_profile_is_remarked_on(tmp_path, pictures, suffix):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for name, mode, profile in [("sound", "RGB", srgb), ("junk", "RGB", b"junk" * 50), ("grey", "L", srgb)]:
        PIL.Image.fromarray(pictures[0]).convert(mode).save(tmp_path / f"{name}{suffix}", icc_profile=profile)
        remarks = open_dataset(tmp_path).load(name, None).remarks
        assert any("ICC profile" in remark for remark in remarks) == (name != "sound")


def test_originals_may_end_in_a_word_that_their_partners_lack(tmp_path, capsys):
    names = ["case1_raw", "case2_raw"]
    found = pair(names, touch(tmp_path, "case1_output.png", "case2_output.png"), "result")
    assert [path.stem for path in found.values()] == ["case1_output", "case2_output"]
    assert "'case1_output' with 'case1_raw'" in capsys.readouterr().err
    with pytest.raises(BadInput, match="no result for 'case3_raw'"):
        pair([*names, "case3_raw"], touch(tmp_path, "case3_input.png"), "result")
    with pytest.raises(BadInput, match="no result for 'met_1'"):
        pair(["met_1"], touch(tmp_path / "other", "met_2.png"), "result")


def test_masks_beside_results_are_no_surplus(tmp_path, pictures):
    write_image(tmp_path / "a.png", pictures[0])
    write_image(tmp_path / "a_mask.png", np.eye(64, dtype=bool))
    assert pair(["a"], tmp_path, "result") == {"a": tmp_path / "a.png"}
    assert pair(["a"], tmp_path, "mask") == {"a": tmp_path / "a_mask.png"}


@pytest.mark.parametrize(
    "form", ["{}_out.png", "result-{}.jpg", "{}.jpg.png", "{0}_mask00{0}.png", "{} (1).png"]
)
def test_partners_may_share_a_prefix_or_suffix(tmp_path, form):
    files = {name: form.format(name) for name in ("1", "2", "11")}
    found = pair(files, touch(tmp_path, *files.values()), "result")
    assert {name: path.name for name, path in found.items()} == files
    with pytest.raises(BadInput, match="has no result for '3';"):
        pair(["3", *files], tmp_path, "result")
    with pytest.raises(BadInput, match=r"several results for '1': .*'1_gt'"):
        pair(files, touch(tmp_path, "1_gt.png", "2_gt.png", "11_gt.png"), "result")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems take Unicode names only")
def test_names_in_gbk_are_read_as_text(tmp_path):
    root = touch(tmp_path / os.fsdecode("宋".encode("gbk")), "山水/" + os.fsdecode("早春.png".encode("gbk")))
    (root / "groups.csv").write_text("image,group\n山水/早春.png,郭熙\n", encoding="utf-8")
    dataset = FolderDataset(root)
    assert (dataset.title, dataset.names, dataset.group("山水/早春")) == ("宋", ["山水/早春"], "郭熙")


def test_a_split_is_the_same_from_its_root_and_by_itself(tmp_path, monkeypatch):
    root = touch(tmp_path / "song", "train/z.png", "test/a.png", "test/b.png", "test/c.png")
    (root / "groups.csv").write_text("image,group\ntest/a.png,scroll\nb,scroll\nz,album\n")
    monkeypatch.chdir(root / "test")
    for dataset in map(open_dataset, [str(root), str(root / "test"), ".", ".."]):
        assert (dataset.title, dataset.has_labels) == ("song/test", False)
        assert {name: dataset.group(name) for name in dataset.names} == {
            "a": "scroll",
            "b": "scroll",
            "c": "c",
        }
    with pytest.raises(BadInput, match="no val split, only train, test"):
        FolderDataset(root, "val")


def test_label_maps_must_be_complete_and_of_the_right_size(tmp_path):
    fill(tmp_path, "a.png", "b.png", "labels/a.png")
    with pytest.raises(BadInput, match="no label map for 'b'"):
        FolderDataset(tmp_path)
    with pytest.raises(BadInput, match=r"b\.png is 6x4 but .*b\.png is 12x8"):
        FolderDataset(fill(tmp_path, "labels/b.png", shape=(4, 6)))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffimage,group\r\n画,007\u200b\r\n\r\n",
        "Group;Image\n007; 画.png\n;\n",
        '"image"\t"group"\n画\t007',
    ],
)
def test_groups_as_spreadsheets_save_them(tmp_path, text):
    (touch(tmp_path, "画.png") / "groups.csv").write_bytes(text.encode())
    assert FolderDataset(tmp_path).group("画") == "007"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"image,group\nq,1", "line 2: there is no painting 'q'"),
        (b"image,group\nb,1\nb.png,2", "line 3: .* both '1' and '2'"),
        (b"image,group\na,1", "'a' could be"),
        (b"image,group\nb,Song, north", "line 2: the cells do not fit"),
        (b'image,group\nb,"1\ntest/a,2\n', "check its quotes"),
        (b'image,group\nb,"1\ntest/a,2"\n', "check its quotes"),
        (b"b,1", "no header"),
        (b"Crops\nimage,group\nb,1", "make its first line"),
        (b"", "no header"),
        (b"image,group\nb,Scroll\ntest/a,scroll", "differ only in capitals"),
        (b"image,group\ntest/a,b", "does not say whether the painting of that name"),
        ("image,group\nb,画".encode("gbk"), "UTF-8"),
    ],
)
def test_unusable_groups_are_named(tmp_path, content, message):
    (touch(tmp_path, "train/a.png", "test/a.png", "test/b.png") / "groups.csv").write_bytes(content)
    with pytest.raises(BadInput, match=message):
        FolderDataset(tmp_path)


def test_a_mistyped_data_set_gets_a_hint():
    with pytest.raises(BadInput, match="Did you mean 'synthetic'"):
        open_dataset("synthetc")


def test_the_catalog_imports_nothing_heavy():
    code = "import sys, inkmend.datasets.catalog; print({'numpy', 'cv2', 'pyvips'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
