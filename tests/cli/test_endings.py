"""Ctrl-C, a full disk and a lack of memory end any command with one line."""

import signal
import subprocess
import sys
import time

import pytest

from inkmend.cli.app import main
from inkmend.core.outputs import atomic

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, limits and /dev/full")


@pytest.fixture
def ending(monkeypatch, capsys):
    def ending(command):
        monkeypatch.setattr("inkmend.cli.list.main", lambda options: command())
        status = main(["list"])
        [line] = capsys.readouterr().err.splitlines()
        return status, line

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield ending
    signal.signal(signal.SIGINT, before)


def converted():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None


def swallowed():
    type("Finalised", (), {"__del__": lambda self: signal.raise_signal(signal.SIGINT)})()
    for _ in range(1000):
        time.sleep(0.01)


@pytest.mark.parametrize("command", [converted, swallowed])
def test_an_interrupt_that_a_library_hides(ending, command):
    assert ending(command) == (130, "bench: interrupted")


def test_a_full_disk_that_a_library_reports_as_its_own_error(ending, tmp_path):
    import resource

    import torch

    def save():
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
        try:
            with atomic(tmp_path / "big.pt") as partial:
                torch.save(torch.zeros(100_000), partial)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    status, line = ending(save)
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert "big.pt: File too large; make room" in line


def test_a_lack_of_memory(ending):
    assert ending(lambda: bytearray(1 << 60))[1].startswith("bench: the machine ran out of memory")


def test_tables_that_go_to_a_full_disk():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "inkmend", "list", "methods"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "bench: [Errno 28] No space left on device\n")
