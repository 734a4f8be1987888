"""Choosing a device, and recording the hardware and software of a run."""

import os
import platform
import re
import shutil
import sys
import warnings
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from inkmend import __version__
from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.system.limits import cores
from inkmend.core.wording import counted

if TYPE_CHECKING:
    import torch

_CPU_BUILD = "this PyTorch is a CPU-only build; install one for CUDA from pytorch.org/get-started"


def resolve_device(name: str) -> "torch.device":
    """The device, once it has done a small sum. `auto` is the first GPU if that works, else the CPU."""
    import torch

    device = named_device(name)
    if device.type == "cuda":
        fault = _fault(device)
    else:
        overlooked = name == "auto" and not torch.backends.cuda.is_built() and shutil.which("nvidia-smi")
        fault = _CPU_BUILD if overlooked else None
    if fault is None:
        return device
    if name != "auto":
        raise BadInput(f"--device {name} cannot be used: {fault}, or use --device cpu.")
    note(f"Using the CPU, because the GPU cannot be used: {fault}.")
    return torch.device("cpu")


def named_device(name: str) -> "torch.device":
    """Without trying it, which would take some of a GPU's memory, or all of one in exclusive mode."""
    import torch

    if name == "cpu":
        return torch.device("cpu")
    kind, colon, index = name.partition(":")
    if name != "auto" and (kind != "cuda" or (colon and not index.isdecimal())):
        raise BadInput(f"unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    count = torch.cuda.device_count()
    if int(index or 0) < count:
        return torch.device("cuda", int(index or 0))
    if name == "auto":
        return torch.device("cpu")
    cause = f"PyTorch sees {count};" if torch.backends.cuda.is_built() else f"{_CPU_BUILD}, or"
    raise BadInput(f"--device {name} needs a CUDA GPU, and {cause} use --device cpu.")


def _fault(device: "torch.device") -> str | None:
    """Its cause and cure. PyTorch also counts GPUs that are full, or too old, or whose driver is."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):  # they say the same in many lines
            torch.ones(1, device=device).add(1).item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        cause = re.split(r"\n|\. ", str(error).strip())[0].rstrip(".")
        if "busy" in cause:
            return (
                f"{cause}; in exclusive-process mode it serves one process, and a method in a file has its "
                "own, so give that method to inkmend.run as an object, or choose a free GPU with --device"
            )
        if "out of memory" in cause:
            return f"{cause}; wait for the programs that hold it, or choose another with --device cuda:N"
        return (
            f"{cause}; install a PyTorch that fits the GPU and its driver "
            f"(this is {torch.__version__}; see pytorch.org/get-started)"
        )
    return None


def device_name(device: "torch.device") -> str:
    import torch

    return torch.cuda.get_device_name(device) if device.type == "cuda" else processor_name()


def processor_name() -> str:
    """With the number of threads that may work at once, which bears on latency as much as the model does."""
    table = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", table.read_text()) if table.exists() else None
    limit = os.environ.get("MKL_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")  # in PyTorch's order
    threads = min(cores(), int(limit)) if limit.isdecimal() else cores()
    name = model[1].strip() if model else platform.processor() or platform.machine()
    return f"{name}, {counted(threads, 'thread')}"


_RECORDED = ("torch", "torchvision", "transformers", "numpy", "scipy", "scikit-image", "pillow")


class Machine:
    """Imports torch only when something asks for the device, so a run without networks starts fast."""

    def __init__(self, requested: str) -> None:
        self.requested = requested
        self._device = "cpu" if requested == "cpu" else None
        if requested != "auto":
            self.device()  # a missing GPU is reported before any work

    def device(self) -> str:
        if self._device is None:
            device = resolve_device(self.requested)
            if device.type == "cuda":  # so that synchronising and measuring memory address the same GPU
                sys.modules["torch"].cuda.set_device(device)
            self._device = str(device)
        return self._device

    def hardware(self) -> dict[str, str]:
        on_gpu = self._device not in (None, "cpu")
        hardware = {
            "device": device_name(named_device(self.device())) if on_gpu else processor_name(),
            "processor": processor_name(),
            "cores": str(cores()),
            "system": f"{platform.system()} {platform.machine()}",
        }
        if on_gpu:
            torch = sys.modules["torch"]
            hardware |= {"cuda": str(torch.version.cuda), "cudnn": str(torch.backends.cudnn.version())}
        return hardware

    @staticmethod
    def versions() -> dict[str, str]:
        """Of the libraries that are installed: transformers is an extra."""
        import cv2
        import pyvips

        return {
            "inkmend": __version__,
            "python": platform.python_version(),
            **{name: found.version for name in _RECORDED for found in islice(distributions(name=name), 1)},
            # No package's version tells these: several overwrite one cv2, and libvips may be the system's.
            "opencv": cv2.__version__,
            "libvips": ".".join(str(pyvips.version(part)) for part in range(3)),
        }
