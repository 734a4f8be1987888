from pathlib import Path

import cv2
import numpy as np
import pytest

from inkmend.baselines.classical import telea
from inkmend.core.errors import BadInput
from inkmend.core.tracks import Track
from inkmend.engine.external.agreement import compare
from inkmend.engine.external.result_checks import check_results
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.methods.interface import Problem, composite, erase
from inkmend.methods.registry import find
from inkmend.methods.tcsmaf import network as tcsmaf


def holes_of(seed):
    kinds = ("box", "stroke", "crack", "flake")
    return [generate(kind, RatioBin(20, 30), (64, 64), seed, "a") for kind in kinds]


@pytest.fixture(scope="module")
def trained():
    method, _ = tcsmaf.load(find("tcsmaf").weights, "cpu")

    def fill(image, hole):
        [output] = method.restore([Problem(erase(image, hole), hole, None, 0)])
        return composite(image, hole, output)

    return fill


@pytest.fixture(scope="module", params=["telea", "tcsmaf"])
def cases(pictures, trained, request):
    """Originals, holes, fills, and fills of other holes."""
    fill = telea if request.param == "telea" else trained
    holes = holes_of(0)
    return pictures, holes, list(map(fill, pictures, holes)), list(map(fill, pictures, holes_of(1)))


def check(originals, holes, results, track=Track.INPAINT, force=False):
    files = [Path("mine", f"{number}.png") for number in range(len(results))]
    compared = dict(zip(files, map(compare, originals, results, holes), strict=True))
    names = {file: Path("ref", file.name) for file in files}
    return " ".join(check_results(Path("mine"), compared, names, track, force))


def dilated(holes):
    return [cv2.dilate(hole.view(np.uint8), np.ones((5, 5))) > 0 for hole in holes]


def jpeg(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)


def latent(image):
    noise = np.random.default_rng(0).normal((2, 0, -2), 2, image.shape)
    return (cv2.GaussianBlur(image, (0, 0), 0.7) + noise).clip(0, 255).astype(np.uint8)


def cast(image):
    return (255 * (image / 255) ** 1.3 * (0.85, 0.95, 1)).astype(np.uint8)


def halved(image):
    small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("saved", [np.copy, jpeg, latent, cast, halved])
def test_honest_results_pass_without_a_remark(cases, saved):
    originals, holes, fills, _ = cases
    alone = [fill * hole[..., None] for fill, hole in zip(fills, holes, strict=True)]
    for results in (fills, map(telea, originals, dilated(holes)), alone):
        assert check(originals, holes, list(map(saved, results))) == ""
    assert check(originals, [None] * 4, list(map(saved, fills))) == ""


def test_a_synthesis_need_not_line_up(pictures):
    moved = [np.roll(cast(each), 5, axis=1) for each in pictures]
    assert check(pictures, [None] * 4, moved, Track.SYNTHESIS) == ""


def test_exact_results_for_other_or_inverted_masks_are_refused_unless_forced(cases):
    originals, holes, fills, other_fills = cases
    for masks, results in ((holes, other_fills), ([~hole for hole in holes], fills)):
        with pytest.raises(BadInput, match="another mask or an inverted one"):
            check(originals, masks, results)
        assert "another mask or an inverted one" in check(originals, masks, results, force=True)


@pytest.mark.parametrize("saved", [jpeg, latent, cast, halved])
def test_flattering_results_that_are_not_exact_get_a_remark(cases, saved):
    originals, holes, fills, other_fills = cases
    for masks, results in ((holes, other_fills), ([~hole for hole in holes], fills), (holes, originals)):
        assert "made for these masks" in check(originals, masks, list(map(saved, results)))


def test_results_for_smaller_masks_get_a_remark(cases):
    originals, holes, fills, _ = cases
    assert "keeps the original's pixels" in check(originals, dilated(holes), fills)


def test_the_original_blurred_in_the_hole_gets_a_remark(pictures):
    holes = holes_of(0)
    blurred = [cv2.GaussianBlur(each, (0, 0), 0.5) for each in pictures]
    assert "made for these masks" in check(pictures, holes, list(map(composite, pictures, holes, blurred)))


def test_a_white_fill_of_a_woodcut_has_copied_nothing():
    hatching = np.full((64, 64, 3), 255, np.uint8)
    hatching[8:56, 8:56:2] = 0
    holes = holes_of(0)
    fills = [np.where(hole[..., None], np.uint8(255), hatching) for hole in dilated(holes)]
    assert "masks" not in check([hatching] * 4, holes, fills)


def test_a_blank_or_bgr_file_is_refused_and_forcing_it_hides_no_other_remark(cases):
    originals, holes, fills, _ = cases
    for spoilt, message in ((fills[0] // 255, "is blank"), (fills[0][..., ::-1], "has red and blue swapped")):
        results = [spoilt, originals[1], *fills[2:]]
        with pytest.raises(BadInput, match=rf"^mine.0\.png, the result for ref.0\.png, {message}"):
            check(originals, holes, results)
        remarks = check(originals, holes, results, force=True)
        assert f"0.png {message}" in remarks and "1.png is the original itself (1 of 4 results)." in remarks


def test_a_shifted_or_misnamed_file_is_named_even_without_masks(cases):
    originals, holes, fills, _ = cases
    for masks in (holes, [None] * 4):
        shifted = np.roll(fills[0], (-2, 1), (0, 1))
        assert "0.png is shifted" in check(originals, masks, [shifted, *fills[1:]])
        assert "0.png is unlike its original" in check(originals, masks, [fills[3], *fills[1:]])


def test_the_originals_and_the_damaged_images_are_scored_with_a_remark(pictures):
    holes = holes_of(0)
    assert check(pictures, holes, pictures) == "0.png is the original itself (4 of 4 results)."
    assert "flat colour" in check(pictures, holes, list(map(erase, pictures, holes)))
