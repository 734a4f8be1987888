"""The main job, and what `bench run` costs besides its methods and metrics.

    pytest tests/benchmarks/test_run_speed.py -s --released OTHER_ENVIRONMENT/bin/bench

The pretrained networks must be cached (`bench weights fetch`); a default metric without them is left out.
"""

import json
import statistics
import subprocess
import sys
import time

import pytest

from inkmend.core.system.devices import Machine
from inkmend.core.system.latency import timed
from inkmend.core.tracks import Track
from inkmend.datasets.synthetic import paint
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.methods.interface import make_problem
from inkmend.methods.specs import parse_spec
from inkmend.methods.user.process import open_restorer

MAIN_JOB = "run --methods ssgr,tcsmaf --mask-ratio 20-30 --offline"

# Adds up the time within the method, the metrics and the report, loading their networks included.
METERED = """
import collections, json, sys, time
from inkmend.cli.app import main
from inkmend.engine import store
from inkmend.methods.user import process
from inkmend.methods.restorer import LocalRestorer
from inkmend.metrics.scorer import Scorer
from inkmend.reports import publish

spent, loaded = collections.Counter(), []

def meter(part, owner, name):
    inner = getattr(owner, name)
    def metered(*arguments, **keywords):
        if name == "load_restorer":
            loaded.append(arguments[0].name)
        started = time.perf_counter()
        result = inner(*arguments, **keywords)
        spent[part] += time.perf_counter() - started
        return result
    setattr(owner, name, metered)

meter("method", process, "load_restorer")
meter("method", LocalRestorer, "_call")
for name in ("__init__", "originals_at_once", "prepare_all", "measure_all"):
    meter("metrics", Scorer, name)
meter("metrics", store, "set_value")
meter("report", publish, "publish")
started = time.perf_counter()
assert main(sys.argv[1:]) == 0
run = time.perf_counter() - started
print(json.dumps({**spent, "run": run, "loaded": loaded}))
"""


def bench(arguments, folder):
    """The seconds in each part, and `whole` for the process."""
    started = time.perf_counter()
    command = [sys.executable, "-c", METERED, *arguments.split()]
    output = subprocess.check_output(command, cwd=folder, text=True)
    return json.loads(output.splitlines()[-1]) | {"whole": time.perf_counter() - started}


@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list(benchmark, command):
    benchmark.pedantic(subprocess.check_output, [[sys.executable, "-m", "inkmend", command]], rounds=5)
    print(f"\nbench {command}: {benchmark.stats['median']:.2f} s")
    assert benchmark.stats["median"] < 0.5


@pytest.fixture(scope="module")
def main_job(tmp_path_factory):
    """Its folder, and where its time went."""
    folder = tmp_path_factory.mktemp("main-job")
    spent = bench(MAIN_JOB, folder)
    print("\nThe main job:", *(f"{part} {s:.1f} s;" for part, s in spent.items() if isinstance(s, float)))
    return folder, spent


def test_the_share_of_the_harness(main_job):
    _, spent = main_job
    harness = spent["run"] - spent["method"] - spent["metrics"] - spent["report"]
    share = harness / (spent["run"] - spent["report"])
    print(f"\nPaintings, masks, writing and statistics: {harness:.1f} s ({share:.1%})")
    assert share < 0.1


def test_drawing_the_report(main_job):
    assert main_job[1]["report"] < 4


def test_repeating_a_finished_run(benchmark, main_job):
    folder, first = main_job
    repeat = benchmark.pedantic(bench, [MAIN_JOB, folder], rounds=1)
    print(f"\nThe main job again: {repeat['whole']:.1f} s")
    assert repeat["whole"] < first["whole"] / 3


def test_the_main_job_is_no_slower_than_the_last_release(race, tmp_path, pytestconfig):
    if not (released := pytestconfig.getoption("released")):
        pytest.skip("needs --released")
    (theirs := tmp_path / "released").mkdir()
    *_, ratio = race(
        "The main job, with the last release as the script",
        lambda: subprocess.check_output([released, *MAIN_JOB.split()], cwd=theirs),
        lambda: subprocess.check_output([sys.executable, "-m", "inkmend", *MAIN_JOB.split()], cwd=tmp_path),
        rounds=1,
    )
    assert ratio > 0.95


def test_adding_a_method(benchmark, tmp_path):
    command = "run --methods tcsmaf --limit 8 --metrics psnr,ssim,latency --out run"
    first = bench(command, tmp_path)
    added = benchmark.pedantic(bench, [command.replace("tcsmaf", "telea"), tmp_path], rounds=1)
    print(
        f"\nAdding telea: {added['whole']:.1f} s, with {added['method']:.1f} s in methods "
        f"(the first run: {first['whole']:.1f} s and {first['method']:.1f} s)"
    )
    assert added["loaded"] == ["telea"]


def test_a_call_to_a_method_in_its_own_process(tmp_path):
    (tmp_path / "grey.py").write_text("def fill(image, hole):\n    return image\n")
    hole = generate("mixed", RatioBin(20, 30), (256, 256), 0, "painting")
    problems = [make_problem(Track.INPAINT, paint(0, 256).image, hole, None, 0)]
    with open_restorer(parse_spec(f"{tmp_path / 'grey.py'}:fill"), Machine("cpu")) as restorer:
        calls = [timed(lambda: restorer.timed(problems)) for _ in range(200)]
    overhead_ms = statistics.median(whole - own for (_, own), whole in calls)
    print(f"\nA call to a method in its own process: {overhead_ms:.2f} ms beside the method's")
    assert overhead_ms < 1
