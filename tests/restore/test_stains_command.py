"""`bench restore --stains` and `--hints` on files."""

import json
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest

from inkmend.cli.app import main
from inkmend.datasets.images import read_image, write_image
from inkmend.methods.registry import shipped_weights
from inkmend.restore.record import read_record

SHAPE = (96, 128)
Y, X = np.indices(SHAPE)
REGION, HOLE = np.hypot(Y - 48, X - 50) < 30, (abs(Y - 30) < 5) & (abs(X - 70) < 12)
PAINTING = cv2.line(np.full((*SHAPE, 3), (215, 200, 175), np.uint8), (0, 70), (127, 40), (50, 50, 50), 3)
DENSITY = np.exp(-((np.hypot(Y - 48, X - 50) / 17) ** 2)) * REGION
STAINED = np.rint(PAINTING * np.exp(-DENSITY[..., None] * [0.15, 0.3, 0.55])).astype(np.uint8)


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("scan.png", STAINED)
    write_image("stains.png", REGION)
    write_image("mask.png", HOLE)


def restore(line):
    return main(["restore", *line.split(), "--device=cpu"])


def layer(name):
    return np.asarray(PIL.Image.open(name))[..., 3] > 0


def test_the_shipped_cleaner_takes_most_of_a_stain_and_keeps_the_stroke():
    assert restore("scan.png --stains stains.png --out out.png") == 0
    result = read_image("out.png").astype(int)
    assert np.abs(result - PAINTING).mean() < np.abs(STAINED.astype(int) - PAINTING).mean() / 2
    assert np.array_equal(result[~REGION], STAINED[~REGION]) and result[PAINTING == 50].max() < 70
    record = read_record(Path("out.record.json"))
    assert (record.method, record.cleaned_fraction, list(record.outputs)) == (
        None,
        REGION.mean(),
        ["restored", "cleaning"],
    )


def test_the_fill_takes_the_cleaned_tone_and_the_layers_rebuild_the_result():
    write_image("hole.png", hole := np.hypot(Y - 42, X - 50) < 6)
    write_image("scan.png", damaged := np.where(hole[..., None], np.uint8(255), STAINED))
    assert restore("scan.png --stains stains.png --mask hole.png --method telea --out out.png") == 0
    result, stack = read_image("out.png"), PIL.Image.fromarray(damaged).convert("RGBA")
    assert abs(result[hole][:, 2].mean() - 175) < (175 - STAINED[hole][:, 2].mean()) / 2
    for name in "out.cleaning.png", "out.fill.png":
        stack.alpha_composite(PIL.Image.open(name))
    assert np.array_equal(np.asarray(stack)[..., :3], result)
    assert np.array_equal(layer("out.cleaning.png"), REGION & ~hole)
    assert restore("scan.png --mask hole.png --method telea --out out.png --overwrite") == 0
    assert not Path("out.cleaning.png").exists()


def test_cleaning_gives_the_same_pixels_on_any_number_of_cores(monkeypatch):
    write_image("scan.png", np.tile(STAINED, (1, 4, 1)))
    write_image("stains.png", np.tile(REGION, (1, 4)))
    for count in 1, 3:
        monkeypatch.setattr("inkmend.restore.cores.cores", lambda count=count: count)
        assert restore(f"scan.png --stains stains.png --tile 256 --out {count}.png") == 0
    assert Path("1.png").read_bytes() == Path("3.png").read_bytes()


def test_one_labelme_file_marks_both_and_a_later_stain_hides_no_loss(capsys):
    shapes = [
        {"label": "loss", "shape_type": "rectangle", "points": [[40, 40], [49, 49]]},
        {"label": "foxing", "shape_type": "rectangle", "points": [[20, 20], [79, 69]]},
    ]
    Path("a.json").write_text(json.dumps({"shapes": shapes}))
    line = "scan.png --mask a.json --labels loss --stains a.json --method telea --out out.png"
    assert restore(line) == 2 and "--stain-labels" in capsys.readouterr().err
    assert restore(f"{line} --stain-labels foxing") == 0
    assert (layer("out.fill.png").sum(), layer("out.cleaning.png").sum()) == (100, 2900)


def test_in_a_folder_a_scan_needs_only_one_kind_of_damage(capsys):
    for name in "abc":
        write_image(f"scans/{name}.png", STAINED)
    write_image("losses/a.png", HOLE)
    write_image("spots/b.png", REGION)
    line = "scans --mask losses --stains spots --method telea --out done"
    assert restore(line) == 2 and "has a file for 'c'" in capsys.readouterr().err
    write_image("losses/c.png", HOLE)
    write_image("spots/c.png", REGION)
    assert restore(line) == 0
    layers = sorted(path.stem for path in Path("done").glob("*.*.png"))
    assert layers == ["a.fill", "b.cleaning", "c.cleaning", "c.fill"]
    assert restore(line) == 0 and capsys.readouterr().err.count("is skipped") == 3
    weights = shipped_weights("cleaner").read_bytes()
    Path("mine.safetensors").write_bytes(weights[:-2] + bytes([weights[-2] ^ 1]) + weights[-1:])
    for change in "--joins keep", "--cleaner mine.safetensors":
        assert restore(f"{line} {change}") == 2 and capsys.readouterr().err.count("is skipped") == 1


def test_a_record_from_before_stains_still_opens():
    settings = {"method": "telea", "weights_sha256": None, "fingerprint": "f", "track": "inpaint", "seed": 0}
    rest = {
        "tile": 512,
        "hole_colour": "white",
        "format": 1,
        "date": "",
        "hole_fraction": 0.1,
        "lossless": True,
    }
    Path("a.json").write_text(
        json.dumps(settings | rest | {"inputs": {}, "outputs": {}, "versions": {}, "device": ""})
    )
    assert read_record(Path("a.json")).method == "telea"


def test_hints_colour_the_fill_and_nothing_else():
    write_image("hints.png", (abs(Y - 30) < 3)[..., None] * np.array([30, 160, 150, 255], np.uint8))
    assert restore("scan.png --mask mask.png --hints hints.png --method telea --out out.png") == 0
    result = read_image("out.png")
    assert np.abs(result[30, 70].astype(int) - (30, 160, 150)).max() < 40
    assert (
        np.array_equal(result[~HOLE], STAINED[~HOLE])
        and "hints" in read_record(Path("out.record.json")).inputs
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "say what to restore"),
        ("--stains stains.png --hints mask.png", "--hints has no effect without --mask"),
        ("--mask mask.png --joins keep", "--joins has no effect without --stains"),
        ("--mask mask.png --hints scan.png", "no transparency"),
        ("--mask mask.png --method cleaner", "cleaner fills no losses"),
        ("--stains scan.png", "paint the stains in a colour"),
        ("--stains stains.png --cleaner mask.png", "not a checkpoint"),
    ],
)
def test_refusals(options, message, capsys):
    assert restore(f"scan.png --out out.png {options}") == 2
    assert message in capsys.readouterr().err and not list(Path().glob("out*"))
