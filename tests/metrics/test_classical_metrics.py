import math

import numpy as np
import pytest
from scipy import ndimage
from skimage.filters import sobel
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from inkmend.core.errors import BadInput
from inkmend.metrics.scorer import Scorer

NAMES = ["psnr", "ssim", "l1", "edge-ssim", "hfen", "psnr-hole", "ssim-hole", "ssim-luma", "ssim-uniform"]
WANG = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}


def by_the_libraries(image, restored, hole):
    luma, other = (x / 255 @ [0.299, 0.587, 0.114] for x in (image, restored))
    greys = (np.round(x @ [0.298936, 0.587043, 0.114021]) for x in (image, restored))
    radii = np.square(np.mgrid[-7:8, -7:8]).sum(axis=0)
    bell = np.exp(-radii / (2 * 1.5**2))
    kernel = bell / bell.sum() * (radii - 2 * 1.5**2) / 1.5**4
    kernel -= kernel.mean()
    assert kernel[7, 7] == pytest.approx(-0.062876, abs=1e-6)
    error, detail = (np.linalg.norm(ndimage.convolve(x, kernel)) for x in (other - luma, luma))
    rgb = (image.astype(float), restored.astype(float))
    ssim, ssim_map = structural_similarity(*rgb, channel_axis=2, data_range=255, full=True, **WANG)
    return {
        "psnr": peak_signal_noise_ratio(image, restored),
        "ssim": ssim,
        "l1": np.abs(image / 255 - restored / 255).mean(),
        "edge-ssim": structural_similarity(sobel(luma), sobel(other), data_range=1, **WANG),
        "hfen": error / detail,
        "psnr-hole": peak_signal_noise_ratio(image[hole], restored[hole]),
        "ssim-hole": ssim_map[hole].mean(),
        "ssim-luma": structural_similarity(*greys, data_range=255, **WANG),
        "ssim-uniform": structural_similarity(*rgb, channel_axis=2, data_range=255),
    }


def test_calibration_pairs(calibration, score):
    image, distorted, expected = calibration
    values = score(NAMES, image, distorted)
    for name, row, tolerance in [
        ("psnr", ("psnr", "published_rgb_peak255"), 5e-3),
        ("ssim-luma", ("ssim", "published_luma_uint8_gaussian11_valid_wang"), 5e-5),
        ("psnr", ("psnr", "rgb_peak255"), 1e-6),
        ("ssim", ("ssim", "rgb_gaussian11_population_valid"), 1e-6),
        ("ssim-uniform", ("ssim", "rgb_uniform7_sample_valid"), 1e-6),
        ("ssim-luma", ("ssim", "luma_uint8_gaussian11_valid_wang"), 1e-6),
        ("l1", ("l1", "rgb_mean_0to1"), 1e-6),
        ("hfen", ("hfen", "luma_log15_reflect_relative"), 1e-6),
        ("edge-ssim", ("edge_ssim", "luma_sobel_gaussian11_valid"), 1e-6),
    ]:
        assert values[name] == pytest.approx(expected[row], abs=tolerance), row


def test_ms_ssim_has_the_value_of_pytorch_msssim(make_pair, score):
    """As version 1.0.0 gave it. That library pads an odd side with zeros, so these sides halve four times."""
    assert score(["ms-ssim"], *make_pair(176, 192))["ms-ssim"] == pytest.approx(0.940034, abs=2e-6)


def test_ms_ssim_of_two_flat_tones_is_their_luminance_term_at_odd_sides_too(score):
    dark, light = (np.full((161, 163, 3), tone, np.uint8) for tone in (50, 200))
    luminance = (2 * 50 * 200 + 2.55**2) / (50**2 + 200**2 + 2.55**2)
    assert score(["ms-ssim"], dark, light)["ms-ssim"] == pytest.approx(luminance**0.1333)


def test_delta_e_has_the_value_of_colour_science(make_pair, score):
    """As version 0.4.7 gave it, with an sRGB matrix that is rounded otherwise."""
    values = score(["delta-e", "delta-e-hole"], *make_pair(90, 130))
    assert values == pytest.approx({"delta-e": 3.547899, "delta-e-hole": 10.372417}, rel=5e-5)


@pytest.mark.parametrize("size", [(11, 11), (11, 40), (37, 12), (64, 81)])
def test_equal_to_scikit_image_and_scipy(size, make_pair, score):
    case = make_pair(*size)
    assert score(NAMES, *case) == pytest.approx(by_the_libraries(*case), abs=1e-9)


