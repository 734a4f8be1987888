import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import inkmend
from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import paint

if "PYTEST_XDIST_WORKER" in os.environ:  # each has a core; torch is not imported yet
    os.environ.setdefault("OMP_NUM_THREADS", "1")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Reference outputs and real paintings, which their licences keep out of the repository."""
    if not (SHARED / "reference").is_dir():
        pytest.skip("needs the reference material in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def chromium():
    """One headless browser for all tests."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def pictures():
    return [paint(seed, 64).image for seed in range(4)]


@pytest.fixture
def paintings(tmp_path, pictures):
    """Names that a careless reader would sort, parse or glob wrongly."""
    for name, image in zip(["1", "10", "NA", "山水 [1]/=画 01"], pictures, strict=True):
        write_image(tmp_path / "paintings" / f"{name}.png", image)
    return tmp_path / "paintings"


@pytest.fixture
def run(paintings, tmp_path):
    def run(methods="telea", **options):
        defaults = {"dataset": paintings, "size": 64, "metrics": "psnr,l1", "out": tmp_path / "run"}
        return inkmend.run(methods, **defaults | options)

    return run


@pytest.fixture(scope="session")
def many(tmp_path_factory):
    """The options for a set that takes six jobs."""
    folder, rng = tmp_path_factory.mktemp("many"), np.random.default_rng(0)
    for index in range(48):
        write_image(folder / f"{index:02}.png", rng.integers(256, size=(24, 24, 3), dtype=np.uint8))
    return {"dataset": str(folder), "size": 24, "masks": "box", "metrics": "psnr,l1"}


@pytest.fixture
def no_views(monkeypatch):
    """Figures take longer than these runs do, and have tests of their own."""
    monkeypatch.setattr("inkmend.reports.publish.publish", lambda *_: None)


@pytest.fixture(scope="session")
def real_stains(tmp_path_factory):
    """A folder like one of real stains: brown blots on scraps of paper."""
    folder = tmp_path_factory.mktemp("stains") / "blots"
    for index, side in enumerate((40, 56, 90)):
        blot = np.exp(-np.square(np.indices((side, side)) / side - 0.5).sum(0) / 0.04)
        paper = np.array((240, 230, 215)) * np.exp(-blot[..., None] * (0.2, 0.35, 0.6))
        write_image(folder / f"{index}.png", paper.round().astype(np.uint8))
    return folder
