import io

import numpy as np
import PIL.Image
import pytest

from inkmend.datasets.images import centre_square, read_image, resize_image
from inkmend.datasets.likeness import hash_images, is_among, phash, probes, thumbnail, unpack
from inkmend.datasets.synthetic import paint


@pytest.fixture(scope="module")
def pictures():
    """Oblongs, so that the centre crop matters."""
    return [paint(seed, 192).image[:, 20:170] for seed in range(6)]


def recognised(image, among):
    return is_among(probes(image), unpack(hash_images(among)))


def as_jpeg(image, quality=30):
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.asarray(PIL.Image.open(file))


def test_the_hash_is_the_standard_phash(pictures):
    imagehash = pytest.importorskip("imagehash")
    for image in pictures:
        assert phash(thumbnail(image)).hex() == str(imagehash.phash(PIL.Image.fromarray(image), hash_size=16))


EDITS = {
    "halved": lambda image: resize_image(image, image.shape[0] // 2, image.shape[1] // 2),
    "squashed": lambda image: resize_image(image, 128, 128),
    "compressed": as_jpeg,
    "cropped": lambda image: centre_square(image, 256),
    "mirrored": lambda image: image[:, ::-1],
    "all at once": lambda image: centre_square(as_jpeg(image[:, ::-1], 60), 64),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_copy_is_recognised_and_no_other_painting_is(pictures, edit):
    found = [recognised(EDITS[edit](image), pictures[:3]) for image in pictures]
    assert found == [True] * 3 + [False] * 3


@pytest.mark.parametrize("grain", [0, 2, 8])
@pytest.mark.parametrize("mark", ["none", "seal", "mount", "shading"])
def test_different_bare_sheets_raise_no_alarm(grain, mark):
    def sheet(seed):
        grey = np.random.default_rng(seed).normal(180 + 10 * seed, grain, (256, 256))
        if mark == "seal":
            grey[60:75, 60:75] = 60
        elif mark == "mount":
            grey = np.pad(grey[20:-20, 20:-20], 20, constant_values=40)
        elif mark == "shading":
            grey -= np.linspace(0, 60, 256)
        return grey.clip(0, 255).astype(np.uint8)[..., None].repeat(3, axis=2)

    assert not recognised(sheet(0), [sheet(1), sheet(2)])


def test_real_paintings_are_told_apart(shared):
    images = [read_image(path) for path in sorted((shared / "data/paintings/val").iterdir())]
    known = unpack(hash_images(images[::2]))
    found = [is_among(probes(as_jpeg(centre_square(image, 256))), known) for image in images]
    assert found == [True, False] * 25
