"""Each command beside as many busy processes as there are cores, and alone against the libraries' defaults.

    pytest tests/benchmarks/test_shared_cores.py -s

Run it on an idle machine. The commands are repeated in one process and draw no report: imports and drawing
use one thread, and would bring every ratio nearer to 1. Only workers are timed with their start.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from itertools import count

import numpy as np
import pytest

from inkmend.core.system.limits import visible_cores
from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import paint
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin

LIBRARY_DEFAULTS = {
    "GOMP_SPINCOUNT": "300000",
    "KMP_BLOCKTIME": "200",
    "OPENBLAS_THREAD_TIMEOUT": "28",
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER": "2000",
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN": "10000",
}
RUN = "run --methods tcsmaf --dataset set/train --metrics psnr,ssim --device cpu"
COMMANDS = {
    "run": f"{RUN} --out OUT",
    "score": "score restored --reference set/val --masks masks --metrics lpips --out OUT",
    "train": "train tcsmaf --dataset set --steps 2 --device cpu --out OUT",
    "restore": "restore scan.png --mask scan-mask.png --method tcsmaf --device cpu --out OUT.png",
    "workers": f"{RUN} --workers 1 --out OUT",
    "inkmend.run": "python OUT",
}

# For each line of input it runs a command, and prints the wall time and the processor time.
REPEATER = """
import contextlib, json, os, sys, time
import inkmend
from inkmend.cli.app import main
from inkmend.core.system.thread_settings import thread_defaults

if sys.argv[1] == "torch first":
    import torch
with thread_defaults():  # as within a command
    from inkmend.reports import publish
publish.publish = lambda results: None

for line in sys.stdin:
    wall, processor = time.perf_counter(), sum(os.times()[:4])
    with contextlib.redirect_stdout(sys.stderr):
        if (words := line.split())[0] == "python":
            inkmend.run("tcsmaf", dataset="set/train", metrics="psnr,ssim", device="cpu", out=words[1])
        else:
            assert main(words) == 0
    print(json.dumps([time.perf_counter() - wall, sum(os.times()[:4]) - processor]), flush=True)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared-cores")
    for seed in range(10):
        image = paint(seed, 256).image
        write_image(folder / "set" / ("val" if seed < 2 else "train") / f"{seed}.png", image)
        if seed < 2:
            hole = generate("stroke", RatioBin(20, 30), image.shape[:2], seed, "painting")
            write_image(folder / f"masks/{seed}.png", hole * np.uint8(255))
            write_image(folder / f"restored/{seed}.png", np.where(hole[..., None], image // 8 * 8, image))
    write_image(folder / "scan.png", paint(0, 640).image)
    cracks = generate("crack", RatioBin(5, 10), (640, 640), 0, "scan")
    write_image(folder / "scan-mask.png", cracks * np.uint8(255))
    return folder


@pytest.fixture(scope="module")
def timer(folder):
    """Three processes, each as a function that times a command in it."""
    clean = {
        name: value for name, value in os.environ.items() if not name.startswith(("OMP_", *LIBRARY_DEFAULTS))
    }
    numbers = count()

    def start(kind, settings):
        command, pipes = [sys.executable, "-c", REPEATER, kind], {"stdin": -1, "stdout": -1, "stderr": log}
        process = stack.enter_context(
            subprocess.Popen(command, cwd=folder, env=clean | settings, text=True, **pipes)
        )

        def timed(command):
            print(command.replace("OUT", f"out-{next(numbers)}"), file=process.stdin, flush=True)
            line = process.stdout.readline()
            assert line, (folder / "log").read_text()
            return json.loads(line)

        return timed

    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        yield {
            "command": start("command", {}),
            "torch first": start("torch first", {}),
            "defaults": start("command", LIBRARY_DEFAULTS),
        }


@contextmanager
def busy_cores():
    with ExitStack() as stack:
        for _ in range(visible_cores()):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(process.kill)
        yield


@pytest.mark.parametrize("name", COMMANDS)
def test_shared_cores_cost_little_and_so_does_not_spinning(benchmark, timer, name):
    command, ours = COMMANDS[name], timer["torch first" if name == "inkmend.run" else "command"]
    rounds = [(timer["defaults"](command), ours(command)) for _ in range(2 if name == "workers" else 4)]
    (default_wall, _), (wall, processor) = np.min(rounds, axis=0)
    with busy_cores():
        _, shared = benchmark.pedantic(ours, [command])
    benchmark.extra_info.update(shared=shared / processor, alone=wall / default_wall)
    print(
        f"\n{name}: {shared:.2f} s of processor time on shared cores and {processor:.2f} s alone, "
        f"{shared / processor:.2f} times. Alone it takes {wall:.2f} s, and {default_wall:.2f} s with the "
        f"libraries' defaults: {wall / default_wall:.2f} times."
    )
    assert shared / processor <= 1.3
    assert wall / default_wall <= 1.05
