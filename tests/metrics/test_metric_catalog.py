import subprocess
import sys
from pathlib import Path

import pytest

from inkmend.core.errors import BadInput
from inkmend.metrics.catalog import DEFAULT_METRICS, METRICS, resolve


def test_names_are_resolved_in_any_case_and_once():
    assert resolve(["SSIM", " psnr", "ssim", "Edge-SSIM"]) == ["ssim", "psnr", "edge-ssim"]
    assert resolve(DEFAULT_METRICS) == list(DEFAULT_METRICS)


def test_a_typo_gets_the_nearest_name():
    with pytest.raises(BadInput, match=r"unknown metric 'lpip'\. Did you mean 'lpips'"):
        resolve(["psnr", "lpip"])


def test_every_metric_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/reference/metrics.md").read_text(encoding="utf-8")
    for name, info in METRICS.items():
        assert f"| `{name}` | {'higher' if info.higher_is_better else 'lower'} |" in manual


def test_heavy_libraries_are_imported_only_when_needed():
    program = """
import sys
from inkmend.metrics.catalog import METRICS, OF_THE_METHOD
assert not {"numpy", "cv2", "torch"} & set(sys.modules)
import inkmend.metrics.sets
assert not {"cv2", "torch"} & set(sys.modules)
from inkmend.metrics.scorer import Comparison, Scorer
from inkmend.core.networks.pretrained import offline
import numpy
def device():
    raise AssertionError("asked for the device")
with offline():
    Scorer(set(METRICS) - set(OF_THE_METHOD), device, required=False)
plain = Scorer(["psnr", "ssim", "edge-ssim", "hfen", "delta-e", lambda a, b: 0], device, required=True)
image = numpy.zeros((16, 16, 3), "uint8")
list(plain.compare([Comparison(image, None, [(image, None)])]))
assert "torch" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
