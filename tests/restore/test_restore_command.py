"""`bench restore` on files, read back with libraries other than the one that wrote them."""

import hashlib
import io
import json
import os
import shutil
import signal
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import pyvips
import tifffile
from PIL import ImageCms, ImageOps

from inkmend.cli.app import main
from inkmend.datasets.classes import PALETTE
from inkmend.datasets.images import read_image, write_image
from inkmend.datasets.scans import read_scan

SHAPE = (83, 121)
HOLE = np.zeros(SHAPE, bool)
HOLE[30:50, 40:90] = True
NOISE = np.random.default_rng(0).integers(0, 65536, (*SHAPE, 4), dtype=np.uint16)
CLEAN = (NOISE[..., :3] >> 8).astype(np.uint8)
METHODS = """
import os
import numpy as np

def above(image, hole):
    return np.roll(image, 24, axis=0)

def teal(image, hole):
    return np.full_like(image, (60, 130, 140))

def noise(image, hole):
    return np.random.randint(0, 256, image.shape, np.uint8)

def fussy(image, hole):
    return image if image.max() > 128 else os._exit(9)
"""


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch, request):
    if "crash" not in request.node.name:
        request.getfixturevalue("in_process")
    monkeypatch.chdir(tmp_path)
    write_image(Path("mask.png"), HOLE)
    write_image(Path("scan.png"), CLEAN)
    Path("mine.py").write_text(METHODS)


def restore(image="scan.png", out="out.png", *more, mask="mask.png", method="telea"):
    return main(["restore", image, "--mask", mask, "--out", out, "--method", method, *more])


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def profile(name):
    """One of the profiles that libvips has built in."""
    return pyvips.Image.black(1, 1, bands=3).icc_transform(name, input_profile="srgb").get("icc-profile-data")


def furthest(a, b):
    return np.abs(np.asarray(a, int) - b).max()


@pytest.mark.parametrize(
    ("photometric", "bands", "icc"),
    [("rgb", 3, "p3"), ("rgb", 4, None), ("minisblack", 1, None), ("separated", 4, "cmyk")],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_keeps_its_pixels_depth_profile_and_resolution(photometric, bands, icc, dtype):
    pixels, icc = NOISE[..., :bands].astype(dtype).squeeze(), icc and profile(icc)
    tifffile.imwrite("扫描 [1].tif", pixels, photometric=photometric, iccprofile=icc, resolution=(600, 400))
    assert restore("扫描 [1].tif", "[a]/out [2].tif") == 0
    with tifffile.TiffFile("[a]/out [2].tif") as file:
        page = file.pages[0]
        result = page.asarray()
        assert (page.photometric.name.lower(), page.iccprofile) == (photometric, icc)
        assert page.get_resolution(unit="inch") == pytest.approx((600, 400))
    assert result.dtype == dtype and np.array_equal(result[~HOLE], pixels[~HOLE])
    assert (result[HOLE] != pixels[HOLE]).mean() > 0.9

    (path,) = Path("[a]").glob("*.fill.*")
    layer = read_scan(path)
    colours = layer.header.colours
    assert np.array_equal(layer.samples[HOLE][:, :colours], np.atleast_3d(result)[HOLE][:, :colours])
    assert np.array_equal(layer.samples[..., colours] > 0, HOLE) and not layer.samples[~HOLE].any()


@pytest.mark.parametrize(
    ("source", "mode", "out"),
    [
        ("a.png", "RGB", "out.png"),
        ("a.png", "LA", "out.png"),
        ("a.png", "P", "out.png"),
        ("a.png", "RGBA", "out.webp"),
        ("a.jpg", "RGB", "out.tif"),
        ("a.bmp", "RGB", "out.bmp"),
    ],
)
def test_other_formats_keep_what_is_outside_the_mask(source, mode, out):
    icc = profile("p3") if mode.startswith("RGB") and source != "a.bmp" else None
    PIL.Image.fromarray(NOISE.astype(np.uint8)).convert(mode).save(source, dpi=(300, 300), icc_profile=icc)
    assert restore(source, out) == 0
    with PIL.Image.open(source) as before, PIL.Image.open(out) as after:
        assert furthest(*(np.asarray(each.convert("RGBA"))[~HOLE] for each in (before, after))) == 0
        assert after.info.get("icc_profile") == icc
        dpi = [after.getexif()[tag] for tag in (282, 283)] if out == "out.webp" else after.info["dpi"]
        assert [float(each) for each in dpi] == pytest.approx((300, 300), abs=0.1)


def test_a_16_bit_png_stays_so():
    cv2.imwrite("deep.png", NOISE[..., :3])
    assert restore("deep.png") == 0
    assert np.array_equal(cv2.imread("out.png", cv2.IMREAD_UNCHANGED)[~HOLE], NOISE[~HOLE][:, :3])


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_rotated_scan_comes_out_upright(suffix):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(CLEAN)).save("turned.png", exif=exif, dpi=(200, 300))
    assert restore("turned.png", f"out.{suffix}") == 0
    with PIL.Image.open(f"out.{suffix}") as result:
        assert result.info["dpi"] == pytest.approx((300, 200), abs=0.1)
        assert np.array_equal(np.asarray(ImageOps.exif_transpose(result))[~HOLE], CLEAN[~HOLE])