def test_flat_bright_paper_loses_no_precision(score):
    image = np.full((40, 40, 3), 253, np.uint8)
    image[:4] = 0
    hole = np.ones((40, 40), bool)
    restored = np.where(image > 0, image - 3, image)
    assert score(NAMES, image, restored, hole) == pytest.approx(
        by_the_libraries(image, restored, hole), abs=1e-9
    )


def test_ssim_equals_torchmetrics_without_its_border(make_pair, score):
    from torchmetrics.functional.image import structural_similarity_index_measure

    from inkmend.core.networks.tensors import image_batch

    image, restored, _ = make_pair(48, 56)
    batches = (image_batch([x], "cpu").double() for x in (restored, image))
    _, full = structural_similarity_index_measure(*batches, data_range=1.0, return_full_image=True)
    expected = float(full[..., 5:-5, 5:-5].mean())
    assert score(["ssim"], image, restored)["ssim"] == pytest.approx(expected, abs=1e-6)


def test_hole_psnr_is_composite_psnr_plus_the_hole_fraction(make_pair, score):
    image, restored, hole = make_pair(30, 45)
    values = score(["psnr", "psnr-hole"], image, restored, hole)
    assert values["psnr-hole"] == pytest.approx(values["psnr"] + 10 * math.log10(hole.mean()))


def test_identical_images_get_the_best_scores(make_pair, score):
    image, _, hole = make_pair(20, 20)
    best = dict.fromkeys(NAMES, 1.0) | {"psnr": math.inf, "psnr-hole": math.inf, "l1": 0, "hfen": 0}
    assert score(NAMES, image, image, hole) == pytest.approx(best, abs=1e-12)


def test_black_against_white_does_not_overflow(score):
    black = np.zeros((300, 300, 3), np.uint8)
    assert score(["psnr", "l1"], black, ~black) == {"psnr": 0, "l1": 1}


@pytest.mark.parametrize("hole", [None, np.zeros((16, 16), bool)])
def test_no_hole_and_a_flat_original_are_undefined(hole, make_pair, score):
    flat = np.full((16, 16, 3), (240, 231, 207), np.uint8)
    values = score(NAMES, flat, make_pair(16, 16)[0], hole)
    assert {name for name, value in values.items() if math.isnan(value)} == {"hfen", "psnr-hole", "ssim-hole"}


def test_a_score_does_not_depend_on_its_company_or_on_earlier_calls(make_pair, score, compare):
    image, restored, hole = make_pair(24, 31)
    scorer = Scorer(NAMES, "cpu", required=True)
    together = compare(scorer, image, ~restored, restored, hole=hole)[2].values
    assert list(together) == NAMES
    for name in NAMES:
        assert score([name], image, restored, hole) == {name: together[name]}


def test_mirrored_views_score_the_same(make_pair, score):
    case = make_pair(24, 31)
    assert score(NAMES, *(x[::-1, ::-1] for x in case)) == pytest.approx(score(NAMES, *case))


@pytest.mark.parametrize(
    ("name", "side"), [("psnr", 1), ("ssim-uniform", 7), ("ssim", 11), ("edge-ssim", 11)]
)
def test_the_smallest_side_is_scored_and_a_smaller_refused(name, side, make_pair, score):
    scorer = Scorer([name, "hfen"], "cpu", required=True)
    assert scorer.min_side == side
    image, restored, _ = make_pair(side, 20)
    assert all(map(math.isfinite, score([name, "hfen"], image, restored).values()))
    with pytest.raises(BadInput, match=f"is 20x{side - 1}, and these metrics need {side} pixels"):
        score([name, "hfen"], image[1:], restored[1:])


def test_arrays_that_would_get_a_wrong_score_are_refused(make_pair, compare):
    image, restored, hole = make_pair(16, 16)
    scorer = Scorer(["psnr-hole"], "cpu", required=True)
    for culprit, call in [
        ("the original", lambda: compare(scorer, image[..., 0])),
        ("the label map", lambda: compare(scorer, image, labels=np.zeros((8, 8), np.uint8))),
        ("the restored image", lambda: compare(scorer, image, restored / 255, hole=hole)),
        ("the restored image", lambda: compare(scorer, image, restored[:1], hole=hole)),
        ("the hole", lambda: compare(scorer, image, restored, hole=hole.astype(np.uint8))),
        ("latency", lambda: Scorer(["latency"], "cpu", required=True)),
    ]:
        with pytest.raises(BadInput, match=f"^{culprit} is"):
            call()
