import itertools
import pickle
from functools import partial

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio
from torchmetrics import MeanAbsoluteError
from torchmetrics.image import (
    PeakSignalNoiseRatio,
    StructuralSimilarityIndexMeasure,
)
from torchmetrics.image.fid import FrechetInceptionDistance

from inkmend.core.errors import BadInput
from inkmend.metrics.custom import select
from inkmend.metrics.torchmetric import BenchmarkMetric

WORST = """
import numpy as np
from scale import SCALE

def worst(restored, original, hole):
    return SCALE * np.abs(restored.astype(int) - original)[hole].max()
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scale.py").write_text("SCALE = 1\n")
    (tmp_path / "m.py").write_text(WORST)
    return tmp_path / "m.py"


def info(given):
    return select([given])[0].info


def test_the_name_and_the_direction(file):
    assert (info("m.py:worst").name, info("m.py:worst").higher_is_better) == ("m.py:worst", None)
    file.write_text(WORST + "worst.higher_is_better = False\n")
    assert info(f"{file}:worst").higher_is_better is False
    labelled = info("Peak error=m.py:worst+better=higher")
    assert (labelled.name, labelled.higher_is_better) == ("Peak error", True)
    assert info(MeanAbsoluteError).higher_is_better is False
    assert len(select(["m.py:worst", "PSNR", f"{file}:worst", "psnr"])) == 2


def test_the_definition_follows_what_it_computes_and_not_its_comments(file):
    first = info("m.py:worst").definition
    file.write_text(WORST.replace("hole):", "hole):  # levels") + "def other(): pass\n")
    assert info("m.py:worst").definition == first
    file.write_text(WORST.replace("    return", "    if hole.all(): return 0\n    return"))
    assert info("m.py:worst").definition != first
    file.write_text(WORST)
    packed = pickle.dumps(select(["m.py:worst"]))
    assert pickle.loads(packed)[0].info.definition == first
    file.with_name("scale.py").write_text("SCALE = 2\n")
    assert info("m.py:worst").definition != first
    with pytest.raises(BadInput, match="is not the client's"):
        pickle.loads(packed)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: partial(peak_signal_noise_ratio, data_range=255), "psnr"),
        (lambda: PeakSignalNoiseRatio(data_range=1.0), "psnr"),
        (lambda: PeakSignalNoiseRatio(data_range=255), "psnr"),
        (lambda: PeakSignalNoiseRatio(data_range=(-1.0, 1.0)), "psnr"),
        (lambda: MeanAbsoluteError, "l1"),
        (lambda: BenchmarkMetric("psnr-hole"), "psnr-hole"),
    ],
)
def test_a_librarys_metric_gets_the_range_that_it_was_built_for(make, name, make_pair, score):
    values = score([name, {"theirs": make()}], *make_pair(20, 24))
    assert values["theirs"] == pytest.approx(values[name], rel=1e-5)


def test_the_users_object_and_our_arrays_are_left_alone(make_pair, score):
    def vandal(restored, original, hole):
        restored[:], original[:], hole[:] = 0, 0, False
        return 0

    case, metric = make_pair(20, 24), MeanAbsoluteError()
    values = score([vandal, metric, {"area": lambda a, b, hole: hole.sum()}, "l1"], *case)
    assert values["MeanAbsoluteError"] == pytest.approx(values["l1"]) and values["area"] == 11 * 16
    assert metric.update_count == 0


def psnr(restored, original):
    return 99


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (["m.py"], "write m.py:FUNCTION"),
        (["absent.py:f"], "does not exist"),
        (["m.py:best"], "defines no"),
        (["m.py:worst+better=up"], "better=higher or"),
        (["m.py:worst+scale=2"], "no option but"),
        (["SSIM=m.py:worst"], "name of a built-in"),
        (["psnr+better=lower"], "is built in"),
        ([psnr], "name of a built-in"),
        ([lambda a, b: 1, lambda a, b: 2], "two metrics are called"),
        ([3], "give a function"),
        ([PeakSignalNoiseRatio], "already constructed"),
        ([lambda a, b, c, d: 0], r"takes \(a, b, c, d\)"),
        ([partial(FrechetInceptionDistance.update, None)], r"takes \(imgs, real\)"),
        ([lambda a, b: None], "returned None"),
        ([lambda a, b: "1"], "returned a str"),
        ([lambda a, b: np.ones(3)], r"array of shape \(3,\)"),
        ([StructuralSimilarityIndexMeasure(kernel_size=3, sigma=0.5, return_full_image=True)], "a tuple"),
        ([lambda a, b, calls=itertools.count(): next(calls)], "keep no state"),  # noqa: B008
        (["m.py:worst"], r"with no hole \(see --masks\), raised ValueError"),
    ],
)
def test_a_metric_that_cannot_be_used_gets_one_line(given, words, file, make_pair, score):
    with pytest.raises(BadInput, match=words) as error:
        score(given, *make_pair(16, 16)[:2])
    assert "\n" not in str(error.value)