@pytest.mark.parametrize(
    ("photometric", "icc", "colour"),
    [
        ("minisblack", None, [30_100]),  # between two 8-bit levels
        ("rgb", "p3", [2_000, 50_000, 9_000]),  # outside sRGB
        ("separated", "cmyk", [50_000, 3_000, 30_000, 9_000]),
        ("separated", None, [20_000, 3_000, 30_000, 9_000]),
    ],
)
def test_a_flat_colour_is_continued_with_no_step(photometric, icc, colour):
    pixels = np.full((*SHAPE, len(colour)), colour, np.uint16).squeeze()
    damaged = pixels.copy()
    damaged[HOLE] = 777
    tifffile.imwrite("a.tif", damaged, photometric=photometric, iccprofile=icc and profile(icc))
    assert restore("a.tif", "out.tif", method="mine.py:above") == 0
    assert furthest(tifffile.imread("out.tif"), pixels) <= 1


def test_a_colour_outside_srgb_stays_vivid_and_does_not_tint_its_neighbour():
    pixels = np.full((*SHAPE, 3), (52_000, 48_000, 40_000), np.uint16)
    pixels[:, 55:70] = (2_000, 50_000, 9_000)
    tifffile.imwrite("a.tif", pixels, iccprofile=profile("p3"))
    assert read_image(Path("a.tif"))[0, 60, 0] == 0
    assert restore("a.tif", "out.tif", method="mine.py:above") == 0
    assert furthest(tifffile.imread("out.tif"), pixels) <= 64


@pytest.mark.parametrize(("mode", "icc"), [("RGB", "p3"), ("CMYK", "cmyk")])
def test_a_new_colour_goes_through_the_profile(mode, icc):
    embedded, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile(icc))), ImageCms.createProfile("sRGB")
    paper = PIL.Image.new("RGB", SHAPE[::-1], (190, 180, 160))
    ImageCms.profileToProfile(paper, srgb, embedded, 1, mode).save("a.tif", icc_profile=profile(icc))
    assert restore("a.tif", "out.tif", method="mine.py:teal") == 0
    with PIL.Image.open("out.tif") as result:
        shown = ImageCms.profileToProfile(result, embedded, srgb, 1, "RGB")
    assert furthest(np.asarray(shown)[HOLE], (60, 130, 140)) <= (1 if mode == "RGB" else 6)


def test_an_unusable_profile_is_carried_along():
    tifffile.imwrite("a.tif", CLEAN, iccprofile=b"not a profile" * 20)
    assert restore("a.tif", "out.tif") == restore("scan.png", "plain.png") == 0
    assert furthest(tifffile.imread("out.tif"), read_image(Path("plain.png"))) <= 1


def test_erased_damage_becomes_opaque_and_a_transparent_ground_lends_no_colour():
    pixels = np.full((*SHAPE, 4), (200, 180, 140, 255), np.uint8)
    pixels[HOLE] = pixels[:, 90:] = 0
    write_image(Path("fan.png"), pixels)
    assert restore("fan.png") == 0
    result = np.asarray(PIL.Image.open("out.png"))
    assert furthest(result[HOLE], (200, 180, 140, 255)) <= 6 and not result[:, 90:].any()


