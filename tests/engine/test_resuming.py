"""However a run is stopped, the same command ends with the files of one that never was."""

import json
import signal
import subprocess
import sys
import time

import pytest
from filelock import FileLock, Timeout

import inkmend
from inkmend.core.errors import BadInput
from inkmend.metrics.scorer import Scorer
from inkmend.runs.results import Results

pytestmark = [
    pytest.mark.usefixtures("no_views"),
    pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits"),
]

METHOD = """
import os, pathlib, time
import numpy as np

calls = 0

def fill(image, hole):
    global calls
    calls += 1
    if calls == 30 and "STALL" in os.environ:
        pathlib.Path(os.environ["STALL"]).touch()
        time.sleep(120)
    return np.random.randint(256, size=image.shape, dtype=np.uint8)
"""
COMMAND = """
import os, resource, signal, sys
from inkmend.cli.app import main

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.dont_write_bytecode = True
if "ROOM" in os.environ:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(os.environ["ROOM"]),) * 2)
sys.exit(main(["run", "--config", "run.toml"]))
"""


@pytest.fixture
def options(many, tmp_path):
    (tmp_path / "mine.py").write_text(METHOD)
    options = many | {
        "methods": f"{tmp_path}/mine.py:fill,telea",
        "out": str(tmp_path / "run"),
        "pictures": "00",
    }
    (tmp_path / "run.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in options.items()))
    return options


@pytest.fixture
def start(options, tmp_path, monkeypatch):
    processes = []

    def start(**variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, str(value))
            command = [sys.executable, "-c", COMMAND]
            processes.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def files_of(results):
    run = results.folder
    return {
        path.relative_to(run): path.read_bytes() for path in run.rglob("*") if path.suffix in (".csv", ".png")
    }


def test_after_a_full_disk_an_interrupt_and_a_kill(options, start, tmp_path, monkeypatch):
    process = start(ROOM=30_000)
    last = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 2
    assert "work.sqlite" in last
    assert "repeat the command to carry on" in last

    for number, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        process = start(STALL=(stalled := tmp_path / number.name))
        while not stalled.exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        with pytest.raises(Timeout):
            FileLock(tmp_path / "run" / ".lock").acquire(blocking=False)
        process.send_signal(number)
        # The method's process shares this pipe, which therefore ends only once that has died too.
        assert "Traceback" not in process.communicate(timeout=100)[1]
        assert process.returncode == status

    (tmp_path / "run" / ".0123456789ab.partial.csv").write_text("method,tr")
    with pytest.raises(BadInput, match="not finished"):
        Results.read(tmp_path / "run")
    whole = files_of(inkmend.run(**options | {"out": tmp_path / "whole"}))
    scored, measure = [], Scorer.measure_all
    monkeypatch.setattr(Scorer, "measure_all", lambda self, of: scored.extend(of) or measure(self, of))
    assert files_of(inkmend.run(**options)) == whole
    assert 0 < len(scored) <= 2 * 24  # the jobs that were not stored
