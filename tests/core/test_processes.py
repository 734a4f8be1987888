import os
import signal
import subprocess
import sys

import psutil
import pytest

from inkmend.cli.app import main
from inkmend.core import processes
from inkmend.core.errors import BadInput
from inkmend.core.processes import generator_pool

# It has no `if __name__ == "__main__"`, like most scripts that call `inkmend.run`.
SCRIPT = """
import os, time
from inkmend.core import processes
processes.reader_count = lambda: 2
with processes.generator_pool(60) as pool:
    print(pool.submit(os.getpid).result(), flush=True)
    pool.submit(time.sleep, 60).result()
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(processes, "reader_count", lambda: 2)


@pytest.mark.parametrize("command", ["export --limit 2 --size 48", "masks --count 3 --size 48"])
def test_other_processes_generate_the_same_files(command, tmp_path, monkeypatch):
    written = []
    for seconds in (100, 0):
        monkeypatch.setattr(processes, "_WORTH_PROCESSES_S", seconds)
        out = tmp_path / str(seconds)
        assert main([*command.split(), "--out", str(out)]) == 0
        written.append({path.relative_to(out): path.read_bytes() for path in out.rglob("*.png")})
    assert written[0] == written[1] != {}


def test_a_process_that_dies_is_reported_in_one_line():
    with pytest.raises(BadInput, match="lack of memory"), generator_pool(60) as pool:
        pool.submit(os._exit, 1).result()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_processes_end_with_their_caller_and_do_not_run_its_script(ending, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        assert worker.ppid() == caller.pid
        caller.send_signal(ending)
        assert caller.communicate(timeout=30)[0] == ""  # the pipe stays open while any of them lives
