import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
import pyvips
import tifffile
from PIL import ImageCms

from inkmend.core.errors import BadInput
from inkmend.datasets.images import (
    centre_square,
    crop_square,
    image_shape,
    read_image,
    resize_image,
    resize_labels,
    write_image,
)

CLEAN = np.random.default_rng(0).integers(0, 256, (283, 257, 3), dtype=np.uint8)


def save(path, pixels=CLEAN, mode=None, **options):
    PIL.Image.fromarray(pixels).convert(mode).save(path, **options)
    return path


def furthest(a, b):
    return np.abs(a.astype(int) - b).max()


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.png", "RGB", {}),
        ("a.png", "RGBA", {}),
        ("画 [1].PNG", "RGB", {}),
        ("a.bmp", "RGB", {}),
        ("a.bmp", "RGBA", {}),
        ("a.webp", "RGB", {"lossless": True}),
        ("a.TIF", "RGB", {"compression": "tiff_lzw"}),
        ("a.tif", "RGBA", {}),
        ("a.tif", "CMYK", {}),
        ("misnamed.jpg", "RGB", {"format": "PNG"}),
    ],
)
def test_lossless_forms_give_the_clean_pixels(tmp_path, name, mode, options):
    path = save(tmp_path / name, mode=mode, **options)
    image = read_image(path)
    assert np.array_equal(image, CLEAN)
    assert image.dtype == np.uint8 and image.flags.writeable and image.flags.c_contiguous
    assert image_shape(path) == (283, 257)


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(suffix, mode) for suffix in ("png", "tif", "bmp") for mode in ("1", "L", "P")]
    + [("png", "LA"), ("jpg", "L"), ("jpg", "RGB"), ("jpg", "CMYK")],
)
def test_other_modes_agree_with_pillow(tmp_path, suffix, mode):
    path = save(tmp_path / f"a.{suffix}", mode=mode)
    with PIL.Image.open(path) as expected:
        assert furthest(read_image(path), np.asarray(expected.convert("RGB"))) <= (suffix == "jpg")


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_every_16_bit_level_is_rounded(tmp_path, suffix, channels):
    levels = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    cv2.imwrite(tmp_path / f"a.{suffix}", np.dstack([levels, levels, levels, levels | 65535][:channels]))
    image = read_image(tmp_path / f"a.{suffix}")
    assert np.array_equal(image, np.dstack([np.rint(levels / 65535 * 255)] * 3))
    assert image[128, 0, 0] == 128


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1)])
def test_tiny_images_keep_their_axes(tmp_path, shape):
    assert read_image(save(tmp_path / "a.png", np.zeros(shape, np.uint8), "LA")).shape == (*shape, 3)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg"])
@pytest.mark.parametrize("orientation", [3, 5, 6, 8])
def test_exif_rotation(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    stored = read_image(save(tmp_path / f"plain.{suffix}", CLEAN[:20, :30]))
    upright = {3: np.rot90(stored, 2), 5: stored.swapaxes(0, 1), 6: np.rot90(stored, -1), 8: np.rot90(stored)}
    path = save(tmp_path / f"a.{suffix}", CLEAN[:20, :30], exif=exif)
    assert np.array_equal(read_image(path), upright[orientation])
    assert image_shape(path) == upright[orientation].shape[:2]


def test_an_srgb_profile_changes_nothing(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert np.array_equal(read_image(save(tmp_path / "a.png", icc_profile=profile)), CLEAN)


@pytest.mark.parametrize("depth", [8, 16])
def test_display_p3_is_converted_by_the_published_matrix(tmp_path, depth):
    p3 = CLEAN[:32, :32] // 3 + 100
    stored = p3 if depth == 8 else p3.astype(np.uint16) * 257
    pyvips.Image.new_from_array(stored, interpretation="srgb" if depth == 8 else "rgb16").tiffsave(
        str(tmp_path / "a.tif"), profile="p3"
    )
    to_srgb = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])
    linear = ((p3 / 255 + 0.055) / 1.055) ** 2.4 @ to_srgb.T
    expected = 255 * (1.055 * linear ** (1 / 2.4) - 0.055)
    assert furthest(read_image(tmp_path / "a.tif"), expected) <= 1 < furthest(p3, expected)


def test_cmyk_follows_its_profile(tmp_path):
    muted = CLEAN[:16, :16] // 8 + 120
    inks = pyvips.Image.new_from_array(muted, interpretation="srgb").icc_transform("cmyk")
    inks.tiffsave(str(tmp_path / "a.tif"))
    with PIL.Image.open(tmp_path / "a.tif") as stored:
        profiles = io.BytesIO(stored.info["icc_profile"]), ImageCms.createProfile("sRGB")
        expected = ImageCms.profileToProfile(stored, *profiles, ImageCms.Intent.RELATIVE_COLORIMETRIC, "RGB")
        without_profile = np.asarray(stored.convert("RGB"))
    image = read_image(tmp_path / "a.tif")
    assert furthest(image, np.asarray(expected)) <= 3 < furthest(image, without_profile)


