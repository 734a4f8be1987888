"""A preset's network with random weights, which can be timed and is never scored."""

import pkgutil
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import nn

from inkmend.core.errors import unknown_name
from inkmend.methods.registry import Entry

Network = TypeVar("Network", bound=nn.Module)

_POWER_ITERATIONS = 5


@dataclass
class RandomWeights:
    """Given to a network's `load` in place of a checkpoint, and handed back in place of its card."""

    preset: str
    settings: dict[str, Any]
    parameters: int = 0  # once the network is built
    budget: str = "none (random weights, for timing only)"
    sketcher: None = None

    @classmethod
    def of(cls, entry: Entry, preset: str) -> "RandomWeights":
        presets = pkgutil.resolve_name(entry.presets)
        if preset not in presets:
            raise unknown_name(f"preset of {entry.name}", preset, presets)
        return cls(preset, presets[preset].model_dump(mode="json"))

    @torch.no_grad()
    def fill(self, network: Network) -> Network:
        """Mend what only training would: layers of zeros, which flatter a GPU, and spectral norms."""
        for weight in network.parameters():
            if weight.ndim > 1 and not weight.any():
                nn.init.normal_(weight, std=0.1 / weight[0].numel() ** 0.5)
        for layer in network.modules():
            if hasattr(layer, "weight_u"):  # with its vectors left random, the output overflows
                weight = layer.get_parameter("weight_orig")
                u, v = layer.get_buffer("weight_u"), layer.get_buffer("weight_v")
                for _ in range(_POWER_ITERATIONS):
                    nn.functional.normalize(u @ weight.flatten(1), dim=0, out=v)
                    nn.functional.normalize(weight.flatten(1) @ v, dim=0, out=u)
        self.parameters = sum(weight.numel() for weight in network.parameters())
        return network
