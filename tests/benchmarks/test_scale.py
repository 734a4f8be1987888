"""Time and peak memory of a whole `bench run`, statistics and report included, as the set grows.

    pytest tests/benchmarks/test_scale.py -s

The paintings are 16x16, the method leaves the hole grey and the metric is PSNR, so that what is measured is
the harness. The targets: time linear in their number, and memory within 1.5 times the smallest set's.
"""

import os
import subprocess
import sys

import cv2
import numpy as np

COUNTS = (200, 2_000, 20_000)
RUN = "run --methods grey.py:fill --metrics psnr --masks box --size 16 --dataset paintings --out"

# The time includes the helper processes. Memory is the main one's: getrusage would start at pytest's size.
MEASURED = """
import os, pathlib, re, sys, time
from inkmend.cli.app import main

started = time.perf_counter()
assert main(sys.argv[1:]) == 0
peak_kb = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(time.perf_counter() - started, sum(os.times()[:4]), int(peak_kb) * 1024 / 1e6)
"""


def test_time_is_linear_and_memory_flat(benchmark, tmp_path):
    rng, figures = np.random.default_rng(0), {}
    (tmp_path / "paintings").mkdir()
    (tmp_path / "grey.py").write_text("def fill(image, hole):\n    return image\n")

    def measure(count):
        command = [sys.executable, "-c", MEASURED, *RUN.split(), f"run-{count}"]
        output = subprocess.check_output(command, cwd=tmp_path, text=True, stderr=subprocess.DEVNULL)
        figures[count] = [float(word) for word in output.splitlines()[-1].split()]

    for written, count in zip((0, *COUNTS), COUNTS, strict=False):
        for index in range(written, count):
            cv2.imwrite(
                tmp_path / "paintings" / f"{index}.png", rng.integers(256, size=(16, 16, 3), dtype="u1")
            )
        if count == COUNTS[-1]:
            benchmark.pedantic(measure, [count], rounds=1)
        else:
            measure(count)

    few, some, most = COUNTS
    print(f"\nA grey fill and PSNR at 16x16, whole process, {os.cpu_count()} cores")
    for count, (wall_s, cpu_s, peak_mb) in figures.items():
        print(f"{count:7,} images: {wall_s:6.1f} s, {cpu_s:6.1f} s of CPU, {peak_mb:4.0f} MB")
    early_ms, late_ms = (
        1000 * (figures[b][1] - figures[a][1]) / (b - a) for a, b in ((few, some), (some, most))
    )
    growth = figures[most][2] / figures[few][2]
    print(f"Each further image: {early_ms:.2f} ms of CPU, then {late_ms:.2f} ms. Memory: {growth:.2f} times.")
    benchmark.extra_info.update(figures=figures, memory_growth=growth)
    assert growth < 1.5
    assert figures[most][1] / most < 1.2 * figures[some][1] / some
