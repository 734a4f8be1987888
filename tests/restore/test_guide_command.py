"""The expert's loop, with the shipped networks: `bench guide`, an edit, `bench restore`."""

import json

import cv2
import numpy as np
import PIL.Image
import pytest
import torch
from PIL.GimpPaletteFile import GimpPaletteFile

from inkmend.cli.app import main
from inkmend.core.networks.tensors import image_batch
from inkmend.datasets.classes import PALETTE, Class
from inkmend.datasets.images import read_image, read_labels, read_sketch, write_image
from inkmend.datasets.synthetic import paint
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.guidance.sketch import Extractor, xdog
from inkmend.restore.maps import sketch_map

HOLE = np.zeros((128, 128), bool)
HOLE[16:56, 24:104] = True


def guide(image, out, *more):
    return main(["guide", str(image), "--mask", str(image.with_name("mask.png")), "--out", str(out), *more])


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = tmp_path_factory.mktemp("desk")
    write_image(desk / "scan.png", paint(0, 128).image)
    write_image(desk / "mask.png", HOLE)
    assert guide(desk / "scan.png", desk / "maps") == 0
    return desk


def restored(desk, out, **maps):
    arguments = ["restore", desk / "scan.png", "--mask", desk / "mask.png", "--out", out]
    assert main([*map(str, arguments), *(f"--{role}={path}" for role, path in maps.items())]) == 0
    return read_image(out)


def roughly(desk, out, **maps):
    return restored(desk, out, method="ssgr-map+steps=1", **maps)


def test_the_files_are_what_an_editor_needs(desk):
    maps = desk / "maps"
    assert np.array_equal(read_image(maps / "semantic.png"), PALETTE[read_labels(maps / "semantic.png")])
    assert read_sketch(maps / "sketch.png").shape == HOLE.shape
    with (maps / "classes.gpl").open("rb") as file:
        assert GimpPaletteFile(file).getpalette()[0][: PALETTE.size] == PALETTE.tobytes()
    swatches = read_image(maps / "legend.png").reshape(-1, 3)
    assert all((swatches == colour).all(axis=1).sum() > 1000 for colour in PALETTE)
    line = np.asarray(PIL.Image.open(maps / "outline.png"))[..., 3] > 0
    assert line[15, 24:104].all() and not line[HOLE].any() and line.mean() < 0.02


def test_nothing_under_the_mask_is_shown(desk, tmp_path):
    write_image(desk / "other.png", read_image(desk / "scan.png") * ~HOLE[..., None])
    assert guide(desk / "other.png", tmp_path) == 0
    for path in (desk / "maps").iterdir():
        assert (tmp_path / path.name).read_bytes() == path.read_bytes()


def test_edited_maps_are_overwritten_only_on_request(desk, tmp_path, capsys):
    (tmp_path / "sketch.png").write_text("a day's work")
    assert guide(desk / "scan.png", tmp_path) == 2
    assert "sketch.png exists" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a day's work"]
    assert guide(desk / "scan.png", tmp_path, "--overwrite") == 0
    assert (tmp_path / "sketch.png").read_bytes() == (desk / "maps/sketch.png").read_bytes()


@pytest.mark.parametrize("sketcher", ["xdog", "depth-sensitive"])
def test_a_sketch_made_in_tiles_has_no_joins(desk, monkeypatch, sketcher):
    monkeypatch.setattr("inkmend.restore.maps._SKETCH_TILE", 256)
    image = np.tile(read_image(desk / "scan.png"), (3, 3, 1))[:261, :270]
    extractor = GuidanceConfig.parse(sketcher, None).extractor("cpu")
    whole = 255 * extractor(image_batch([image], "cpu"))[0, 0].numpy()
    assert np.abs(sketch_map(image, "cpu", extractor) - whole).max() < 0.6


def test_a_tile_gets_its_part_of_a_depth_map_read_at_a_smaller_size(monkeypatch):
    monkeypatch.setattr("inkmend.restore.maps._SKETCH_TILE", 256)
    depth = torch.rand(1, 1, 5, 7, generator=torch.Generator().manual_seed(0))
    shows_depth = Extractor(lambda scenes: scenes[:, 3:], lambda images: depth)
    whole = 255 * cv2.resize(depth[0, 0].numpy(), (410, 300))
    assert np.abs(sketch_map(np.zeros((300, 410, 3), np.uint8), "cpu", shows_depth) - whole).max() < 0.6


def test_the_learned_sketch_shows_nothing_under_the_mask_and_is_recorded(desk, tmp_path):
    write_image(desk / "blanked.png", read_image(desk / "scan.png") * ~HOLE[..., None])
    assert guide(desk / "blanked.png", tmp_path, "--sketcher", "depth-sensitive") == 0
    assert (tmp_path / "sketch.png").read_bytes() != (desk / "maps/sketch.png").read_bytes()
    options = {"method": "ssgr+steps=1+sketches=any", "sketcher": "depth-sensitive"}
    restored(desk, tmp_path / "a.png", semantic=tmp_path / "semantic.png", **options)
    assert "depth-sensitive" in json.loads((tmp_path / "a.record.json").read_text())["readers"]