def test_a_grey_image_with_a_colour_profile_stays_as_it_is(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    path = save(tmp_path / "a.tif", CLEAN[..., 0], icc_profile=profile)
    assert furthest(read_image(path), CLEAN[..., :1]) <= 1


def test_library_warnings_neither_reject_nor_print(tmp_path):
    paths = [
        save(tmp_path / "tag.tif", tiffinfo={65000: "scanner"}),
        save(tmp_path / "profile.png", icc_profile=b"not a profile" * 20),
        save(tmp_path / "profile.tif", icc_profile=b"not a profile" * 20),
        save(tmp_path / "padded.jpg"),
    ]
    paths[-1].write_bytes(paths[-1].read_bytes().replace(b"\xff\xda", b"\0\0\xff\xda", 1))
    code = (
        "import sys, pathlib, logging; logging.basicConfig()\n"
        "from inkmend.datasets.images import read_image\n"
        "for name in sys.argv[1:]: read_image(pathlib.Path(name))"
    )
    done = subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("kept", [0, 0.0001, 0.5, 0.98])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("a.jpg", {}),
        ("a.jpg", {"progressive": True}),
        ("a.webp", {}),
        ("a.bmp", {}),
        ("a.tif", {}),
        ("a.tif", {"compression": "tiff_lzw"}),
    ],
)
def test_cut_off_files_are_named(tmp_path, capfd, name, options, kept):
    path = save(tmp_path / name, **options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(BadInput, match=rf"{name} is (cut off|empty)"):
        read_image(path)
    assert capfd.readouterr() == ("", "")


def test_a_tiff_with_a_damaged_strip_is_named(tmp_path):
    path = save(tmp_path / "a.tif", compression="tiff_adobe_deflate")
    content = path.read_bytes()
    path.write_bytes(content[:50_000] + bytes(50_000) + content[100_000:])
    with pytest.raises(BadInput, match="damaged"):
        read_image(path)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_tiled_tiff_may_have_private_tags_but_not_missing_tiles(tmp_path, compression):
    path, private = tmp_path / "a.tif", (65000, "s", 0, "scanner", True)
    tifffile.imwrite(path, CLEAN, tile=(64, 64), compression=compression, extratags=[private])
    assert np.array_equal(read_image(path), CLEAN)
    path.write_bytes(path.read_bytes()[:150_000])
    with pytest.raises(BadInput, match="cut off"):
        read_image(path)


def test_transparency_is_named_with_its_position(tmp_path):
    pixels = np.full((9, 9, 4), 255, np.uint8)
    pixels[2, 7, 3] = 200
    with pytest.raises(BadInput, match=r"a\.png is transparent at x=7, y=2"):
        read_image(save(tmp_path / "a.png", pixels))


def test_missing_files_and_floats_are_named(tmp_path):
    with pytest.raises(BadInput, match=r"gone\.png: no such file"):
        read_image(tmp_path / "gone.png")
    with pytest.raises(BadInput, match="8 or 16 bits"):
        read_image(save(tmp_path / "a.tif", np.zeros((4, 4), np.float32)))


def test_the_pixel_limit_is_judged_from_the_header(tmp_path):
    def claiming(width, height):
        content = save(tmp_path / "a.png").read_bytes()
        header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
        (tmp_path / "a.png").write_bytes(
            content[:12] + header + zlib.crc32(header).to_bytes(4) + content[33:]
        )
        return tmp_path / "a.png"

    assert image_shape(claiming(150_000, 6_000)) == (6_000, 150_000)
    with pytest.raises(BadInput, match="50000x50000, past the limit"):
        read_image(claiming(50_000, 50_000))


@pytest.mark.parametrize("suffix", ["png", "TIF", "webp", "bmp"])
def test_written_files_read_back_even_when_replaced(tmp_path, suffix):
    path, grey = tmp_path / "new" / f"a.{suffix}", CLEAN[:9, :9, :1]
    for array, expected in [
        (CLEAN[:9, :9],) * 2,
        (grey[..., 0], grey),
        (grey[..., 0] > 99, (grey > 99) * 255),
    ]:
        write_image(path, array)
        assert furthest(read_image(path), expected) == 0
    assert list(path.parent.iterdir()) == [path]


def test_writing_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(BadInput, match=r"\.png"):
        write_image(tmp_path / "a.gif", CLEAN)


def test_shrinking_is_antialiased():
    stripes = np.zeros((90, 90, 3), np.uint8)
    stripes[:, ::2] = 255
    small = resize_image(stripes, 10, 30)
    assert small.shape == (10, 30, 3)
    assert furthest(small[:, 2:-2], 128) <= 3


def test_centre_squares_of_image_and_labels_line_up():
    assert np.array_equal(centre_square(CLEAN, 257), CLEAN[13:270])
    labels = np.kron(CLEAN[:4, :6, 0] % 15, np.ones((30, 30), np.uint8))
    small = resize_labels(crop_square(labels), 40, 40)
    assert np.array_equal(small, labels[1::3, 31:150:3])
    assert np.array_equal(centre_square(np.dstack([labels] * 3), 40)[5::10, 5::10, 0], small[5::10, 5::10])
