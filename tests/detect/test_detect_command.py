"""`bench detect` with the shipped weights, on damage whose place is known because the test put it there."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import pyvips

from inkmend.cli.app import main
from inkmend.datasets.images import read_image, read_mask, write_image
from inkmend.datasets.synthetic import paint
from inkmend.detect import pyramid
from inkmend.detect.losses import find_losses
from inkmend.masks.kinds import generate
from inkmend.masks.morphology import grown
from inkmend.masks.ratio import RatioBin
from inkmend.methods.detection.plants import plant_sheet


@pytest.fixture(scope="module")
def painting():
    return np.rint(paint(3, 192).image * [0.8, 0.72, 0.6]).astype(np.uint8)


@pytest.fixture(scope="module")
def hole():
    return generate("flake", RatioBin(8, 9), (192, 192), 0, "detect")


@pytest.fixture
def scan(painting, hole, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(Path("scan.png"), image := np.where(hole[..., None], np.uint8([235, 228, 210]), painting))
    return image


def detect(image="scan.png", *options):
    assert main(["detect", image, "--out", "mask.png", "--overwrite", "--device", "cpu", *options]) == 0
    return read_mask(Path("mask.png"))


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def test_losses_are_found_and_shown_and_sound_paint_is_left(scan, painting, hole):
    found = detect()
    assert found[hole].mean() > 0.9
    assert (found & ~grown(hole, 3)).mean() < 0.02
    changed = cv2.absdiff(read_image(Path("mask.overlay.jpg")), scan).max(axis=2) > 50
    assert iou(changed, found) > 0.95
    write_image(Path("intact.png"), painting)
    assert detect("intact.png").mean() < 0.02


@pytest.mark.parametrize("ink", [(15, 15, 15), (75, 55, 35)])
def test_a_branch_on_bare_paper_is_left_and_a_loss_across_it_is_found(ink):
    paper, loss = np.array([215, 200, 175]), generate("flake", RatioBin(3, 4), (256, 256), 0, "branch")
    for unseen in (5001, 5002):
        cover = np.clip(plant_sheet(unseen, 256).max(axis=0) / 170, 0, 1)
        picture = np.rint(paper + cover[..., None] * (ink - paper)).astype(np.uint8)
        assert find_losses(picture)[cover > 0.5].mean() < 0.02
        picture[loss] = 250
        found = find_losses(picture)
        assert found[loss].mean() > 0.9 and found[(cover > 0.5) & ~grown(loss, 4)].mean() < 0.02


def test_a_higher_sensitivity_only_adds(scan):
    low, high = (detect("scan.png", "--sensitivity", value) for value in ("0.1", "0.9"))
    assert (high >= low).all()
    assert high.sum() > low.sum()


def test_depth_and_hidden_colours_change_nothing(scan):
    deep = scan.astype(np.uint16) * 257
    pyvips.Image.new_from_array(deep, interpretation="rgb16").tiffsave("deep.tif")
    assert np.array_equal(detect("deep.tif"), detect())
    pyvips.Image.new_from_array(deep >> 4, interpretation="rgb16").tiffsave("twelve.tif")
    assert iou(detect("twelve.tif"), detect()) > 0.99
    masks = []
    for hidden in (0, 255):
        layer = np.dstack([scan, np.full(scan.shape[:2], 255, np.uint8)])
        layer[40:90, 50:120] = hidden, hidden, hidden, 0
        write_image(Path("layer.png"), layer)
        masks.append(detect("layer.png"))
    assert np.array_equal(*masks)
    assert not masks[0][40:90, 50:120].any()


def test_tiles_leave_no_trace(scan, monkeypatch):
    write_image(Path("scroll.png"), np.hstack([scan, scan[:, ::-1], scan])[:101, :555])
    whole = detect("scroll.png")
    monkeypatch.setattr(pyramid, "_TILE", 384)
    assert iou(detect("scroll.png"), whole) > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (3, 70)])
def test_any_size(scan, shape):
    write_image(Path("tiny.png"), scan[: shape[0], : shape[1], 0])
    assert detect("tiny.png").shape == shape


def test_strokes_on_one_leaf_teach_the_album_and_restore_takes_its_masks(scan, hole):
    """Here the pale flakes are declared to be paint, and blue squares damage."""
    blue = np.zeros_like(hole)
    for corner in range(10, 180, 40):
        blue[corner : corner + 14, 170 - corner : 184 - corner] = True
    scan[blue] = 40, 70, 190
    top = np.arange(192)[:, None] < 96
    for path, array in {
        "album/一.png": scan,
        "album/more/2.1.png": scan[:, ::-1],
        "damage/一.png": blue & top,
        "sound/一.png": hole & ~blue & (np.indices(hole.shape)[1] % 16 < 4),
    }.items():
        write_image(Path(path), array)
    assert main("detect album --out album/found --damage damage --sound sound --device cpu".split()) == 0
    found = read_mask(Path("album/found/more/2.1.png"))[:, ::-1]
    assert found[blue].mean() > 0.9
    assert found[hole & ~blue].mean() < 0.1
    assert main("restore album --mask album/found --method telea --out restored".split()) == 0
    assert np.array_equal(read_image(Path("restored/more/2.1.png"))[:, ::-1][~found], scan[~found])


def test_strokes_on_damage_never_shrink_a_mask(scan):
    dab = np.zeros(scan.shape[:2], bool)
    dab[20:27, 20:27] = True
    for path, array in {"album/a.png": scan[::-1], "album/b.png": scan, "damage/a.png": dab}.items():
        write_image(Path(path), array)
    assert main("detect album --out found --damage damage --device cpu".split()) == 0
    assert read_mask(Path("found/b.png"))[detect()].mean() > 0.995


def test_cracks_keep_to_the_region(scan, painting):
    crack, region = np.zeros((2, 192, 192), bool)
    crack[30:32], region[:, :80] = True, True
    write_image(Path("cracked.png"), np.where(crack[..., None], np.uint8(20), painting))
    write_image(Path("region.png"), region)
    found = detect("cracked.png", *"--find cracks,specks --tone dark --width 3 --region region.png".split())
    assert found[crack & region].mean() > 0.9
    assert not found[~region].any()


def test_stains_go_to_a_file_of_their_own(scan):
    y, x = np.indices((96, 128))
    spot = np.exp(-(((np.hypot(y - 48, x - 64)) / 12) ** 4))
    paper = np.random.default_rng(0).normal(0, 2, (96, 128, 1)) + np.array([215, 200, 170])
    write_image(
        Path("album/leaf.png"), (paper * np.array([0.8, 0.65, 0.45]) ** spot[..., None]).astype(np.uint8)
    )
    stains = detect("album/leaf.png", "--find", "stains")
    assert stains[spot > 0.5].mean() > 0.9 and stains.mean() < 0.25
    assert not detect("album/leaf.png", "--find", "cracks,stains").any()
    assert np.array_equal(read_mask(Path("mask.stains.png")), stains)
    assert main("detect album --find cracks,stains --out found --device cpu".split()) == 0
    assert np.array_equal(read_mask(Path("found.stains/leaf.png")), stains)
    assert not read_mask(Path("found/leaf.png")).any()


def test_a_folder_carries_on_and_keeps_corrected_masks(scan, hole, capsys):
    command = "detect album --find specks --out found".split()
    for name in "ab":
        write_image(Path(f"album/{name}.png"), scan)
    assert main(command) == 0
    proposed = read_mask(Path("found/b.png"))
    for path in Path("found").rglob("b.*"):  # as if it had been stopped after the first
        path.unlink()
    write_image(Path("found/a.png"), hole)
    assert main(command) == 0
    assert "a.png is skipped" in capsys.readouterr().err
    assert np.array_equal(read_mask(Path("found/a.png")), hole)
    assert np.array_equal(read_mask(Path("found/b.png")), proposed)
    assert main([*command, "--width", "9"]) == 2
    write_image(Path("album/b.png"), scan[::-1])
    assert main(command) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scan.png --out scan.png --overwrite", "never overwritten"),
        ("scan.png --out dot.png --damage dot.png --overwrite", "never overwritten"),
        ("scan.png --out dot.png", "exists already"),
        ("scan.png --out notes.png", "notes.overlay.jpg exists already"),
        ("scan.png --out new.jpg", "ends in .png"),
        ("scan.png --out new.png --sensitivity 50", "sensitivity is 50"),
        ("scan.png --out new.png --damage blank.png", "no strokes"),
        ("scan.png --out new.png --damage inverted.png", "inverted"),
        ("scan.png --out new.png --sound inverted.png", "inverted"),
        ("scan.png --out new.png --sound album/small.png", "is 9x9"),
        ("scan.png --out new.png --damage dot.png --sound dot.png", "both mark x=7, y=5"),
        ("scan.png --out new.png --weights dot.png", "not a checkpoint"),
        ("scan.png --out new.png --find losses,craks", "'cracks'"),
        ("scan.png --out new.png --tone dark", "add cracks to --find"),
        ("scan.png --out new.png --find cracks --width 500", "width is 500"),
        ("scan.png --out new.png --find cracks --region blank.png", "no strokes"),
        ("scan.png --out dot.png --find cracks --region dot.png --overwrite", "never overwritten"),
        ("missing.png --out new.png", "cannot read missing.png"),
        ("album --out album", "own folder"),
        ("album --out new --damage dot.png", "not a folder"),
        ("album --out new", "torn.png is cut off"),
    ],
)
def test_bad_input_is_named_and_nothing_is_touched(scan, arguments, cause, capsys):
    dot = np.zeros(scan.shape[:2], bool)
    blank, dot[5:9, 7:11] = dot.copy(), True
    for name, array in {"dot": dot, "blank": blank, "inverted": ~dot, "album/small": scan[:9, :9]}.items():
        write_image(Path(f"{name}.png"), array)
    Path("notes.overlay.jpg").write_text("mine")
    Path("album/torn.png").write_bytes(Path("scan.png").read_bytes()[:5000])
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert main(["detect", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