def test_what_lies_under_the_mask_has_no_effect():
    for name, hidden in ("a", 0), ("b", 65535):
        tifffile.imwrite(f"{name}.tif", np.where(HOLE[..., None], np.uint16(hidden), NOISE))
        assert restore(f"{name}.tif", f"out-{name}.tif") == 0
    assert np.array_equal(tifffile.imread("out-a.tif"), tifffile.imread("out-b.tif"))


def test_the_record_and_the_preview(capsys):
    assert restore("scan.png", "out.png", "--seed", "7") == 0
    assert "10.0% of the image" in capsys.readouterr().err
    record = json.loads(Path("out.record.json").read_text())
    assert (record["method"], record["seed"], record["hole_fraction"]) == ("telea", 7, HOLE.mean())
    named = {**record["inputs"], **record["outputs"]}
    assert [each["name"] for each in named.values()] == ["scan.png", "mask.png", "out.png", "out.fill.png"]
    for each in named.values():
        assert each["sha256"] == hashlib.sha256(Path(each["name"]).read_bytes()).hexdigest()
    panels = read_image(Path("out.preview.jpg")).astype(int)
    assert np.abs(panels[: SHAPE[0]] - CLEAN).mean() < 8
    assert np.abs(panels[2 * SHAPE[0] + 16 :][: SHAPE[0]] - read_image(Path("out.png"))).mean() < 8


def test_alternatives_are_layers_and_the_preview_shows_each_at_full_size(monkeypatch):
    monkeypatch.setattr("inkmend.restore.preview._PANEL_PIXELS", 900)
    monkeypatch.setattr("inkmend.restore.preview._CROP_SIDE", 64)
    assert restore("scan.png", "one.png", method="mine.py:above") == 0
    assert restore("scan.png", "out.png", "--alternatives", "3", method="mine.py:above") == 0
    assert Path("out.png").read_bytes() == Path("one.png").read_bytes()
    assert list(json.loads(Path("out.record.json").read_text())["outputs"])[1:] == [
        "fill",
        "fill-2",
        "fill-3",
    ]
    last = np.asarray(PIL.Image.open("out.fill-3.png"))[..., :3]
    assert np.array_equal(last[HOLE], np.roll(CLEAN, -24, axis=0)[HOLE])  # painted upside down
    crop = np.where(HOLE[..., None], last, CLEAN)[7:71, 32:96]
    assert np.abs(read_image("out.preview.jpg")[-64:, :64] - crop.astype(int)).mean() < 8


def test_the_seed_decides_a_random_fill():
    for name, seed in ("a", "1"), ("b", "1"), ("c", "2"):
        assert restore("scan.png", f"{name}.png", "--seed", seed, method="mine.py:noise") == 0
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes() != Path("c.png").read_bytes()


@pytest.mark.parametrize("out", ["scan.png", "new/../scan.png", "mask.png", "soft.png", "hard.png", "x.png"])
def test_an_input_is_never_overwritten(out, capsys):
    Path("soft.png").symlink_to("scan.png")
    Path("hard.png").hardlink_to("scan.png")
    Path("x.fill.png").symlink_to("mask.png")
    before = files()
    assert restore("scan.png", out, "--overwrite") == 2
    assert "never overwritten" in capsys.readouterr().err and files() == before


@pytest.mark.parametrize("existing", ["out.png", "out.fill.png", "out.record.json"])
def test_other_files_are_replaced_only_on_request(existing, capsys):
    Path(existing).write_text("mine")
    before = files()
    assert restore() == 2
    assert f"{existing} exists" in capsys.readouterr().err and files() == before
    assert restore("scan.png", "out.png", "--overwrite") == 0
    assert Path(existing).read_bytes() != b"mine"


def test_overwriting_removes_the_earlier_alternatives_but_no_edited_one(capsys):
    assert restore("scan.png", "out.png", "--alternatives=3") == 0
    Path("out.fill-3.png").write_text("retouched")
    assert restore("scan.png", "out.png", "--overwrite") == 0
    assert [path.name for path in Path().glob("out.fill-*")] == ["out.fill-3.png"]
    assert "out.fill-3.png is from earlier work" in capsys.readouterr().err


