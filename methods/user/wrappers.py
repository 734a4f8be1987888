"""A user's few lines around a network, for a convention that no setting says."""

import inspect
from collections.abc import Iterator
from pathlib import Path

from torch import nn

from inkmend.core.errors import BadInput

_EXAMPLE = """
# wrapper.py, in the working directory. Name wrapper.py:Wrapper, with the same checkpoint and arguments.
import torch
from {module} import {name}

class Wrapper(torch.nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.inner = {name}(**options)

    def forward(self, image, hole):  # Nx3xHxW on 0..1, and Nx1xHxW with 1 for the hole
        # Change this to what your inference code does, and return Nx3xHxW on 0..1.
        return self.inner(image * (1 - hole), hole)"""


def needs_wrapper(network: nn.Module, reason: str) -> BadInput:
    """The error's note is a wrapper for `network`, unless that is one."""
    if hasattr(network, "inner"):
        return BadInput(reason)
    kind = type(network)
    try:
        module = ".".join(Path(inspect.getfile(kind)).relative_to(Path.cwd()).with_suffix("").parts)
    except (OSError, TypeError, ValueError):  # it has no file, or that lies elsewhere
        module = kind.__module__
    error = BadInput(f"{reason}. Any other convention needs a wrapper; see docs/guides/your-method.md")
    error.add_note(_EXAMPLE.format(module=module, name=kind.__name__))
    return error


def inner_networks(network: nn.Module) -> Iterator[tuple[str, nn.Module]]:
    """The parts that hold all of its trainable parameters, by name and from the outside in."""
    every = set(network.parameters())
    trainable = {weight for weight in every if weight.requires_grad} or every
    for name, part in network.named_modules():
        if name and trainable and trainable <= set(part.parameters()):
            yield name, part
