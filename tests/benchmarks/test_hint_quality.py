"""What hints and sketches gain, where they are taken from the original. It needs real paintings and murals.

pytest tests/benchmarks/test_hint_quality.py -s
"""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage.color import rgb2lab
from skimage.metrics import peak_signal_noise_ratio as psnr

from inkmend.datasets.images import centre_square, read_image
from inkmend.methods.guidance.sketch import Extractor, xdog
from inkmend.methods.interface import Track, composite, make_problem
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.restore.filling import Filler, ScanMaps
from inkmend.restore.maps import sketch_map

HOLE = np.pad(np.ones((128, 48), bool), [(16, 16), (56, 56)])


@pytest.fixture(scope="module")
def originals(shared):
    paths = (
        sorted((shared / "data/paintings/val").iterdir())[::7]
        + sorted((shared / "data/murals").iterdir())[::17]
    )
    return [centre_square(read_image(path), 256)[48:208, 48:208].copy() for path in paths]


def in_flat_colours(original, marks):
    """Each mark in the mean colour under it, as if picked with an eyedropper."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(marks.astype(np.uint8))
    hints = np.zeros((*marks.shape, 4), np.uint8)
    for label in range(1, count):
        if stats[label, cv2.CC_STAT_AREA] >= 20:
            hints[labels == label] = (*original[labels == label].mean(axis=0), 255)
    return hints


def dabs(original):
    y, x = np.indices(HOLE.shape) % 16 - 8
    return in_flat_colours(original, HOLE & (np.hypot(y, x) <= 3))


def strokes(original):
    smooth = cv2.GaussianBlur(original, (0, 0), 0.8)
    return in_flat_colours(original, cv2.subtract(cv2.medianBlur(original, 15), smooth).mean(axis=2) > 15)


def filled(restorer, original, maps=None, hints=None):
    image = original * ~HOLE[..., None]
    Filler(restorer, 512, 0).fill(image, HOLE, HOLE, maps, None, hints=hints)
    return image


def report(name, originals, results):
    """PSNR in the hole, and the mean error of hue and chroma there (a* and b*)."""
    rows = [
        (
            psnr(original[HOLE], result[HOLE]),
            np.hypot(*(rgb2lab(original) - rgb2lab(result))[HOLE].T[1:]).mean(),
        )
        for original, result in zip(originals, results, strict=True)
    ]
    print(f"\n{name}: {np.mean(rows, axis=0).round(2)} over {len(rows)} pictures", end="")
    return np.mean(rows, axis=0)


def sketched(original):
    maps = ScanMaps.of_drawing(sketch_map(original, "cpu", Extractor(xdog)))
    return replace(maps, style=np.zeros(2048, np.float32))


@pytest.mark.parametrize("method", ["texture-transfer", "telea"])
def test_hints_and_a_sketch_bring_a_fill_nearer_to_the_original(originals, method):
    restorer = load_restorer(parse_spec(method), lambda: "cpu")
    plain, _ = report(method, originals, [filled(restorer, each) for each in originals])
    for kind in dabs, strokes:
        results = [filled(restorer, each, hints=kind(each)) for each in originals]
        assert report(f"with {kind.__name__}", originals, results)[0] > plain
    results = [filled(restorer, each, sketched(each)) for each in originals]
    assert report("with a sketch", originals, results)[0] > plain


def test_the_rims_hues_are_nearer_than_those_of_ssgr(originals):
    ssgr, whole = load_restorer(parse_spec("ssgr"), lambda: "cpu"), np.s_[:, :]
    alone = []
    for each in originals:
        problem = make_problem(Track.GUIDED, each, HOLE, sketched(each).within(whole, np.array), 0)
        alone.append(composite(each, HOLE, ssgr.restore([problem])[0]))
    results = [filled(ssgr, each, sketched(each)) for each in originals]
    ours, theirs = report("ssgr in a restoration", originals, results), report("ssgr", originals, alone)
    assert ours[0] > theirs[0] - 0.3 and ours[1] < theirs[1]
