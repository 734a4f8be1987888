"""PConv: a U-Net of partial convolutions (Liu et al., ECCV 2018).

The layer's scaling and the parameter names are those of naoto0804/pytorch-inpainting-with-partial-conv (MIT),
since the paper's authors published no inpainting network.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.baselines.framing import Framing, paper, presets
from inkmend.core.networks.backbones import standardise
from inkmend.methods.networks.batching import AcceptedSizes
from inkmend.methods.networks.card import Card, UserCheckpoint
from inkmend.methods.networks.inpainter import Inpainter, load_inpainter
from inkmend.methods.networks.state_dicts import State, depth, wrong_network
from inkmend.methods.training.phases import VGG, InpaintingPlan

_FIRST_KERNELS = (7, 5, 5)  # the rest are 3x3


class Architecture(Framing):
    # Each level halves the size.
    widths: tuple[PositiveInt, ...] = Field(default=(64, 128, 256, 512, 512, 512, 512), min_length=1)

    @classmethod
    def of(cls, state: State) -> "Architecture":
        key = "enc_{}.conv.input_conv.weight"
        levels = max(depth(state, key, first=1), 1)
        return cls(widths=tuple(state[key.format(level + 1)].shape[0] for level in range(levels)))

    @property
    def fold(self) -> int:
        return 1  # the first layer has a stride already, and a folded pixel could be partly known

    @property
    def accepted_sizes(self) -> AcceptedSizes:
        return AcceptedSizes(2 ** len(self.widths))


class Masked(NamedTuple):
    features: Tensor
    known: Tensor  # one channel, which holds for all of `features`


class PartialConv(nn.Module):
    """Convolves the known values of the concatenated parts, and divides by how many there were.

    `rescaled` multiplies by how many there could have been, as the paper's Eq. 1 does.
    """

    def __init__(self, inputs: int, outputs: int, side: int, stride: int, bias: bool, rescaled: bool) -> None:
        super().__init__()
        self.side, self.stride, self.gain = side, stride, inputs * side**2 if rescaled else 1
        self.input_conv = nn.Conv2d(inputs, outputs, side, bias=bias)
        nn.init.kaiming_normal_(self.input_conv.weight)
        if not rescaled:
            # The authors' files hold this kernel. A count on one channel gives its result at half the cost.
            self.mask_conv = nn.Module()
            self.mask_conv.register_buffer("weight", torch.ones(outputs, inputs, side, side))

    def forward(self, parts: Sequence[Masked]) -> Masked:
        values = torch.cat([part.features * part.known for part in parts], 1)
        total = F.conv2d(values, self.input_conv.weight, None, self.stride, self.side // 2)
        valid = torch.stack([part.features.shape[1] * part.known for part in parts]).sum(0)
        count = F.avg_pool2d(F.pad(valid, [self.side // 2] * 4), self.side, self.stride, divisor_override=1)
        mean, known = total * (self.gain / count.clamp_min(1)), (count > 0).to(total.dtype)
        if self.input_conv.bias is not None:
            mean = mean + self.input_conv.bias[:, None, None] * known
        return Masked(mean, known)


class Layer(nn.Module):
    def __init__(self, conv: PartialConv, norm: bool, activation: nn.Module) -> None:
        super().__init__()
        self.conv, self.activation = conv, activation
        self.bn = nn.BatchNorm2d(conv.input_conv.out_channels) if norm else nn.Identity()

    def forward(self, *parts: Masked) -> Masked:
        features, known = self.conv(parts)
        return Masked(self.activation(self.bn(features)), known)


class Generator(nn.Module):
    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan = plan
        widths = (plan.inputs if plan.framed else 3, *plan.widths)
        for index, (outer, inner) in enumerate(pairwise(widths)):
            side = _FIRST_KERNELS[index] if index < len(_FIRST_KERNELS) else 3
            deep = index > 0
            down = PartialConv(outer, inner, side, stride=2, bias=False, rescaled=plan.framed)
            up = PartialConv(
                inner + outer, outer if deep else 3, 3, stride=1, bias=not deep, rescaled=plan.framed
            )
            self.add_module(f"enc_{index + 1}", Layer(down, deep, nn.ReLU()))
            self.add_module(f"dec_{index + 1}", Layer(up, deep, nn.LeakyReLU(0.2) if deep else nn.Identity()))
        if plan.framed:  # start as the smooth fill
            for weight in self.get_submodule("dec_1").parameters():
                nn.init.zeros_(weight)

    def forward(self, images: Tensor, hole: Tensor) -> Tensor:
        if self.plan.framed:
            return self.plan.drawn(lambda context: self._draw(context, hole), images, hole)
        black, white = (standardise(images.new_full((1, 3, 1, 1), shade)) for shade in (0, 1))
        return (self._draw(standardise(images), hole) - black) / (white - black)

    def _draw(self, inputs: Tensor, hole: Tensor) -> Tensor:
        levels = range(1, len(self.plan.widths) + 1)
        skips = [Masked(inputs, 1 - hole)]
        for level in levels:
            skips.append(self.get_submodule(f"enc_{level}")(skips[-1]))
        current = skips.pop()
        for level in reversed(levels):
            doubled = Masked(*(F.interpolate(maps, scale_factor=2) for maps in current))
            current = self.get_submodule(f"dec_{level}")(doubled, skips.pop())
        return current.features


PRESETS = presets(
    InpaintingPlan[Architecture](
        architecture=Architecture(),
        **paper(16, (0.9, 0.999), 2e-4, known=1, hole=6, perceptual=0.1, style=240, total_variation=0.1),
        vgg_stages=4,
        steps=1_000_000,
        departures=(
            VGG,
            "VGG sees the raw output at twice the weight, not the composite too, and is read after ReLUs.",
            "One rate throughout, without the fine-tuning that freezes the encoder's batch norms.",
        ),
    ),
    Architecture(widths=(32, 48, 80, 112, 112), framed=True),
    3e-3,
    "Five narrow levels. Partial convolutions are scaled by the window's size, as in the paper.",
)


def load(weights: Path, device: str) -> tuple[Inpainter, Card | UserCheckpoint]:
    method, card = load_inpainter("pconv", Architecture, Generator, weights, device, under="model")
    for key, kernel in method.network.named_buffers():
        if key.endswith("mask_conv.weight") and not (kernel == 1).all():
            raise wrong_network(weights, "pconv", f"{key!r} is not all ones")
    return method, card