def test_twelve_bits_stored_in_sixteen_are_restored_as_finely_as_eight():
    tifffile.imwrite("a.tif", np.where(HOLE[..., None], np.uint16(65535), CLEAN * np.uint16(16)))
    assert restore("a.tif", "out.tif", "--hole-colour=white", method="mine.py:above") == 0
    result = tifffile.imread("out.tif") / 16
    assert np.array_equal(result[~HOLE], CLEAN[~HOLE])
    assert furthest(result[HOLE], np.roll(CLEAN, 24, axis=0)[HOLE]) <= 2


def test_fills_on_writing_and_seals_are_flagged_but_none_on_paper_an_outline_or_red_leaves():
    page, hole = np.full((160, 300, 3), (220, 205, 175), np.uint8), np.zeros((160, 300), bool)
    for row, letter in enumerate("SHITAO"):
        cv2.putText(page, letter, (40, 25 + 22 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (40, 40, 40), 2)
    cv2.rectangle(page, (85, 110), (109, 134), (200, 80, 70), 3)
    cv2.ellipse(page, (200, 160), (60, 120), 0, 0, 360, (40, 40, 40), 2)
    for x, y in np.random.default_rng(0).normal((200, 110), 10, (25, 2)).astype(int).tolist():
        cv2.circle(page, (x, y), 2, (200, 80, 70), -1)
    for x, y in (44, 40), (90, 108), (95, 30), (195, 36), (196, 106):
        hole[y : y + 8, x : x + 8] = True
    write_image("page.png", page)
    write_image("losses.png", hole)
    assert restore("page.png", mask="losses.png") == 0
    (x, y, width, height), seal = json.loads(Path("out.record.json").read_text())["touches_writing"]
    assert x < 48 < x + width < 70 and y < 44 < y + height and seal[:2] == pytest.approx([86, 104], abs=3)
    assert furthest(read_image("out.preview.jpg")[168 + y, x + width // 2], (0, 255, 255)) < 40


def test_a_stop_while_passing_files_are_removed_leaves_none(monkeypatch):
    remove = shutil.rmtree

    def stopped(*arguments, **options):
        monkeypatch.setattr(shutil, "rmtree", remove)
        raise KeyboardInterrupt

    monkeypatch.setattr(shutil, "rmtree", stopped)
    before = files()
    assert restore("scan.png", "out.png") == 130 and files() == before


@pytest.mark.parametrize("earlier", [False, True])
def test_a_run_stopped_while_writing_changes_nothing(earlier, monkeypatch):
    if earlier:
        assert restore("scan.png", "out.png", "--alternatives=2", "--grow=3") == 0
    monkeypatch.setattr(
        "inkmend.restore.results.write_image", lambda *_: os.kill(os.getpid(), signal.SIGTERM)
    )
    before = files()
    assert restore("scan.png", "out.png", "--overwrite") == 130 and files() == before


@pytest.mark.parametrize(
    ("arguments", "mask", "message"),
    [
        (["scan.png", "out.png"], "small.png", "small.png is 121x80 but scan.png is 121x83"),
        (["scan.png", "out.png"], "inverted.png", "white (90.0%) or --hole-colour black (10.0%)"),
        (["scan.png", "out.png"], "layer.png", "opaque over 90.0%"),
        (["scan.png", "out.png", "--hole-colour", "white"], "white.png", "no paint to go by"),
        (["scan.png", "out.png", "--semantic", "classes.png"], "mask.png", "telea takes no semantic map"),
        (["scan.png", "out.png", "--sketch", "mask.png"], "mask.png", "mask.png is mostly dark"),
        (["scan.png", "out.png", "--semantic", "small.png"], "mask.png", "export the semantic map at"),
        (["scan.png", "out.png", "--semantic", "stray.png"], "mask.png", "#0000ff at x=40, y=30"),
        (["scan.png", "out.gif"], "mask.png", "end its name in one of"),
        (["deep.tif", "out.jpg"], "mask.png", "cannot hold 16 bits"),
        (["scan.png", "mask.png/out.png"], "mask.png", "not a folder that you can write to"),
        (["missing.png", "out.png"], "mask.png", "cannot read missing.png"),
    ],
)
def test_refusals(arguments, mask, message, capsys):
    write_image(Path("small.png"), HOLE[:80])
    write_image(Path("inverted.png"), ~HOLE)
    write_image(Path("white.png"), HOLE | True)
    write_image(Path("layer.png"), ~HOLE[..., None] * np.array([0, 0, 0, 255], np.uint8))
    write_image(Path("stray.png"), HOLE[..., None] * np.array([0, 0, 255], np.uint8))
    write_image(Path("classes.png"), PALETTE[HOLE * 1])
    tifffile.imwrite("deep.tif", NOISE[..., :3])
    before = files()
    assert restore(*arguments, mask=mask) == 2
    assert message in capsys.readouterr().err and files() == before


def test_a_stated_polarity_is_obeyed():
    write_image(Path("inverted.png"), ~HOLE)
    assert restore() == restore("scan.png", "black.png", "--hole-colour", "black", mask="inverted.png") == 0
    assert Path("black.png").read_bytes() == Path("out.png").read_bytes()
    assert restore("scan.png", "white.png", "--hole-colour", "white", mask="inverted.png") == 0
    assert np.array_equal(read_image(Path("white.png"))[HOLE], CLEAN[HOLE])


def test_an_empty_mask_and_a_lossy_output_are_pointed_out(capsys):
    write_image(Path("empty.png"), HOLE & False)
    assert restore(mask="empty.png") == restore("scan.png", "lossy.jpg") == 0
    assert np.array_equal(read_image(Path("out.png")), CLEAN)
    notes = capsys.readouterr().err
    assert "marks nothing" in notes and "alters pixels outside the mask" in notes


@pytest.fixture
def album():
    for shift, name in enumerate(["1.png", "2.jpg", "10.TIF", "山水 [1]/画 01.v2.png"]):
        write_image(Path("album", name), CLEAN // (1 + 2 * (shift == 1)))
        write_image(Path("album/losses", name).with_suffix(".png"), np.roll(HOLE, shift, axis=0))
    return lambda *more, **options: restore("album", "album/done", *more, mask="album/losses", **options)


def test_a_folder_is_paired_by_name(album):
    assert album() == album("--overwrite") == 0
    for shift, name in enumerate(["1.png", "2.png", "10.TIF", "山水 [1]/画 01.v2.png"]):
        with PIL.Image.open(Path("album/done", name).with_suffix(".fill.png")) as layer:
            assert np.array_equal(np.asarray(layer)[..., 3] > 0, np.roll(HOLE, shift, axis=0))
        assert Path("album/done", name).is_file()


def test_a_folder_carries_on_only_with_what_was_made_in_the_same_way(album, capsys):
    assert album(method="A=mine.py:teal") == 0
    whole = files()
    for path in Path("album/done").glob("2.*"):
        path.unlink()
    capsys.readouterr()
    assert album(method="A=mine.py:teal") == 0
    said = capsys.readouterr()
    assert said.err.count("is skipped") == 3 and said.out.count("Wrote") == 1
    assert files().keys() == whole.keys()
    before = files()
    assert album(method="A=mine.py:above") == 2
    for option in ("--grow=1", "--alternatives=2", "--seed=1"):
        assert album(option, method="A=mine.py:teal") == 2
    for name in ("album/losses/1.png", "album/1.png", "album/done/1.fill.png", "mine.py"):
        Path(name).write_bytes(before[Path(name)] + b"\n")
        assert album(method="A=mine.py:teal") == 2
        Path(name).write_bytes(before[Path(name)])
    assert files() == before


def test_every_bad_file_of_a_folder_is_named_before_any_work(album, capsys):
    Path("album/2.jpg").write_bytes(Path("album/2.jpg").read_bytes()[:2000])
    write_image(Path("album/losses/10.png"), HOLE[:80])
    assert album() == 2
    errors = capsys.readouterr().err
    assert "2.jpg is cut off" in errors and "10.png is 121x80" in errors and not Path("album/done").exists()


def test_a_method_that_crashes_names_the_file_and_spares_the_rest(album, capsys):
    assert album(method="mine.py:fussy") == 1
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "status 9" in line]
    assert "2.jpg" in line and "mine.py:fussy" in line
    assert len(list(Path("album/done").rglob("*.record.json"))) == 3
    assert not list(Path("album/done").glob("2.*"))


def test_results_that_would_share_a_name_are_refused(album, capsys):
    write_image(Path("album/1.fill.png"), CLEAN)
    write_image(Path("album/losses/1.fill.png"), HOLE)
    assert album("--overwrite") == 2
    assert "two results" in capsys.readouterr().err