def test_the_default_is_texture_transfer_and_the_draft_is_tcsmafs(desk, tmp_path):
    plain = restored(desk, tmp_path / "plain.png", method="tcsmaf")
    assert np.array_equal(plain[HOLE], read_image(desk / "maps/draft.png")[HOLE])
    assert not np.array_equal(restored(desk, tmp_path / "a.png"), plain)
    record, other = (json.loads((tmp_path / f"{name}.record.json").read_text()) for name in ("a", "plain"))
    assert record["method"] == "texture-transfer" and record["weights_sha256"] == other["weights_sha256"]


def test_a_sketch_alone_is_the_same_as_both_unedited_and_a_semantic_map_alone_draws_no_lines(desk, tmp_path):
    maps = {role: desk / "maps" / f"{role}.png" for role in ("semantic", "sketch")}
    both = roughly(desk, tmp_path / "both.png", **maps)
    assert np.array_equal(roughly(desk, tmp_path / "a.png", sketch=maps["sketch"]), both)
    assert not np.array_equal(roughly(desk, tmp_path / "b.png", semantic=maps["semantic"]), both)


def test_a_semantic_map_goes_to_the_checkpoint_that_obeys_it(desk, tmp_path, capsys):
    semantic = desk / "maps/semantic.png"
    restored(desk, tmp_path / "a.png", semantic=semantic)
    assert json.loads((tmp_path / "a.record.json").read_text())["method"] == "ssgr-map"
    assert "has not learnt" not in capsys.readouterr().err
    restored(desk, tmp_path / "b.png", semantic=semantic, method="ssgr+steps=1")
    assert "has not learnt" in capsys.readouterr().err


def test_a_soft_brush_on_the_semantic_map_changes_the_fill(desk, tmp_path):
    results = []
    for kind in (Class.TREES, Class.SKY):
        brush = cv2.GaussianBlur(HOLE.astype(np.float32), (0, 0), 2)[..., None]
        colours = brush * PALETTE[kind] + (1 - brush) * read_image(desk / "maps/semantic.png")
        edited = tmp_path / f"{kind.name}.png"
        PIL.Image.fromarray(np.rint(colours).astype(np.uint8)).convert("RGBA").save(edited)
        assert (read_labels(edited)[20:52, 28:100] == kind).all()
        results.append(roughly(desk, tmp_path / f"out-{kind.name}.png", semantic=edited))
    assert not np.array_equal(*results)


@pytest.mark.parametrize("depth", [12, 40], ids=["narrow hole", "wide hole"])
def test_a_stroke_across_a_hole_appears_in_the_result(tmp_path, depth):
    hole = np.zeros((128, 128), bool)
    hole[64 - depth : 64 + depth, 20:108] = True
    image = paint(0, 256).image[64:192, 64:192]
    write_image(tmp_path / "scan.png", image)
    write_image(tmp_path / "mask.png", hole)
    sketch = np.where(hole, np.uint8(255), sketch_map(image, "cpu", Extractor(xdog)))
    stroke = cv2.line(np.zeros_like(sketch), (12, 59), (116, 69), 255, 2, cv2.LINE_AA)
    results = []
    for name, drawing in ("plain", sketch), ("drawn", np.minimum(sketch, 255 - stroke)):
        PIL.Image.fromarray(drawing).convert("RGBA").save(tmp_path / f"{name}.png")
        results.append(restored(tmp_path, tmp_path / f"out-{name}.png", sketch=tmp_path / f"{name}.png"))
    assert json.loads((tmp_path / "out-drawn.record.json").read_text())["method"] == "ssgr"
    darkening = results[0].mean(axis=2) - results[1].mean(axis=2)
    along = (darkening * (stroke > 200)).max(axis=0)[22:106]
    away = hole & (cv2.dilate(stroke, np.ones((17, 17), np.uint8)) == 0)
    assert np.percentile(along, 5) > 25
    # Each fill gets its own grain, so only the tone is compared.
    assert np.abs(cv2.GaussianBlur(darkening, (0, 0), 1.5)[away]).mean() < 5


@pytest.mark.parametrize("form", ["RGB", "16-bit", "red on a layer"])
def test_a_sketch_is_read_however_it_was_saved(tmp_path, form):
    sketch = np.full((20, 30), 255, np.uint8)
    sketch[5], sketch[6] = 0, 100
    red = np.full((20, 30, 3), (0, 0, 255), np.uint8)
    saved = {
        "RGB": np.dstack([sketch] * 3),
        "16-bit": sketch * np.uint16(257),
        "red on a layer": np.dstack([red, 255 - sketch]),
    }
    cv2.imwrite(tmp_path / "sketch.png", saved[form])
    assert np.array_equal(read_sketch(tmp_path / "sketch.png"), sketch)


def test_a_large_map_is_read_in_blocks_with_no_joins(tmp_path, monkeypatch):
    labels = cv2.resize(np.array([[0, 10, 2], [3, 0, 10]], np.uint8), (330, 210), interpolation=0)
    write_image(tmp_path / "soft.png", cv2.GaussianBlur(PALETTE[labels], (0, 0), 2))
    whole = read_labels(tmp_path / "soft.png")
    monkeypatch.setattr("inkmend.datasets.images._LABEL_BLOCK", 108)
    assert np.array_equal(read_labels(tmp_path / "soft.png"), whole) and (whole == labels).mean() > 0.99
