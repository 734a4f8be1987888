import os
import signal
import subprocess
import sys

import psutil
import pytest

from inkmend.cli.app import main
from inkmend.core import generator_pool as module
from inkmend.core.errors import BadInput
from inkmend.core.generator_pool import generator_pool
from inkmend.datasets.synthetic import paint

# It has no `if __name__ == "__main__"`, like most scripts that call `inkmend.run`.
SCRIPT = """
import os, time
from inkmend.core import generator_pool
generator_pool.reader_count = lambda: 2
with generator_pool.generator_pool(60) as pool:
    print(pool.submit(os.getpid).result(), flush=True)
    time.sleep(60)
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


def test_errors_and_deaths_reach_the_caller_in_one_line():
    with generator_pool(60) as pool:
        with pytest.raises(BadInput, match="cannot paint at 1 pixels"):
            pool.submit(paint, 0, size=1).result()
        with pytest.raises(BadInput, match="lack of memory"):
            pool.submit(os._exit, 1).result()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_processes_end_with_their_caller_and_run_none_of_its_files(ending, tmp_path):
    (folder := tmp_path / "work").mkdir()
    for name in ("pickle", "signal", "inkmend"):
        (folder / f"{name}.py").write_text("raise SystemExit")
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, script], cwd=folder, stdout=subprocess.PIPE) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        assert worker.ppid() == caller.pid
        caller.send_signal(ending)
    psutil.wait_procs([worker], timeout=3)
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
