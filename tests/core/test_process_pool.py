import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.core.system import children as module
from inkmend.core.system.children import process_pool
from inkmend.datasets.synthetic import paint

# It has no `if __name__ == "__main__"`, like most scripts that call `inkmend.run`.
SCRIPT = """
from inkmend.core.system.children import Child
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
child = Child()
print(child.call(eval, "__import__('subprocess').Popen(['sleep', '60']).pid"), flush=True)
child.call(eval, "sum(range(1 << 60))")  # which never lets go of the interpreter's lock
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(module, "reader_count", lambda: 2)


@pytest.mark.parametrize("command", ["export --limit 2 --size 48", "masks --count 3 --size 48"])
def test_other_processes_generate_the_same_files(command, tmp_path, monkeypatch):
    written = []
    for seconds in (100, 0):
        monkeypatch.setattr(module, "_WORTH_PROCESSES_S", seconds)
        out = tmp_path / str(seconds)
        assert main([*command.split(), "--out", str(out)]) == 0
        written.append({path.relative_to(out): path.read_bytes() for path in out.rglob("*.png")})
    assert written[0] == written[1] != {}


def test_other_processes_decode_to_the_same_scores(tmp_path, monkeypatch, no_views):
    monkeypatch.chdir(tmp_path)
    assert main(["export", "--limit", "3", "--size", "48", "--out", "e"]) == 0
    assert main(["masks", "--count", "4", "--size", "64", "--out", "pool"]) == 0
    run = "run --methods telea --dataset e/reference --masks pool --size 32"
    score = "score e/damaged --reference e/reference"

    def scores(place):
        for number, command in enumerate([run, score]):
            assert main([*command.split(), "--metrics", "psnr", "--out", f"{place}/{number}"]) == 0
            yield (tmp_path / place / str(number) / "scores.csv").read_text()

    expected = list(scores("here"))
    monkeypatch.setattr(module, "_WORTH_PROCESSES_S", 0)
    monkeypatch.setattr(module.Pool, "start", None)  # which would call in this process
    assert list(scores("there")) == expected


def test_a_process_gets_a_methods_object_once():
    numbers = [0, 1, 2]
    with process_pool(60) as pool:
        assert min(pool.call(numbers.pop) for _ in range(3)) < 2  # a fresh copy would give 2 each time


def test_errors_and_deaths_reach_the_caller_in_one_line():
    with process_pool(60) as pool:
        with pytest.raises(BadInput, match="cannot paint at 1 pixels"):
            pool.call(paint, 0, 1)
        with pytest.raises(BadInput, match="exit status 3"):
            pool.call(os._exit, 3)


def test_what_a_child_prints_goes_to_stderr(capfd):
    with process_pool(60) as pool:
        assert pool.call(os.write, 1, b"from C, ") == 8
        pool.call(print, "from Python")
    assert capfd.readouterr() == ("", "from C, from Python\n")


def test_a_child_that_cannot_start_shows_why(tmp_path, monkeypatch, capfd):
    (tmp_path / "sitecustomize.py").write_text("raise SystemExit('libexample is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with process_pool(60) as pool, pytest.raises(BadInput, match="exit status 1"):
        pool.call(os.getpid)
    assert "libexample is missing" in capfd.readouterr().err


def test_closing_a_pool_drops_unfinished_work():
    before = psutil.Process().children()
    with process_pool(60) as pool:
        for _ in range(3):
            pool.start(signal.pause)
    assert psutil.Process().children() == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_processes_end_with_their_caller_and_run_none_of_its_files(ending, tmp_path):
    (folder := tmp_path / "work").mkdir()
    for name in ("pickle", "signal", "inkmend"):
        (folder / f"{name}.py").write_text("raise SystemExit")
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, script], cwd=folder, stdout=subprocess.PIPE) as caller:
        helper = psutil.Process(int(caller.stdout.readline()))
        family = psutil.Process(caller.pid).children(recursive=True)
        assert helper in family
        caller.send_signal(ending)
    deadline = time.monotonic() + 30
    for process in family:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.01)
