"""Errors that the user can act on. The command line prints them as one line and exits with `status`."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class InkmendError(Exception):
    status = 1


class MethodFailed(InkmendError):
    """A method raised, or returned something that is not a restoration."""


class OutOfGpuMemory(MethodFailed):
    """A smaller batch may still fit."""


class BadInput(InkmendError):
    """An option or a file cannot be used."""

    status = 2


class WeightsUnavailable(BadInput):
    """Pretrained weights are neither on this machine nor downloadable."""


class NotComparable(InkmendError):
    """Two runs were made under different protocols."""

    status = 3


def is_out_of_gpu_memory(error: BaseException) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(error, torch.OutOfMemoryError)


def require_library(library: str, extra: str, purpose: str) -> None:
    if find_spec(library) is None:
        raise BadInput(
            f'{purpose} needs the {library} library; in inkmend\'s checkout, run: pip install ".[{extra}]"'
        )


def unknown_name(what: str, name: str, known: Iterable[str]) -> BadInput:
    """The answer to a typo: the nearest valid name, and all of them."""
    names = list(known)
    near = get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return BadInput(f"unknown {what} {name!r}.{hint} Choose from: {', '.join(names)}.")
