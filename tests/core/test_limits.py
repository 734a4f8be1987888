"""Cores, memory and threads, on cgroup files as the kernel's documentation gives them."""

import os
import subprocess
import sys
import threading

import psutil
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from inkmend.core.system import limits
from inkmend.core.system.devices import processor_name
from inkmend.core.system.thread_settings import environment, thread_defaults

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="cgroups and GNU OpenMP are Linux's")

GB = 1 << 30
DOCKER = "0::/", {"cpu.max": "150000 100000", "memory.max": GB, "memory.high": "max"}
SLURM = (
    "0::/job_7/step_0/task_0",
    {
        "job_7/cpu.max": "300000 100000",
        "job_7/memory.max": GB,
        "job_7/step_0/task_0/cpu.max": "max 100000",
        "job_7/step_0/task_0/memory.max": "max",
        "job_8/cpu.max": "100000 100000",
    },
)
OLD_DOCKER = (
    "5:memory:/docker/ab12\n4:cpu,cpuacct:/docker/ab12\n1:name=systemd:/docker/ab12\n0::/",
    {"cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": GB},
)
OLD_UNLIMITED = (
    "5:memory:/\n4:cpu,cpuacct:/",
    {
        "cpu/cpu.cfs_quota_us": -1,
        "cpu/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": 2**63 - 4096,
    },
)


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [name for name in os.environ if name.endswith(("_THREADS", "_POLICY", "_SPINCOUNT"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def confine(tmp_path, monkeypatch):
    """On a machine of 8 cores."""

    def write(membership, files):
        for name, content in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    return write


@pytest.fixture
def torch_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("cgroup", "cores", "memory"),
    [(DOCKER, 2, GB), (SLURM, 3, GB), (OLD_DOCKER, 1, GB), (OLD_UNLIMITED, 8, None)],
)
def test_the_tightest_limit_counts(confine, cgroup, cores, memory):
    confine(*cgroup)
    assert (limits.cores(), limits.memory_bytes()) == (cores, memory or psutil.virtual_memory().total)
    assert f", {cores} thread" in processor_name()


def test_a_system_without_cgroups(confine):
    assert (limits.cores(), limits.memory_bytes()) == (8, psutil.virtual_memory().total)


def test_libraries_keep_to_a_quota_and_stop_spinning_as_they_load(confine):
    confine(*OLD_DOCKER)
    openmp = next(pool["filepath"] for pool in threadpool_info() if "gomp" in pool["prefix"])
    script = (
        f"import ctypes, cv2, threadpoolctl; ctypes.CDLL({openmp!r}); "
        "print({cv2.getNumThreads(), *(pool['num_threads'] for pool in threadpoolctl.threadpool_info())})"
    )
    with thread_defaults():
        command = [sys.executable, "-c", script]
        child = subprocess.run(
            command, env=os.environ | {"OMP_DISPLAY_ENV": "VERBOSE"}, capture_output=True, text=True
        )
    assert child.stdout.strip() == "{1}"
    assert "GOMP_SPINCOUNT = '500'" in child.stderr


@pytest.mark.parametrize(("callers", "within"), [(8, 2), (3, 3), (1, 1)])
def test_loaded_libraries_keep_to_a_quota_unless_the_caller_chose(
    confine, torch_threads, monkeypatch, callers, within
):
    def counts():
        blas = [pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]]
        return {torch.get_num_threads(), *blas}

    confine(*DOCKER)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 4)
    torch_threads(callers)
    with threadpool_limits(callers, "blas"):
        before = dict(os.environ), threading.enumerate()
        with thread_defaults():
            assert counts() == {within}
        assert (counts(), dict(os.environ), threading.enumerate()) == ({callers}, *before)


def test_a_users_settings_win(confine, monkeypatch):
    confine(*DOCKER)
    users = {"OMP_NUM_THREADS": "5", "OMP_WAIT_POLICY": "ACTIVE", "OPENBLAS_THREAD_TIMEOUT": "30"}
    for name, value in users.items():
        monkeypatch.setenv(name, value)
    with thread_defaults():
        for settings in (dict(os.environ), environment(1)):
            assert users.items() <= settings.items()
            assert not {"GOMP_SPINCOUNT", "KMP_BLOCKTIME", "MKL_NUM_THREADS"} & set(settings)


def test_a_workers_share_replaces_our_own_setting(confine):
    confine(*SLURM)
    with thread_defaults():
        assert (os.environ["OMP_NUM_THREADS"], environment(1)["OMP_NUM_THREADS"]) == ("3", "1")


def test_a_method_runs_with_the_settings_and_its_caller_keeps_its_own(run, no_views):
    def fill(image, hole):
        seen.append(os.environ.get("GOMP_SPINCOUNT"))
        return image

    seen = []
    run([fill], limit=1)
    assert seen and all(seen)
    assert "GOMP_SPINCOUNT" not in os.environ
