import csv
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import PIL.Image
import pytest

from inkmend.core.errors import WeightsUnavailable
from inkmend.core.hashing import sha256_of
from inkmend.metrics.catalog import METRICS
from inkmend.metrics.scorer import Comparison, Scorer


@pytest.fixture(scope="session")
def make_pair():
    """A seeded textured image, a copy that is wrong inside a hole that touches the border, and the hole."""

    def make(height, width, seed=0):
        rng = np.random.default_rng(seed)
        coarse = cv2.resize(rng.uniform(0, 255, (5, 5, 3)), (width, height), interpolation=cv2.INTER_CUBIC)
        image = (coarse + rng.normal(0, 12, coarse.shape)).clip(0, 255).astype(np.uint8)
        hole = np.zeros((height, width), bool)
        hole[: height // 2 + 1, width // 3 :] = True
        restored = image.copy()
        restored[hole] = (coarse + rng.normal(10, 20, coarse.shape)).clip(0, 255)[hole]
        return image, restored, hole

    return make


@pytest.fixture(scope="session")
def score():
    def values(names, image, restored, hole=None):
        scorer = Scorer(names, "cpu", required=True)
        [(_, [measured])] = scorer.compare([Comparison(image, None, [(restored, hole)])])
        return measured.values

    return values


@pytest.fixture(scope="session")
def compare():
    """An original's features, and then the measurement of each of its restorations."""

    def of_one(scorer, image, *restorations, hole=None, labels=None):
        [(features, measured)] = scorer.compare(
            [Comparison(image, labels, [(x, hole) for x in restorations])]
        )
        return features, *measured

    return of_one


@pytest.fixture(scope="session")
def scorer_or_skip():
    def load(names):
        try:
            return Scorer(names, "cpu", required=True)
        except WeightsUnavailable as error:
            pytest.skip(str(error))

    return load


@pytest.fixture
def publish(monkeypatch):
    """Make a file count as the published one that `module` knows as `name`."""

    def swap(module, name, path):
        real = getattr(module, name)
        part = replace(real, checksum=sha256_of(path))
        monkeypatch.setattr(module, name, part)
        for info in [info for info in METRICS.values() if info.network == real]:
            monkeypatch.setitem(METRICS, info.name, replace(info, network=part))

    return swap


@pytest.fixture(params=["I03", "I04", "I08"])
def calibration(request, shared):
    """A TID2013 pair, and its scores by metric and convention."""
    folder = shared / "reference" / "metrics"
    with (folder / "expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["pair"] == request.param]
    image, distorted = (
        np.asarray(PIL.Image.open(folder / side / f"{request.param}.png").convert("RGB"))
        for side in ("reference", "distorted")
    )
    return image, distorted, {(row["metric"], row["convention"]): float(row["value"]) for row in rows}


@pytest.fixture
def clean_fid(monkeypatch):
    """`cleanfid.fid`, without the `disp` argument that it passes to SciPy and SciPy 1.18 refuses."""
    from cleanfid import fid
    from scipy.linalg import sqrtm

    def without_disp(matrix, disp=True):
        return sqrtm(matrix) if disp else (sqrtm(matrix), None)

    monkeypatch.setattr(fid, "linalg", SimpleNamespace(sqrtm=without_disp))
    return fid
