"""The metrics against the script that a user would write: equal values, in a fraction of the time.

    pytest tests/benchmarks/test_metric_speed.py

Run it on a quiet machine. `--score-images N` shortens the run of `bench score`.
"""

import io
import runpy
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import linalg

from inkmend.core.networks.pretrained import VGG16, fetch
from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import paint
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.metrics.scorer import Comparison, Scorer
from inkmend.metrics.sets import frechet_distance

SCRIPT = Path(__file__).with_name("metric_script.py")
CLASSICAL = ["psnr", "ssim", "edge-ssim", "hfen"]
FILLS = {
    "telea": lambda damaged, hole: cv2.inpaint(damaged, hole.view(np.uint8), 3, cv2.INPAINT_TELEA),
    "navier": lambda damaged, hole: cv2.inpaint(damaged, hole.view(np.uint8), 3, cv2.INPAINT_NS),
    "mean": lambda damaged, hole: damaged[~hole].mean(axis=0).astype(np.uint8),
    "grey": lambda damaged, hole: np.uint8(128),
}


def case(number, methods, kind="mixed", ratio="20-30"):
    """An original, and each method's composite."""
    image = paint(number, 256).image
    hole = generate(kind, RatioBin.parse(ratio), (256, 256), 0, str(number))
    lost = hole[..., None]
    return image, *(np.where(lost, FILLS[method](image * ~lost, hole), image) for method in methods)


def with_a_box(number):
    return case(number, FILLS, "box", "14-16")


def with_every_pixel_changed(number):
    """As by a method that paints the whole image, and is not composited."""
    image, *restored = case(number, FILLS)
    return image, *(each ^ np.uint8(1) for each in restored)


def test_the_four_classical_metrics(race):
    """One restoration an original, so that no work on the original is shared."""
    pairs = [case(number, ["telea"]) for number in range(8)]
    classical = runpy.run_path(str(SCRIPT))["classical"]
    scorer = Scorer(CLASSICAL, "cpu", required=True)
    comparisons = [Comparison(image, None, [(other, None)]) for image, other in pairs]
    expected, values, ratio = race(
        "PSNR, SSIM, edge-SSIM and HFEN of 8 pairs",
        lambda: [classical(*pair) for pair in pairs],
        lambda: [measurement.values for _, [measurement] in scorer.compare(comparisons)],
        rounds=5,
    )
    assert values == [pytest.approx(own, abs=1e-4) for own in expected]
    assert ratio >= 5


def test_the_frechet_distance(race, monkeypatch):
    from cleanfid import fid

    # clean-fid passes `disp`, which SciPy 1.18 refuses.
    sqrtm = linalg.sqrtm
    monkeypatch.setattr(
        linalg, "sqrtm", lambda matrix, disp=True: sqrtm(matrix) if disp else (sqrtm(matrix), None)
    )
    rng = np.random.default_rng(0)
    first, second = (rng.gamma(1, scale, (200, 2048)).astype(np.float32) for scale in (0.3, 0.35))
    expected, value, ratio = race(
        "Frechet distance of 200 x 2048 features",
        lambda: fid.fid_from_feats(first, second),
        lambda: frechet_distance(first, second),
        rounds=1,
        our_rounds=5,
    )
    assert value == pytest.approx(expected, rel=1e-4)
    assert ratio >= 100


def race_on_folders(race, folder, images, count, script, options):
    """Whole process against whole process. Only ours also writes intervals, figures and a report."""
    for number in range(count):
        for name, image in zip(["reference", *FILLS], images(number), strict=True):
            write_image(folder / name / f"{number:03}.png", image)
    theirs = [sys.executable, "-W", "ignore", *script, fetch(VGG16), "reference", *FILLS]
    ours = ["score", *FILLS, *f"--reference reference {options} --offline --out run".split()]
    table, _, ratio = race(
        f"bench score of 4 folders of {count} images, {images.__name__.replace('_', ' ')}",
        lambda: subprocess.check_output(theirs, cwd=folder),
        lambda: subprocess.check_output([sys.executable, "-m", "inkmend", *ours], cwd=folder),
        rounds=1,
    )
    expected, values = (
        pd.read_csv(source, dtype={"image": str}).set_index(["metric", "method", "image"]).value
        for source in (io.BytesIO(table), folder / "run" / "scores.csv")
    )
    return expected, values, ratio


@pytest.mark.parametrize(("images", "target"), [(with_every_pixel_changed, 2.5), (with_a_box, 4)])
def test_scoring_four_folders(race, tmp_path, pytestconfig, images, target):
    count, options = (
        pytestconfig.getoption("score_images"),
        f"--metrics {','.join(CLASSICAL)},lpips --device cpu",
    )
    expected, values, ratio = race_on_folders(race, tmp_path, images, count, [SCRIPT], options)
    assert len(expected) == count * len(FILLS) * 5
    assert values.to_dict() == pytest.approx(expected.to_dict(), abs=1e-4)
    assert ratio >= target


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_scoring_four_folders_on_a_gpu(race, tmp_path, pytestconfig):
    count, device = 20 * pytestconfig.getoption("score_images"), "cuda"
    script, options = (
        [SCRIPT.with_name("batched_script.py"), device],
        f"--metrics psnr,ssim,lpips --device {device}",
    )
    expected, values, ratio = race_on_folders(race, tmp_path, with_a_box, count, script, options)
    # torchmetrics' SSIM counts the border, and the script's convolutions may use TF32.
    for metric in ("psnr", "lpips"):
        assert values[metric].to_dict() == pytest.approx(expected[metric].to_dict(), abs=1e-3)
    assert ratio >= 2
