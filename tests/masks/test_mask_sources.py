import cv2
import numpy as np
import pytest

from inkmend.core.errors import BadInput
from inkmend.masks.folder import resize_hole
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.masks.sources import open_masks

BIN = RatioBin(20, 30)


def write_pool(folder, counts):
    """100x100 masks whose first `count` pixels are white."""
    folder.mkdir()
    for count in counts:
        pixels = (np.arange(10_000) < count).reshape(100, 100).astype(np.uint8) * 255
        cv2.imwrite(str(folder / f"{count}.png"), pixels)
    return str(folder)


def picks(source, seed=0):
    return [int(source.hole(f"painting{n}", (100, 100), BIN, seed).sum()) for n in range(30)]


def test_kinds_open_as_generators():
    crack, box = open_masks("crack, box,crack")
    assert (crack.kind, box.kind) == ("crack", "box")
    assert np.array_equal(box.hole("a", (40, 50), BIN, 3), generate("box", BIN, (40, 50), 3, "a"))
    with pytest.raises(BadInput, match="too high"):
        box.check(RatioBin(90, 100), None)


@pytest.mark.parametrize(
    ("spec", "message"),
    [("box,crak", "Did you mean 'crack'"), ("no/such", "not a folder"), (" ,", "no masks are named")],
)
def test_a_bad_spec_is_refused(spec, message):
    with pytest.raises(BadInput, match=message):
        open_masks(spec)


def test_a_folder_does_not_shadow_a_kind(tmp_path, monkeypatch):
    write_pool(tmp_path / "crack", [2500])
    monkeypatch.chdir(tmp_path)
    assert set(picks(open_masks("./crack")[0])) == {2500}
    assert np.array_equal(
        open_masks("crack")[0].hole("a", (32, 32), BIN, 0), generate("crack", BIN, (32, 32), 0, "a")
    )


def test_picks_cover_the_bin_and_survive_the_loss_of_another_mask(tmp_path):
    (whole,) = open_masks(write_pool(tmp_path / "whole", [1999, 2000, 2500, 2999, 3000]))
    (fewer,) = open_masks(write_pool(tmp_path / "fewer", [2999, 2000]))
    assert whole.kind == "whole"
    assert set(picks(whole)) == {2000, 2500, 2999}
    assert picks(whole) != picks(whole, seed=1)
    assert all(a == b for a, b in zip(picks(whole), picks(fewer), strict=True) if a != 2500)


def test_folders_and_kinds_mix_and_namesakes_are_told_apart(tmp_path, monkeypatch):
    (tmp_path / "a,b").mkdir()
    (tmp_path / "lr=1").mkdir()
    for folder, count in {"a,b/pool": 2100, "lr=1/pool": 2200, "lr=1/box": 2300}.items():
        write_pool(tmp_path / folder, [count])
    spec = "'a,b/pool',lr=1/pool,box,lr=1/box,./lr=1/pool"
    for directory in (tmp_path, tmp_path / "lr=1"):
        monkeypatch.chdir(directory)
        sources = open_masks(spec)
        assert [source.kind for source in sources] == ["a,b-pool", "lr=1-pool", "box", "lr=1-box"]
        assert [picks(sources[index])[0] for index in (0, 1, 3)] == [2100, 2200, 2300]
        spec = ",".join(source.located for source in sources)
    for alone in (tmp_path / "a,b/pool", "../a,b/pool"):
        assert [source.kind for source in open_masks(alone)] == ["pool"]


def test_bins_are_measured_at_the_scored_size(tmp_path):
    (source,) = open_masks(write_pool(tmp_path / "pool", [2999]))
    source.check(BIN, None)
    assert source.hole("a", (10, 10), RatioBin(30, 40), 0).sum() == 30
    with pytest.raises(BadInput, match=r"no mask with 20-30% .* at 10x10; it has 30-40 \(1\)"):
        source.check(BIN, 10)


def test_black_holes(tmp_path):
    with pytest.raises(BadInput, match="may be inverted"):
        open_masks(pool := write_pool(tmp_path / "pool", [7500, 9500]))[0].check(RatioBin(70, 80), 64)
    assert open_masks(pool, "white")[0].hole("a", (100, 100), RatioBin(70, 80), 0).sum() == 7500
    (source,) = open_masks(pool, "black")
    hole = source.hole("a", (100, 100), BIN, 0)
    assert hole[75:].all() and not hole[:75].any()


def test_blank_masks_are_in_no_bin(tmp_path):
    (source,) = open_masks(write_pool(tmp_path / "pool", [0, 10_000]))
    with pytest.raises(BadInput, match="blank or all hole"):
        source.check(RatioBin(0, 100), 64)


@pytest.mark.parametrize("shape", [(64, 64), (100, 37), (50, 900), (700, 700)])
def test_resizing_keeps_the_area_and_place_of_hairlines(shape):
    hole = np.zeros((512, 512), bool)
    hole[3:256:11, :256] = True
    resized = resize_hole(hole, shape)
    assert resized.shape == shape
    assert abs(resized.sum() - hole.mean() * resized.size) <= 0.5
    assert not resized[shape[0] // 2 + 2 :].any() and not resized[:, shape[1] // 2 + 2 :].any()


def test_nvidia_masks_fall_in_the_bins_their_numbers_give(shared):
    folder = shared / "data/masks/nvidia"
    (source,) = open_masks(str(folder))
    published = [
        cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[::2, ::2] > 127
        for path in folder.iterdir()
        if int(path.stem) // 2000 == 2
    ]
    for n in range(10):
        hole = source.hole(f"painting{n}", (256, 256), BIN, 0)
        assert 0.2 <= hole.mean() < 0.3
        assert max((hole == other).mean() for other in published) > 0.95


def test_only_the_inverted_published_masks_are_questioned(shared):
    for name in ("maskclp", "tfill"):
        open_masks(shared / "data/masks" / name)[0].check(RatioBin(0, 100), 64)
    with pytest.raises(BadInput, match="may be inverted"):
        open_masks(shared / "data/masks/put-inverted")[0].check(RatioBin(0, 100), 64)


def test_a_sub_folder_named_for_masks_is_part_of_the_pool(tmp_path):
    write_pool(tmp_path / "test_masks", [2500])
    assert set(picks(open_masks(str(tmp_path))[0])) == {2500}
