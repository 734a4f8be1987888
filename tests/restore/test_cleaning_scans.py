"""Stains with a known absorbance, and a reader that knows it, so that nothing depends on the weights."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import pyvips
import tifffile
from scipy import ndimage

from inkmend.datasets.scans import Header, Scan, read_scan
from inkmend.restore.cleaning import StainRemover, window_for

PAPER = np.array([200, 185, 160])
BROWN = np.array([0.1, 0.2, 0.35], np.float32)


def scan_of(pixels):
    bits, space = (8, "srgb") if pixels.dtype == np.uint8 else (16, "rgb16")
    return Scan(Path("scan"), Header(pixels.shape[:2], bits, space, (), (1, 1), "in", None), pixels.copy())


def disc(shape, x, y, radius):
    return cv2.circle(np.zeros(shape, np.uint8), (x, y), radius, 1, -1) > 0


def paper(shape, absorbance=0):
    return np.rint(np.broadcast_to(PAPER * np.exp(-absorbance), (*shape, 3))).astype(np.uint8)


def brown(image, region):
    return region[..., None] * BROWN


def nothing(image, region):
    return np.zeros(image.shape, np.float32)


def against_paper(image, region):
    return (region[..., None] * np.log(PAPER / np.maximum(image, 1))).astype(np.float32)


def cleaned(pixels, region, read, lost=None, **options):
    scan = scan_of(pixels)
    steps = StainRemover(read, **options).clean(scan, region, lost)
    assert np.array_equal(scan.samples[~region], pixels[~region])
    return scan.samples.astype(int), steps


SPOT = disc((90, 120), 60, 45, 14)


def test_sixteen_bits_keep_detail_that_eight_do_not_show():
    truth = PAPER * 257 + np.random.default_rng(0).integers(-90, 90, (*SPOT.shape, 3))
    result, _ = cleaned(np.rint(truth * np.exp(-brown(None, SPOT))).astype(np.uint16), SPOT, brown)
    assert np.abs(result - truth).max() <= 8


@pytest.mark.parametrize(("profile", "depth", "error"), [("p3", 16, 1), ("p3", 8, 2), ("cmyk", 8, 5)])
def test_a_stain_is_divided_out_through_the_profile(tmp_path, profile, depth, error):
    shown = pyvips.Image.new_from_array(paper(SPOT.shape, brown(None, SPOT)), interpretation="srgb")
    shown.icc_transform(profile, input_profile="srgb", depth=depth).tiffsave(str(tmp_path / "a.tif"))
    scan = read_scan(tmp_path / "a.tif")
    before, view = scan.samples.copy(), scan.srgb()
    StainRemover(nothing).clean(scan, SPOT)
    assert np.array_equal(scan.samples, before)
    StainRemover(brown).clean(scan, SPOT, shown=view)
    assert np.array_equal(view, scan.srgb()) and np.array_equal(scan.samples[~SPOT], before[~SPOT])
    assert np.abs(view.astype(int) - view[0, 0]).max() <= error


@pytest.mark.parametrize("bands", [1, 3])
def test_grey_stays_grey_and_twelve_bits_keep_their_levels(tmp_path, bands):
    levels = np.rint(3000 * np.exp(-BROWN.mean() * SPOT)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([levels] * bands).squeeze())
    scan = read_scan(tmp_path / "a.tif").with_used_range(SPOT | True)
    StainRemover(brown).clean(scan, SPOT)
    assert np.abs(scan.samples.astype(int) - 3000).max() <= 1


def test_a_loss_in_a_stain_is_neither_read_nor_changed():
    def darkest_nearby(image, region):
        return against_paper(cv2.erode(image, np.ones((5, 5), np.uint8)), region)

    lost, stained = disc(SPOT.shape, 60, 45, 5), paper(SPOT.shape, brown(None, SPOT))
    for hidden in 0, 255:
        result, _ = cleaned(np.where(lost[..., None], np.uint8(hidden), stained), SPOT, darkest_nearby, lost)
        assert (result[lost] == hidden).all() and np.abs(result[~lost] - PAPER).max() <= 1


def test_a_seal_under_a_stain_keeps_its_red_and_a_spot_of_rust_does_not():
    truth, stain = paper((120, 160)), disc((120, 160), 80, 60, 50)
    cv2.rectangle(truth, (88, 48), (112, 72), (190, 80, 70), 3)
    absorbance = brown(None, stain) + disc(stain.shape, 55, 60, 8)[..., None] * [0.25, 0.6, 0.65]
    result, _ = cleaned(np.rint(truth * np.exp(-absorbance)).astype(np.uint8), stain, against_paper)
    assert np.abs(result - truth).max() <= 3


def test_a_pale_seal_under_a_yellow_stain_keeps_its_red():
    truth, stain = paper((160, 160)), disc((160, 160), 80, 80, 32)
    truth[68:92, 68:92] = np.rint(truth[68:92, 68:92] * [1, 0.93, 0.95])
    yellowed = np.rint(truth * np.exp(-stain[..., None].astype(float) * [0.2, 0.37, 0.68])).astype(np.uint8)
    result, _ = cleaned(yellowed, stain, against_paper)
    assert np.abs(result - truth).max() <= 3


def test_a_region_that_cuts_through_a_stain_leaves_no_edge():
    region = disc((200, 200), 100, 100, 70)
    result, _ = cleaned(paper(region.shape, BROWN), region, against_paper)
    assert max(np.abs(np.diff(result, axis=axis)).max() for axis in (0, 1)) <= 4
    assert np.abs(result[100, 100] - PAPER).max() <= 1


def test_a_stain_far_wider_than_the_readers_view_is_cleaned_to_its_middle():
    def short_sighted(image, region):
        seen = np.clip(3 - ndimage.distance_transform_edt(region) / 30, 0, 1, dtype=np.float32)
        return against_paper(image, region) * seen[..., None]

    shape = (700, 700)
    stained = paper(shape, brown(None, disc(shape, 350, 350, 200)))
    result, _ = cleaned(stained, disc(shape, 350, 350, 210), short_sighted, tile_side=400)
    assert np.abs(result - PAPER).max() <= 4


def test_a_window_gives_what_the_whole_scan_does_and_a_cancelled_cleaning_changes_nothing():
    region = disc((300, 900), 700, 150, 30)
    stained = paper(region.shape, brown(None, region))
    scan, box = scan_of(stained), window_for(region)
    with pytest.raises(ZeroDivisionError):
        StainRemover(brown).clean(scan, region, on_progress=lambda share: 1 / (share < 1))
    assert np.array_equal(scan.samples, stained) and box[1].start > 400
    StainRemover(brown).clean(scan.window(box), region[box])
    assert np.array_equal(scan.samples, cleaned(stained, region, brown)[0])


@pytest.fixture(scope="module")
def brushwork():
    rng, picture = np.random.default_rng(0), paper((300, 400))
    for ends in rng.integers(0, 400, (40, 2, 2)).tolist():
        cv2.line(picture, *ends, rng.integers(40, 150, 1).repeat(3).tolist(), 2, cv2.LINE_AA)
    return picture


def across(slope):
    y, x = np.indices((300, 400))
    return x - 200 - slope * (y - 150)


@pytest.mark.parametrize(("slope", "turned"), [(0, False), (0.03, True), (0.6, False)])
def test_a_join_loses_its_line_and_its_step(brushwork, slope, turned):
    def turn(array):
        return np.ascontiguousarray(array.swapaxes(0, 1)) if turned else array

    offset = across(slope)
    absorbance = 0.2 * np.clip(0.5 - offset / 2, 0, 1) + 0.25 * np.exp(-(offset**2) / 3)
    joined = np.rint(brushwork * np.exp(-absorbance)[..., None]).astype(np.uint8)
    band = np.abs(offset - 8 + 6 * np.sin(np.arange(300) / 20)[:, None]) < 50
    result, (step,) = cleaned(turn(joined), turn(band), nothing)
    left = np.log(brushwork[..., 1] / turn(result)[..., 1])
    profile = [np.median(left[np.rint(offset) == column]) for column in range(-70, 70)]
    assert np.abs(np.diff(profile)).max() < 0.025 and profile[0] == pytest.approx(0.2, abs=0.01)
    assert step.details["step_percent"] == pytest.approx(22, abs=3)
    assert np.array_equal(cleaned(turn(joined), turn(band), nothing, even_joins=False)[0], turn(joined))


@pytest.mark.parametrize("edge", ["none", "pillar", "red wall", "mount", "join in no band"])
def test_other_straight_edges_are_kept(brushwork, edge):
    picture, band = brushwork.copy(), np.abs(across(0)) < (500 if edge == "join in no band" else 50)
    if edge == "pillar":
        picture[:, 200:210] = picture[:, 200:210] * 0.8
    elif edge == "red wall":
        picture[:, 200:] = picture[:, 200:] * np.array([1, 0.7, 0.7])
    elif edge == "mount":
        picture[:, 200:] = PAPER * 0.8
    elif edge == "join in no band":
        picture[:, 200:] = picture[:, 200:] * 0.8
    result, steps = cleaned(picture, band, nothing)
    assert not steps and np.array_equal(result, picture)
