"""However a run is stopped, the same command ends with the files of one that never was."""

import json
import signal
import subprocess
import sys
import time

import pytest

import inkmend
from inkmend.core.errors import BadInput
from inkmend.reports.results import Results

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
    pathlib.Path(__file__).with_name("calls").write_text(str(calls))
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
    options = many | {"methods": f"{tmp_path}/mine.py:fill,telea", "out": str(tmp_path / "run")}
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


def assert_carries_on(options, tmp_path):
    """Returns the number of calls that it took."""
    with pytest.raises(BadInput, match="not finished"):
        Results.read(tmp_path / "run")
    inkmend.run(**options)
    calls = int((tmp_path / "calls").read_text())
    inkmend.run(**options | {"out": tmp_path / "whole"})
    resumed, whole = (
        {p.relative_to(run): p.read_bytes() for p in run.rglob("*") if p.suffix in (".csv", ".png")}
        for run in (tmp_path / "run", tmp_path / "whole")
    )
    assert resumed == whole
    return calls


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_after_a_signal(options, start, tmp_path, name, status):
    process = start(STALL=tmp_path / "stalled")
    while not (tmp_path / "stalled").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    with pytest.raises(BadInput, match="another process is writing"):
        inkmend.run(**options)
    process.send_signal(getattr(signal, name))
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    (tmp_path / "run" / ".0123456789ab.partial.csv").write_text("method,tr")
    # Two to warm up, the three jobs that were not stored, and pictures of the worst cases.
    assert 2 + 24 <= assert_carries_on(options, tmp_path) <= 2 + 24 + 3


def test_after_a_full_disk(options, start, tmp_path):
    process = start(ROOM=70_000)
    last = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 2
    assert "work.sqlite" in last
    assert "repeat the command to carry on" in last
    assert assert_carries_on(options, tmp_path) < 48
