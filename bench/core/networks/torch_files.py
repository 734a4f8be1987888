"""Reading what `torch.save` wrote, without running any code that the file names."""

import warnings
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch

from inkmend.core.errors import BadInput

# Before it, a crafted file could run code in spite of `weights_only` (CVE-2026-24747).
FIRST_SAFE_TORCH = "2.10"


class Skipped(list[object]):
    """Stands in for an object, a class or a function that the file names, and does nothing."""

    __hash__ = object.__hash__  # type: ignore[assignment]  # it may be a dictionary's key

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


class _PlainDict:
    """Stands in for a kind of dictionary, since torch puts items into none but its own."""

    def __new__(cls, *arguments: object) -> Any:
        return OrderedDict()


def load_tensors(path: Path) -> Any:
    """Tensors on the CPU, and plain data. Other objects, such as a trainer's settings, become `Skipped`."""
    if torch.__version__ < FIRST_SAFE_TORCH:  # torch compares it as a version
        raise BadInput(
            f"{path} is not read, because PyTorch {torch.__version__} can run code that is hidden in a "
            f'checkpoint; run: pip install "torch>={FIRST_SAFE_TORCH}"'
        )
    # torch cannot list the names in its format of before 1.6, and refuses such a file if it has any.
    names = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
    stand_ins: list[Any] = [
        (_PlainDict if name.lower().endswith("dict") else Skipped, name) for name in names
    ]
    # torch warns of what it is about to refuse.
    with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
        return torch.load(path, map_location="cpu", weights_only=True)
