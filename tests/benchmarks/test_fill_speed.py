"""Filling on all cores, and one loss as the editor asks for it. They need the real scroll, and Linux.

    pytest tests/benchmarks/test_fill_speed.py -s

The target for a loss 100 pixels across is well under a second. The figures are reported, not asserted.
"""

import os
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

from inkmend.datasets.images import image_shape, read_image, write_image
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.restore.filling import Filler


@pytest.fixture(scope="module")
def scroll(shared):
    return next((shared / "data/scans").iterdir())


def test_the_scroll_with_a_tenth_lost_on_one_core_and_on_all(scroll, tmp_path):
    write_image(tmp_path / "mask.png", generate("mixed", RatioBin(10, 11), image_shape(scroll), 0, "scroll"))
    visible, results = sorted(os.sched_getaffinity(0)), []
    for cores in visible[:1], visible:
        command = ["taskset", "-c", ",".join(map(str, cores)), sys.executable, "-m", "inkmend", "restore"]
        options = ["--mask", "mask.png", "--out", "out.png", "--device", "cpu", "--overwrite", "--offline"]
        started = time.perf_counter()
        subprocess.run([*command, scroll, *options], cwd=tmp_path, check=True, capture_output=True)
        print(f"\n{len(cores)} of {len(visible)} cores: {time.perf_counter() - started:.1f} s")
        results.append(read_image(tmp_path / "out.png"))
    assert np.array_equal(*results)


@pytest.mark.parametrize("hinted", [False, True], ids=["plain", "hinted"])
def test_one_loss_in_a_window(benchmark, scroll, hinted):
    window = read_image(scroll)[400:912, 3000:3512].copy()
    hole = cv2.circle(np.zeros((512, 512), np.uint8), (256, 256), 50, 1, -1) > 0
    hints = cv2.line(np.zeros((512, 512, 4), np.uint8), (190, 240), (320, 270), (60, 60, 50, 255), 5)
    filler = Filler(load_restorer(parse_spec("texture-transfer"), lambda: "cpu"), 512, 0)
    arguments = (window, hole, hole, None, None)
    benchmark.pedantic(
        filler.fill, arguments, {"hints": hints if hinted else None}, rounds=3, warmup_rounds=1
    )
