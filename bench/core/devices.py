"""Choosing a device, and saying which one it was."""

import os
import platform
import re
from pathlib import Path
from typing import TYPE_CHECKING

from inkmend.core.errors import BadInput

if TYPE_CHECKING:
    import torch


def resolve_device(name: str) -> "torch.device":
    """`auto` is the first GPU where there is one, else the CPU."""
    import torch

    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    kind, colon, index = name.partition(":")
    if kind != "cuda" or (colon and not index.isdecimal()):
        raise BadInput(f"unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if int(index or 0) >= (count := torch.cuda.device_count()):
        raise BadInput(f"--device {name} needs a CUDA GPU, and PyTorch sees {count}; use --device cpu.")
    return torch.device("cuda", int(index or 0))


def device_name(device: "torch.device") -> str:
    import torch

    return torch.cuda.get_device_name(device) if device.type == "cuda" else processor_name()


def processor_name() -> str:
    """With the number of threads that may work at once, which bears on latency as much as the model does."""
    table = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", table.read_text()) if table.exists() else None
    threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        threads = min(threads, int(limit))
    name = model[1].strip() if model else platform.processor() or platform.machine()
    return f"{name}, {threads} thread{'s' * (threads != 1)}"
