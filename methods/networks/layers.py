"""Layers that several networks use."""

from collections.abc import Callable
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


def reflected(inputs: int, outputs: int, side: int = 3, dilation: int = 1) -> list[nn.Module]:
    """A convolution that keeps the size. The padding is a layer, because checkpoints' keys count it."""
    return [nn.ReflectionPad2d(dilation * (side // 2)), nn.Conv2d(inputs, outputs, side, dilation=dilation)]


def halving(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 4, stride=2, padding=1)


def doubled(features: Tensor, align_corners: bool) -> Tensor:
    return F.interpolate(features, scale_factor=2, mode="bilinear", align_corners=align_corners)


def conv_stack(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    """One stage of the kernel branch, in MISF and in TCSMAF."""
    layers: list[nn.Module] = []
    for width in [inputs] + [outputs] * (depth - 1):
        layers += [same_conv(width, outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class ReflectedResidual(nn.Module):
    """The residual block of MISF and of Informative Drawings."""

    def __init__(self, width: int, norm: Callable[[int], nn.Module], dilation: int = 1) -> None:
        super().__init__()
        self.conv_block = nn.Sequential(
            *reflected(width, width, 3, dilation),
            norm(width),
            nn.ReLU(),
            *reflected(width, width),
            norm(width),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.conv_block(features)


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
