"""Choosing a device, and what a run records of it. The GPU is a mock that raises PyTorch's own messages."""

import warnings

import cv2
import pytest
import pyvips
import scipy
import torch

from inkmend.cli.app import main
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
]


@pytest.fixture
def gpu(monkeypatch):
    def install(fault=None):
        ones = torch.ones

        def allocate(*size, device=None, **options):
            if fault and str(device).startswith("cuda"):
                warnings.warn("Found GPU0 Tesla V100, which is of cuda capability 7.0.", stacklevel=1)
                raise RuntimeError(fault)
            return ones(*size, **options)

        monkeypatch.setattr(torch, "ones", allocate)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Tesla T4")

    return install


@pytest.mark.parametrize(("fault", "words"), FAULTS, ids=["driver", "card", "full"])
def test_an_unusable_gpu_gets_one_line(gpu, capsys, recwarn, tmp_path, fault, words):
    gpu(fault)
    assert main(["run", "--methods", "telea", "--device", "cuda", "--out", str(tmp_path / "run")]) == 2
    assert resolve_device("auto").type == "cpu"
    refusal, notice = capsys.readouterr().err.splitlines()
    assert words in refusal and refusal.endswith("--device cpu.")
    assert words in notice and notice.startswith("Using the CPU")
    assert not [each for each in recwarn if "V100" in str(each.message)]


def test_a_run_on_a_gpu_records_cuda_and_cudnn(gpu, monkeypatch):
    gpu()
    monkeypatch.setattr(torch.version, "cuda", "12.8")
    monkeypatch.setattr(torch.backends.cudnn, "version", lambda: 91002)
    assert (
        Machine("cuda").hardware().items() >= {"device": "Tesla T4", "cuda": "12.8", "cudnn": "91002"}.items()
    )
    assert "cuda" not in Machine("cpu").hardware()


def test_versions_are_those_of_the_libraries_that_are_loaded(monkeypatch):
    monkeypatch.setattr(cv2, "__version__", "4.99.0")  # as when another package has overwritten it
    versions = Machine.versions()
    assert (versions["opencv"], versions["scipy"]) == ("4.99.0", scipy.__version__)
    major, minor, _ = map(int, versions["libvips"].split("."))
    assert pyvips.at_least_libvips(major, minor) and not pyvips.at_least_libvips(major, minor + 1)
