"""`bench restore` and `bench detect` on a 16-bit scroll with 5% damage all over it: time and peak memory.

    pytest tests/benchmarks/test_restore_speed.py -s

The targets for the whole scroll, on two cores, are 3 minutes to restore, 2 to detect, and 2 GB. The figures
are reported, not asserted.
"""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
import pyvips

from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import paint
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin

HEIGHT = 2000
PATCH = 500  # every square of this side is damaged, so that no tile can be skipped
TASKS = {
    "restore": "--mask mask.png --out out.tif",
    "clean": "--stains mask.png --out out.tif",
    "detect": "--out found.png",
}

# A child's peak starts from its parent's size, so a small process stands between pytest and the command.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def write_scroll(folder, width):
    """Returns the hole's share."""
    rng = np.random.default_rng(0)
    scroll = np.empty((HEIGHT, width, 3), np.uint16)
    for left in range(0, width, HEIGHT):
        section = cv2.resize(paint(left // HEIGHT, 512).image, (HEIGHT, HEIGHT))[:, : width - left]
        # A scanner's noise fills the lower bits, and makes the file slow to compress.
        noise = rng.integers(256, size=section.shape, dtype=np.uint16)
        scroll[:, left : left + HEIGHT] = section * np.uint16(256) + noise
    patches = [generate("mixed", RatioBin(5, 6), (PATCH, PATCH), seed, "scroll") for seed in range(16)]
    layout = rng.integers(len(patches), size=(HEIGHT // PATCH, width // PATCH))
    hole = np.block([[patches[index] for index in row] for row in layout])
    write_image(folder / "mask.png", hole)
    scroll[hole] = (60_000, 58_000, 54_000)
    picture = pyvips.Image.new_from_array(scroll, interpretation="rgb16")
    picture.tiffsave(str(folder / "scroll.tif"), profile="p3")
    return hole.mean()


@pytest.mark.parametrize("width", [5_000, 20_000], ids=["quarter", "whole"])
@pytest.mark.parametrize("task", TASKS)
def test_a_scroll(benchmark, tmp_path, task, width):
    share = write_scroll(tmp_path, width)
    name = "restore" if task == "clean" else task
    arguments = f"{name} scroll.tif {TASKS[task]} --device cpu --overwrite"
    command = [sys.executable, "-c", MEASURED, sys.executable, "-m", "inkmend", *arguments.split()]
    usage = benchmark.pedantic(subprocess.check_output, [command], {"cwd": tmp_path}, rounds=1)
    seconds, peak = map(float, usage.split())
    benchmark.extra_info.update(cpu_s=seconds, peak_gb=peak / 1e9, hole_fraction=share, cores=os.cpu_count())
    print(f"\n{width}x{HEIGHT}, {share:.1%} damaged: {seconds:.0f} CPU-seconds, {peak / 1e9:.2f} GB at most")
    assert task == "detect" or pyvips.Image.new_from_file(str(tmp_path / "out.tif")).format == "ushort"
