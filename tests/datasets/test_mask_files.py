import cv2
import numpy as np
import PIL.Image
import pytest

from inkmend.core.errors import BadInput
from inkmend.datasets.images import examine_mask, read_mask
from inkmend.datasets.listing import find_images

HOLE = np.zeros((64, 80), bool)
HOLE[10:30] = True
WHITE = HOLE.astype(np.uint8) * 255
SOFT = cv2.GaussianBlur(WHITE, (0, 0), 2)


def save(path, pixels):
    PIL.Image.fromarray(pixels).save(path)
    return path


def painted(stroke, ground):
    return np.where(HOLE[..., None], stroke, ground).astype(np.uint8)


FORMS = {
    "plain.png": WHITE,
    "plain.bmp": WHITE,
    "ones.png": WHITE // 255,
    "bit.png": HOLE,
    "bit.tif": HOLE,
    "rgb.png": painted([255] * 3, [0] * 3),
    "opaque.png": painted([255] * 4, [0, 0, 0, 255]),
    "red.png": painted([128, 0, 0], [0] * 3),
    "soft.png": SOFT,
    "dim.jpg": WHITE // 2,
    "lossy.jpg": WHITE,
    "deep.png": SOFT.astype(np.uint16) * 257,
    "deep_ones.png": HOLE.astype(np.uint16),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_hole(tmp_path, name):
    path = save(tmp_path / name, FORMS[name])
    assert np.array_equal(read_mask(path), HOLE)
    assert np.array_equal(read_mask(path, "black"), ~HOLE)


@pytest.mark.parametrize("hole_colour", ["white", "black"])
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (255, 0, 0)])
@pytest.mark.parametrize("alpha", [WHITE, SOFT, WHITE // 3])
def test_strokes_on_a_transparent_layer(tmp_path, hole_colour, colour, alpha):
    path = save(tmp_path / "a.png", np.dstack([painted(colour, colour), alpha]))
    assert np.array_equal(read_mask(path, hole_colour), HOLE)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("dim", [(128, 0, 0), (0, 100, 0), (0, 0, 90)])
@pytest.mark.parametrize("beside", [None, (255, 0, 0), (255, 255, 255)])
def test_dark_strokes_are_hole_alone_and_beside_bright_ones(tmp_path, dim, beside, suffix):
    pixels = painted(dim, [0] * 3)
    if beside:
        pixels[10:30, 32:] = beside
    wrong = read_mask(save(tmp_path / f"a{suffix}", pixels)) != HOLE
    assert wrong.sum() <= (160 if suffix == ".jpg" else 0)  # JPEG smears colour by a row on either side


def test_a_grey_patch_beside_a_white_one_is_ambiguous_but_a_wide_feather_is_not(tmp_path):
    with pytest.raises(BadInput, match="patches of grey 100"):
        read_mask(save(tmp_path / "a.png", np.maximum(WHITE, np.roll(WHITE, 30, 0) // 255 * 100)))
    half = np.repeat([[0] * 300 + [255] * 300], 9, axis=0).astype(np.uint8)
    mask = examine_mask(save(tmp_path / "b.png", cv2.GaussianBlur(half, (0, 0), 60)))
    assert abs(int(mask.hole[0].sum()) - 300) <= 1 and "midpoint" in mask.remark
    assert not examine_mask(str(save(tmp_path / "c.png", WHITE))).remark


@pytest.mark.parametrize("hole_colour", ["white", "black"])
def test_a_painting_with_its_losses_erased_is_refused_and_a_fill_on_a_layer_is_read(tmp_path, hole_colour):
    picture = np.random.default_rng(0).integers(256, size=(64, 80, 3), dtype=np.uint8)
    assert np.array_equal(read_mask(save(tmp_path / "a.png", np.dstack([picture, WHITE])), hole_colour), HOLE)
    for alpha in (255 - WHITE, WHITE | np.roll(WHITE, 12, 0)):
        with pytest.raises(BadInput, match="ambiguous; save the mask as white on black"):
            read_mask(save(tmp_path / "a.png", np.dstack([picture, alpha])), hole_colour)


def test_coloured_strokes_on_white_count_as_black(tmp_path):
    assert np.array_equal(read_mask(save(tmp_path / "a.png", painted([255, 0, 0], [255] * 3)), "black"), HOLE)


@pytest.mark.parametrize(("level", "hole"), [(0, False), (1, True), (255, True)])
def test_blank_masks(tmp_path, level, hole):
    assert (read_mask(save(tmp_path / "a.png", np.full((4, 4), level, np.uint8))) == hole).all()


def test_black_and_white_with_a_transparent_border_is_ambiguous(tmp_path):
    alpha = np.pad(np.full((60, 76), 255, np.uint8), 2)
    with pytest.raises(BadInput, match="ambiguous"):
        read_mask(save(tmp_path / "a.png", np.dstack([WHITE, alpha])))


@pytest.mark.parametrize("levels", [15, 100, 256], ids=["label map", "dark painting", "painting"])
def test_other_pictures_are_not_taken_for_masks(tmp_path, levels):
    pixels = np.random.default_rng(0).integers(0, levels, (32, 32), dtype=np.uint8)
    with pytest.raises(BadInput, match=r"a\.png does not look like a mask"):
        read_mask(save(tmp_path / "a.png", pixels))


def test_published_masks_are_cut_at_the_midpoint(shared):
    for path in list(find_images(shared / "data/masks/maskclp").values())[2::3]:
        assert np.array_equal(read_mask(path), cv2.imread(path, cv2.IMREAD_GRAYSCALE) > 127), path
