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


@pytest.fixture(scope="module")
def cases(pictures):
    """Originals, holes, fills, and fills of other holes."""
    holes, others = (
        [
            generate(kind, RatioBin(20, 30), (64, 64), seed, "a")
            for kind in ("box", "stroke", "crack", "flake")
        ]
        for seed in (0, 1)
    )
    return pictures, holes, list(map(telea, pictures, holes)), list(map(telea, pictures, others))


def check(originals, holes, results, track=Track.INPAINT):
    files = [Path(f"{number}.png") for number in range(len(results))]
    compared = dict(zip(files, map(compare, originals, results, holes), strict=True))
    return check_results(Path("mine"), compared, {file: "ref" / file for file in files}, track)


def jpeg(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)


def latent(image):
    noise = np.random.default_rng(0).normal((2, 0, -2), 2, image.shape)
    return (cv2.GaussianBlur(image, (0, 0), 0.7) + noise).clip(0, 255).astype(np.uint8)


def cast(image):
    return (255 * (image / 255) ** 1.3 * (0.85, 0.95, 1)).astype(np.uint8)


SAVED = pytest.mark.parametrize("saved", [np.copy, jpeg, latent, cast])


@SAVED
def test_honest_results_pass(cases, saved):
    originals, holes, fills, _ = cases
    wider = [cv2.dilate(hole.view(np.uint8), np.ones((5, 5))) > 0 for hole in holes]
    alone = [fill * hole[..., None] for fill, hole in zip(fills, holes, strict=True)]
    for results in (fills, map(telea, originals, wider), alone):
        assert check(originals, holes, list(map(saved, results))) == []
    assert check(originals, [None] * 4, list(map(saved, fills))) == []


def test_a_synthesis_need_not_line_up(cases):
    moved = [np.roll(cast(each), 5, axis=1) for each in cases[0]]
    assert check(cases[0], [None] * 4, moved, Track.SYNTHESIS) == []


@SAVED
def test_results_for_other_masks_or_the_other_polarity_are_refused(cases, saved):
    originals, holes, fills, other_fills = cases
    with pytest.raises(BadInput, match="another mask"):
        check(originals, holes, list(map(saved, other_fills)))
    with pytest.raises(BadInput, match="inverted"):
        check(originals, [~hole for hole in holes], list(map(saved, fills)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda fill, original, hole: fill // 255, "is blank"),
        (lambda fill, original, hole: np.roll(fill, (-2, 1), (0, 1)), r"is shifted .* \(1, -2\)"),
        (lambda fill, original, hole: fill[..., ::-1].copy(), "has red and blue swapped"),
        (lambda fill, original, hole: np.dstack([hole * np.uint8(255)] * 3), "looks like a mask"),
        (lambda fill, original, hole: original, "keeps the original's paint"),
        (lambda fill, original, hole: 255 - fill, "does not resemble"),
    ],
)
def test_one_faulty_file_is_named(cases, spoil, message):
    originals, holes, fills, _ = cases
    with pytest.raises(BadInput, match=rf"^0\.png {message}"):
        check(originals, holes, [spoil(fills[0], originals[0], holes[0]), *fills[1:]])


def test_exchanged_names_are_refused_even_without_masks(cases):
    originals = cases[0]
    with pytest.raises(BadInput, match=r"0\.png shows ref.3\.png, not ref.0\.png"):
        check(originals, [None] * 4, [jpeg(each) for each in originals[::-1]])


def test_the_originals_and_the_damaged_images_are_scored_with_a_remark(cases):
    originals, holes, *_ = cases
    assert "originals themselves" in check(originals, holes, originals)[0]
    damaged = [each * ~hole[..., None] for each, hole in zip(originals, holes, strict=True)]
    assert "flat colour" in check(originals, holes, damaged)[0]
