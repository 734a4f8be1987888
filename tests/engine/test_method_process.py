"""A method given as a file runs in a process of its own."""

import gc
import os
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.system.devices import Machine
from inkmend.methods.interface import Problem
from inkmend.methods.specs import parse_spec
from inkmend.methods.user.process import open_restorer

pytestmark = pytest.mark.usefixtures("no_views")

REPOSITORY = """
import argparse, os, sys
argparse.ArgumentParser().parse_args()
START = int(open("start").read())
os.chdir(os.path.dirname(__file__))
os.write(1, b"loading")

def fill(image, hole):
    from networks import model
    assert not sys.stdin.read()
    return image * 0 + START + model.LEVEL
"""
SEARCHER = """
import gc, sys
import numpy as np

def fill(image, hole):
    frame, held = sys._getframe(), gc.get_referents(*gc.get_objects())
    while frame := frame.f_back:
        held += frame.f_locals.values()
    alike = [each for each in held if isinstance(each, np.ndarray) and each.shape == image.shape]
    originals = [each for each in alike if (each[~hole] == image[~hole]).all() and each[hole].std()]
    return originals[0] if originals else image
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = psutil.Process().children()
    yield
    assert psutil.Process().children() == before


def grey(level):
    return lambda image, hole: image * 0 + level


def test_two_repositories_get_their_own_code_and_an_edit_shows(run, tmp_path):
    def write(name, level):
        Path(name, "networks").mkdir(parents=True, exist_ok=True)
        Path(name, "mine.py").write_text(REPOSITORY)
        Path(name, "networks", "model.py").write_text(f"LEVEL = {level}")
        os.utime(Path(name, "networks", "model.py"), (1e9, 1e9))

    Path("start").write_text("5")
    write("a", 10), write("b", 90)
    path = list(sys.path)
    a, b, fifteen = run(["a/mine.py:fill", "b/mine.py:fill", grey(15)], metrics="l1", out=None).summary.value
    assert a == fifteen != b
    write("a", 90)
    assert run("a/mine.py:fill", metrics="l1").summary.value[0] == b
    assert (Path.cwd(), sys.path, "networks" in sys.modules) == (tmp_path, path, False)
    with pytest.raises(BadInput, match="has changed since"):
        run("b/mine.py:fill", metrics="l1")


def test_the_original_is_nowhere_in_its_process(run):
    Path("mine.py").write_text(SEARCHER)
    exec(SEARCHER, beside := {})
    apart, honest = run(["mine.py:fill", grey(128)], metrics="l1", limit=1).summary.value
    assert apart == honest > 0
    gc.freeze()  # so that it need not search all that other tests have left
    try:
        assert run([beside["fill"]], metrics="l1", limit=1, out="beside").summary.value[0] == 0
    finally:
        gc.unfreeze()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_crash_is_its_own_failure(run):
    Path("late.py").write_text(
        "import os, time\ndef fill(image, hole):\n    os.fork() or time.sleep(600)\n    os.abort()\n"
    )
    Path("early.py").write_text("import os\nos._exit(3)\n")
    results = run("late.py:fill,early.py:fill,telea")
    assert [method.failure for method in results.record.methods] == [
        "on 1 it crashed (Aborted)",
        "on 1 it ended its process with exit status 3 while it was loaded",
        None,
    ]
    assert set(results.scores.method) == {"telea"}


def test_after_a_crash_the_next_problem_gets_a_new_process():
    Path("mine.py").write_text(
        "import os\ndef fill(image, hole):\n    return os._exit(1) if hole.all() else image"
    )
    image, hole = np.full((8, 8, 3), 7, np.uint8), np.ones((8, 8), bool)
    with open_restorer(parse_spec("mine.py:fill"), Machine("cpu")) as restorer:
        with pytest.raises(MethodFailed, match="exit status 1"):
            restorer.restore([Problem(image, hole, None, 0)])
        assert np.array_equal(restorer.restore([Problem(image, ~hole, None, 0)]), [image])


def test_a_method_may_hand_its_own_functions_to_spawned_processes(run):
    Path("mine.py").write_text(
        "import concurrent.futures, multiprocessing\n"
        "pool = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context('spawn'))\n"
        "def level(): return 15\n"
        "def fill(image, hole): return image * 0 + pool.submit(level).result()\n"
    )
    spawned, fifteen = run(["mine.py:fill", grey(15)], metrics="l1", limit=1).summary.value
    assert spawned == fifteen


def test_a_file_that_cannot_be_loaded_is_bad_input(run):
    Path("mine.py").write_text("import not_installed\n")
    with pytest.raises(BadInput, match=r"mine\.py cannot be loaded: ModuleNotFoundError"):
        run("mine.py:fill")
