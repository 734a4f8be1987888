"""Choosing a device, and what a run records of it. The GPU is a mock that raises PyTorch's own messages."""

import os
import subprocess
import sys
import warnings

import cv2
import pytest
import pyvips
import scipy
import torch

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.core.system.devices import Machine, resolve_device

FAULTS = [
    (
        "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU driver",
        "too old (found version 11040); install a PyTorch",
    ),
    (
        "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be",
        "on the device; install a PyTorch",
    ),
    ("CUDA error: out of memory\nFor debugging consider passing", "out of memory; wait"),
    ("CUDA error: CUDA-capable device(s) is/are busy or unavailable", "exclusive-process mode"),
]


@pytest.fixture
def gpu(monkeypatch):
    def install(fault):
        ones = torch.ones

        def allocate(*size, device=None, **options):
            if str(device).startswith("cuda"):
                warnings.warn("Found GPU0 Tesla V100, which is of cuda capability 7.0.", stacklevel=1)
                raise RuntimeError(fault)
            return ones(*size, **options)

        monkeypatch.setattr(torch, "ones", allocate)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)

    return install


@pytest.mark.parametrize(("fault", "words"), FAULTS, ids=["driver", "old", "full", "exclusive"])
def test_an_unusable_gpu_gets_one_line(gpu, capsys, recwarn, tmp_path, fault, words):
    gpu(fault)
    assert main(["run", "--methods", "telea", "--device", "cuda", "--out", str(tmp_path / "run")]) == 2
    assert resolve_device("auto").type == "cpu"
    refusal, notice = capsys.readouterr().err.splitlines()
    assert words in refusal and refusal.endswith("--device cpu.")
    assert words in notice and notice.startswith("Using the CPU")
    assert not [each for each in recwarn if "V100" in str(each.message)]


@pytest.mark.parametrize("has_driver", [True, False])
def test_a_cpu_only_build_is_named(has_driver, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("nvidia-smi", "nvidia-smi.exe") if has_driver else ():
        (tmp_path / name).touch(0o755)
    with pytest.raises(BadInput, match="CPU-only build"):
        resolve_device("cuda")
    assert resolve_device("auto").type == "cpu"
    assert ("CPU-only build" in capsys.readouterr().err) == has_driver


def test_the_processors_name_gives_the_threads_that_torch_takes():
    """Under the variables of a dask worker whose user has set OpenMP's."""
    script = "import torch, inkmend.core.system.devices as d; "
    script += "print(d.processor_name(), torch.get_num_threads())"
    variables = os.environ | {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "1"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=variables)
        .strip()
        .endswith(b", 1 thread 1")
    )


def test_versions_are_those_of_the_libraries_that_are_loaded(monkeypatch):
    monkeypatch.setattr(cv2, "__version__", "4.99.0")  # as when another package has overwritten it
    versions = Machine.versions()
    assert (versions["opencv"], versions["scipy"]) == ("4.99.0", scipy.__version__)
    major, minor, _ = map(int, versions["libvips"].split("."))
    assert pyvips.at_least_libvips(major, minor) and not pyvips.at_least_libvips(major, minor + 1)
