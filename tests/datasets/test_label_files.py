import cv2
import numpy as np
import PIL.Image
import pytest

from inkmend.core.errors import BadInput
from inkmend.datasets.classes import PALETTE, Class
from inkmend.datasets.images import read_labels

IDS = np.kron(np.arange(15, dtype=np.uint8).reshape(3, 5), np.ones((24, 24), np.uint8))
COLOURS = PALETTE[IDS]


def through(path, pixels, palette=None, **options):
    picture = PIL.Image.fromarray(pixels)
    if palette is not None:
        picture.putpalette(palette.astype(np.uint8).tobytes())
    picture.save(path, **options)
    return read_labels(path)


FORMS = {
    "grey.png": IDS,
    "grey.bmp": IDS,
    "rgb_ids.png": np.dstack([IDS] * 3),
    "deep.png": IDS.astype(np.uint16),
    "scaled.png": IDS.astype(np.uint16) * 257,
    "colours.png": COLOURS,
    "colours.tif": COLOURS,
    "slightly_off.png": (COLOURS.astype(int) + 4).clip(0, 255).astype(np.uint8),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_ids(tmp_path, name):
    labels = through(tmp_path / name, FORMS[name])
    assert labels.dtype == np.uint8 and np.array_equal(labels, IDS)


def test_indices_count_under_a_foreign_palette(tmp_path):
    voc = np.array([[128 * (i >> bit & 1) for bit in range(3)] for i in range(15)])
    voc[8:, 0] += 64
    assert np.array_equal(through(tmp_path / "a.png", IDS, voc), IDS)


@pytest.mark.parametrize("palette", [PALETTE, np.arange(15).repeat(3).reshape(15, 3)], ids=["class", "grey"])
def test_colours_count_under_a_reordered_palette(tmp_path, palette):
    assert np.array_equal(through(tmp_path / "a.png", 14 - IDS, palette[::-1]), IDS)


@pytest.mark.parametrize("pixels", [IDS, COLOURS], ids=["ids", "colours"])
def test_transparent_is_unlabelled(tmp_path, pixels):
    layer = np.dstack([pixels, np.full_like(IDS, 255)])
    layer[:30] = 99
    labels = through(tmp_path / "a.png", layer)
    assert (labels[:30] == 255).all() and np.array_equal(labels[30:], IDS[30:])


def test_birds_on_background_are_not_grey_ids(tmp_path):
    ids = np.where(IDS == Class.BIRDS, IDS, 0)
    assert np.array_equal(through(tmp_path / "a.png", PALETTE[ids]), ids)


@pytest.mark.parametrize("gamma", [1, 2.2])
def test_a_soft_edge_invents_no_third_class(tmp_path, gamma):
    for left in range(15):
        right = (left + 10) % 15
        ids = np.tile(np.repeat(np.uint8([left, right]), 30), (6, 1))
        soft = cv2.GaussianBlur((PALETTE[ids] / 255) ** gamma, (0, 0), 4) ** (1 / gamma)
        labels = through(tmp_path / "a.png", np.rint(soft * 255).astype(np.uint8))
        assert set(labels.flat) == {left, right}
        assert (labels != ids).sum(axis=1).max() <= 4


def test_soft_edges_where_many_classes_meet(tmp_path):
    labels = through(tmp_path / "a.png", cv2.GaussianBlur(COLOURS, (0, 0), 1.5))
    assert (labels == IDS).mean() > 0.98


def test_an_antialiased_hairline_keeps_its_class(tmp_path):
    ids = np.full((20, 20), Class.SKY, np.uint8)
    ids[5:15, 10] = Class.BOAT
    assert np.array_equal(through(tmp_path / "a.png", cv2.GaussianBlur(PALETTE[ids], (0, 0), 0.5)), ids)


@pytest.mark.parametrize(("colour", "width"), [("0000ff", 1), ("ff00ff", 8), ("ffffff", 1), ("800000", 8)])
def test_a_stray_colour_is_named_with_its_position(tmp_path, colour, width):
    pixels = COLOURS.copy()
    pixels[56 : 56 + width, 30:40] = list(bytes.fromhex(colour))
    with pytest.raises(BadInput, match=rf"a\.png has the colour #{colour} at x=3\d, y=5\d"):
        through(tmp_path / "a.png", pixels)


def test_a_stray_palette_entry_is_named(tmp_path):
    palette = PALETTE.copy()
    palette[1] = (0, 0, 255)
    with pytest.raises(BadInput, match="#0000ff"):
        through(tmp_path / "a.png", IDS, palette)


def test_an_unknown_id_is_named_with_its_position(tmp_path):
    ids = IDS.copy()
    ids[0, 0], ids[5, 9] = 255, 15
    with pytest.raises(BadInput, match="id 15 at x=9, y=5"):
        through(tmp_path / "a.png", ids)


def test_jpeg_is_refused(tmp_path):
    with pytest.raises(BadInput, match="as PNG"):
        through(tmp_path / "a.jpg", IDS)
