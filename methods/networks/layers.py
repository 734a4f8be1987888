"""Layers that several networks use."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.seeds import derive_seed

Resample = Literal["down", "up"] | None


def zeroed(conv: nn.Conv1d | nn.Conv2d) -> nn.Module:
    for weight in conv.parameters():
        nn.init.zeros_(weight)
    return conv


def same_conv(inputs: int, outputs: int, side: int = 3) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, side, padding=side // 2)


def resampled(features: Tensor, how: Resample) -> Tensor:
    if how == "down":
        return F.avg_pool2d(features, 2)
    return F.interpolate(features, scale_factor=2) if how == "up" else features


@torch.no_grad()
def initialise(network: nn.Module, framed: bool, silent: tuple[str, ...]) -> None:
    """In a frame, weights whose keys end as in `silent` are zero, so training starts at the smooth fill."""
    for name, layer in network.named_modules():
        # A layer that awaits a checkpoint is on the meta device, where a draw takes a second of imports.
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear) and not layer.weight.is_meta:
            # Each draws by its name, so the variants of an ablation start alike in all that they share.
            source = torch.Generator().manual_seed(derive_seed(torch.initial_seed(), name))
            if framed and f"{name}.weight".endswith(silent):
                layer.weight.zero_()
            elif framed:  # without norms, the weights must keep the features' size themselves
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu", generator=source)
            else:
                layer.weight.normal_(std=0.02, generator=source)
            if layer.bias is not None:
                layer.bias.zero_()
