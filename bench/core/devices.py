"""Choosing a device, and saying which one it was."""

import platform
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

    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads = torch.get_num_threads()
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"{processor}, {threads} thread{'s' * (threads != 1)}"
