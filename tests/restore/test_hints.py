"""An expert's strokes, sketches and copies, on paper whose right colours are known."""

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile

from inkmend.core.errors import BadInput
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_specs
from inkmend.restore.filling import Filler, ScanMaps
from inkmend.restore.hints import copy_from, read_hints
from inkmend.restore.sketches import read_drawing, recoloured
from inkmend.restore.spreading import spread

PAPER, RED, TURQUOISE = (190, 180, 150), (160, 70, 40), (70, 170, 150)
GRAIN = 4
HOLE = np.pad(np.ones((72, 48), bool), [(24, 24), (56, 56)])
MIDDLE = np.s_[70:90]  # columns


def paper(*bands):
    """Each band is its rows and its colour."""
    image = np.full((*HOLE.shape, 3), PAPER, float)
    for rows, colour in bands:
        image[rows] = colour
    return np.rint(image + np.random.default_rng(0).normal(0, GRAIN, (*HOLE.shape, 1))).astype(np.uint8)


def layer(box, colour, opacity=255):
    hints = np.zeros((*HOLE.shape, 4), np.uint8)
    hints[box] = (*colour, opacity)
    return hints


def flat(image, hole):
    return np.full_like(image, PAPER)


class Tracer:
    tracks = ("guided",)

    def restore(self, problems):
        return [each.guidance.sketch[..., None] * PAPER for each in problems]


def filled(method, image, hints=None, drawing=None, hole=HOLE):
    result = image * ~hole[..., None]
    maps = None if drawing is None else ScanMaps.of_drawing(drawing)
    restorer = load_restorer(parse_specs([method])[0], lambda: "cpu")
    Filler(restorer, 256, 0).fill(result, hole, hole, maps, None, hints=hints)
    assert np.array_equal(result[~hole], image[~hole])
    return result


def colour_of(pixels, tolerance=7):
    return pytest.approx(tuple(pixels.reshape(-1, 3).mean(axis=0)), abs=tolerance)


@pytest.mark.parametrize("method", ["telea", "texture-transfer", flat])
def test_a_stroke_in_a_rough_colour_becomes_the_band_that_it_continues(method):
    image = paper((np.s_[54:66], TURQUOISE))
    result = filled(method, image, layer(np.s_[54:66, 50:110], (60, 190, 175)))
    assert colour_of(result[56:64, MIDDLE]) == TURQUOISE
    assert colour_of(result[44:51, MIDDLE]) == PAPER == colour_of(result[69:76, MIDDLE])
    assert 0.5 < result[56:64, MIDDLE, 1].std() / GRAIN < 2


def test_a_line_parts_two_grounds_and_tints_neither_though_it_is_drawn_too_thin():
    image = paper((np.s_[60:], TURQUOISE), (np.s_[57:63], RED))
    result = filled("telea", image, layer(np.s_[59:62, 50:110], RED))
    assert colour_of(result[60, MIDDLE], 12) == RED
    assert colour_of(result[50:56, MIDDLE]) == PAPER and colour_of(result[65:71, MIDDLE]) == TURQUOISE


def test_a_colour_that_the_rim_lacks_is_kept_and_a_patch_is_spread():
    stroke = filled("telea", paper(), layer(np.s_[56:64, 50:110], RED))
    assert colour_of(stroke[58:62, 58:102]) == RED
    patch = filled("telea", paper(), layer(np.s_[54:66, 74:86], RED))
    assert colour_of(patch[56:64, 76:84]) == RED and patch[56:64, 87:91, 1].mean() < PAPER[1] - 40


def test_a_translucent_colour_is_a_glaze():
    result = filled(flat, paper(), layer(np.s_[40:80, 64:96], RED, 128))
    assert colour_of(result[44:76, MIDDLE], 3) == tuple(np.add(PAPER, RED) / 2)


def test_hints_change_no_other_loss():
    hole = HOLE.copy()
    hole[40:60, 10:25] = True
    plain = filled("telea", paper(), hole=hole)
    assert np.array_equal(filled("telea", paper(), layer(np.s_[:10], RED), hole=hole), plain)
    hinted = filled("telea", paper(), layer(np.s_[56:64, 70:110], RED), hole=hole)
    assert np.array_equal(hinted[:, :40], plain[:, :40])


@pytest.mark.parametrize("method", ["texture-transfer", Tracer()], ids=["without maps", "guided"])
@pytest.mark.parametrize("painted", [np.s_[58:62], np.s_[53:67]], ids=["as wide", "wider"])
def test_a_black_line_takes_the_colour_that_it_continues_and_a_new_one_is_ink(method, painted):
    sketch = np.full(HOLE.shape, 255, np.uint8)
    sketch[58:62, 52:108] = sketch[84:88, 52:108] = 0
    result = filled(method, paper((painted, RED)), drawing=sketch)
    assert colour_of(result[59:61, MIDDLE], 12) == RED
    assert result[85:87, MIDDLE].mean() < 60
    assert 0.5 < result[28:44, MIDDLE, 1].std() / GRAIN < 1.5


@pytest.mark.parametrize("form", ["RGB", "RGBA"])
def test_colour_in_a_sketch_stays_that_colour(tmp_path, form):
    drawing = PIL.Image.fromarray(layer(np.s_[54:66, 50:110], TURQUOISE))
    if form == "RGB":
        drawing = PIL.Image.alpha_composite(PIL.Image.new("RGBA", drawing.size, "white"), drawing)
    drawing.convert(form).save(tmp_path / "sketch.png")
    result = filled(Tracer(), paper(), drawing=read_drawing(tmp_path / "sketch.png"))
    assert colour_of(result[56:64, MIDDLE]) == TURQUOISE and colour_of(result[44:51, MIDDLE]) == PAPER


def test_a_sketch_on_yellowed_paper_holds_no_colour(tmp_path):
    drawing = np.full((*HOLE.shape, 3), (250, 240, 215), np.uint8)
    drawing[50:53] = (40, 38, 34)
    PIL.Image.fromarray(drawing).save(tmp_path / "sketch.png")
    assert read_drawing(tmp_path / "sketch.png").ndim == 2


def test_a_grey_fill_gets_the_hues_of_the_lines_and_the_ground_at_its_rim():
    image, sketch = paper((np.s_[58:62], RED)), np.ones(HOLE.shape, np.float32)
    sketch[58:62] = 0.6
    grey = np.where(HOLE[..., None], np.rint(image.mean(axis=2, keepdims=True)).astype(np.uint8), image)
    assert np.abs(recoloured(grey, HOLE, sketch).astype(int) - image).max() <= 3


@pytest.mark.parametrize("side", [20, 300], ids=["by pixels", "by squares"])
def test_a_membrane_between_two_edges_is_a_ramp(side):
    points = np.argwhere(np.ones((side, side), bool))
    ramp = points[:, 1:].astype(np.float32) / (side - 1)
    values, reached = spread(points, ramp, np.where(ramp[:, 0] % 1 == 0, 100.0, 0), 1e5)
    np.testing.assert_allclose(values, ramp, atol=0.02)
    np.testing.assert_allclose(reached, 1, atol=1e-3)


def test_a_copy_keeps_its_pattern_and_takes_the_tone_of_the_rim():
    y, x = np.indices(HOLE.shape)
    image = np.dstack([60 + x * 0.7 + y * 0.2 + 20 * (x % 5 == 0) + 15 * (y % 7 == 0)] * 3).astype(np.uint8)
    result = image * ~HOLE[..., None]
    copy_from(result, HOLE, HOLE, (7, -50))
    assert np.abs(result.astype(int) - image).max() <= 2
    for offset in (0, 20), (0, -90):
        with pytest.raises(BadInput, match="damaged or lies outside"):
            copy_from(result, HOLE, HOLE, offset)


@pytest.mark.parametrize("form", ["PNG", "16-bit PNG", "palette", "TIFF", "premultiplied TIFF"])
def test_a_layer_is_read_however_it_was_saved(tmp_path, form):
    hints, scan = layer(np.s_[50:60], TURQUOISE), tmp_path / "scan.png"
    hints[60:70] = (*RED, 128)
    PIL.Image.fromarray(paper()).save(scan)
    path, deep = tmp_path / ("hints.tif" if "TIFF" in form else "hints.png"), hints * np.uint16(257)
    if form == "PNG":
        PIL.Image.fromarray(hints).save(path)
    elif form == "16-bit PNG":
        cv2.imwrite(str(path), deep[..., [2, 1, 0, 3]])
    elif form == "palette":
        PIL.Image.fromarray(hints).quantize(4).save(path)
    elif form == "TIFF":
        tifffile.imwrite(path, hints, photometric="rgb", extrasamples=["unassalpha"])
    else:
        deep[..., :3] = deep[..., :3] * (hints[..., 3:] / 255)
        tifffile.imwrite(path, deep, photometric="rgb", extrasamples=["assocalpha"])
    assert np.abs(read_hints(path, scan).astype(int) - hints).max() <= 1


@pytest.mark.parametrize(
    ("shape", "message"),
    [((120, 160, 3), "no transparency"), ((120, 160, 4), "no transparency"), ((60, 80, 4), "is 80x60 but")],
)
def test_a_flattened_or_cropped_layer_is_refused(tmp_path, shape, message):
    PIL.Image.fromarray(paper()).save(tmp_path / "scan.png")
    PIL.Image.fromarray(np.full(shape, 255, np.uint8)).save(tmp_path / "hints.png")
    with pytest.raises(BadInput, match=message):
        read_hints(tmp_path / "hints.png", tmp_path / "scan.png")


@pytest.mark.parametrize("seed", range(8))
def test_any_size_and_any_scribble(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(2, 30, 2))
    image, hole = rng.integers(0, 256, (*shape, 3), np.uint8), rng.random(shape) < seed / 8
    hole[0, 0] = False
    hints = rng.integers(0, 256, (*shape, 4), np.uint8) * (rng.random((*shape, 1)) < seed / 7)
    first = filled("telea", image, hints, image, hole)
    assert np.array_equal(first, filled("telea", image, hints, image, hole))
