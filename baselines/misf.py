"""MISF: multi-level interactive Siamese filtering (Li et al., CVPR 2022).

Parameter names and layers are those of tsingqguo/misf (no licence), which differ from the paper's table.
"""

from functools import partial

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.baselines.framing import FOLDED, SKIPS, WHOLE_STYLE, Framing, paper, presets
from inkmend.methods.networks.batching import AcceptedSizes
from inkmend.methods.networks.frame import Frame
from inkmend.methods.networks.inpainter import load_inpainter
from inkmend.methods.networks.layers import (
    ReflectedResidual,
    conv_stack,
    doubled,
    halving,
    initialise,
    reflected,
)
from inkmend.methods.networks.state_dicts import State, depth
from inkmend.methods.tcsmaf.blocks import TAPS, predictive_filter
from inkmend.methods.training.phases import VGG, InpaintingPlan


class Architecture(Framing):
    width: PositiveInt = 64  # of the first layer of both branches; the blocks have four times as many
    blocks: PositiveInt = 8
    kernel_depth: PositiveInt = 3  # convolutions in a stage of the kernel branch

    @classmethod
    def of(cls, state: State) -> "Architecture":
        width = state["encoder0.1.weight"].shape[0]
        return cls(width=width, blocks=depth(state, "middle.{}.conv_block.1.weight"))

    @property
    def accepted_sizes(self) -> AcceptedSizes:
        return AcceptedSizes(4 * self.fold, least=12 * self.fold)


def filtered(features: Tensor, kernels: Tensor) -> Tensor:
    """Tap t of channel n is weighted by map (9n + t) // r, where r is how often each map must serve.

    So it is neighbouring taps that share a weight, not neighbouring channels.
    """
    weights = TAPS * features.shape[1]
    maps = torch.arange(weights, device=kernels.device) // (weights // kernels.shape[1])
    return predictive_filter(features, kernels[:, maps.view(-1, TAPS).T.flatten()])


def _normed(plan: Architecture, width: int, *layers: nn.Module) -> list[nn.Module]:
    return [*layers, plan.norm(width), nn.ReLU()]


class EncoderStage(nn.Module):
    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.conv1 = conv_stack(inputs, outputs, depth)

    def forward(self, *parts: Tensor) -> Tensor:
        return self.conv1(torch.cat(parts, 1))


class KernelBranch(nn.Module):
    """A U-Net that reads the input and the image branch's features, and predicts both sets of kernels."""

    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        width, stage = plan.width, partial(EncoderStage, depth=plan.kernel_depth)
        self.conv1 = stage(plan.inputs, width)
        self.conv2 = stage(width, 2 * width)
        self.conv3 = stage(4 * width, 4 * width)
        self.conv4 = stage(4 * width, 8 * width)
        self.conv7 = stage(12 * width, 4 * width)
        self.conv8 = stage(8 * width, 2 * width)
        self.conv9 = stage(3 * width, width)
        self.kernels = nn.Conv2d(4 * width, TAPS * width, 1)
        self.core_img = nn.Conv2d(width, TAPS * plan.outputs, 1)
        self.conv_final = nn.Conv2d(12, 3, 3)  # in checkpoints, but never applied

    def forward(self, inputs: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        full = self.conv1(inputs)
        half = torch.cat([self.conv2(F.avg_pool2d(full, 2)), features], 1)
        quarter = self.conv3(F.avg_pool2d(half, 2))
        rising = self.conv7(quarter, self.conv4(quarter))
        rising = self.conv8(half, doubled(rising, align_corners=False))
        rising = self.conv9(full, doubled(rising, align_corners=False))
        return self.kernels(quarter), self.core_img(rising)


class Generator(nn.Module):
    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan, width = plan, plan.width
        self.encoder0 = nn.Sequential(
            *_normed(plan, width, *reflected(plan.inputs, width, plan.outer_side(7)))
        )
        self.encoder1 = nn.Sequential(*_normed(plan, 2 * width, halving(width, 2 * width)))
        self.encoder2 = nn.Sequential(*_normed(plan, 4 * width, halving(2 * width, 4 * width)))
        self.middle = nn.Sequential(*(ReflectedResidual(4 * width, plan.norm, 2) for _ in range(plan.blocks)))
        self.decoder = nn.Sequential(
            *_normed(plan, 2 * width, nn.ConvTranspose2d(4 * width, 2 * width, 4, stride=2, padding=1)),
            *_normed(plan, width, nn.ConvTranspose2d(2 * width, width, 4, stride=2, padding=1)),
            *reflected(width, plan.outputs, plan.outer_side(7)),
        )
        self.kpn_model = KernelBranch(plan)
        initialise(
            self,
            plan.framed,
            ("conv_block.5.weight", "decoder.7.weight", "kernels.weight", "core_img.weight"),
        )
        if plan.framed:  # the features pass a box filter, and the picture its centre tap
            nn.init.constant_(self.get_parameter("kpn_model.kernels.bias"), 1 / TAPS)
            self.get_parameter("kpn_model.core_img.bias").detach().view(3, TAPS, -1)[:, TAPS // 2] = 1

    def forward(self, images: Tensor, hole: Tensor) -> Tensor:
        if self.plan.framed:
            frame = Frame.around(images, hole)
            parts = self._draw(self.plan.folded(frame.context))
            drawn, kernels = (F.pixel_shuffle(part, self.plan.fold) for part in parts)
            return frame.decode(filtered(frame.detail + drawn, kernels) - frame.detail)
        return (filtered(*self._draw(torch.cat([images * (1 - hole), hole], 1))).tanh() + 1) / 2

    def _draw(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The picture, and the kernels that are to filter it."""
        full = self.encoder0(inputs)
        half = self.encoder1(full)
        feature_kernels, image_kernels = self.kpn_model(inputs, half)
        rising = self.decoder[:3](self.middle(filtered(self.encoder2(half), feature_kernels)))
        rising = self.decoder[3:6](self.plan.bridged(rising, half))
        return self.decoder[6:](self.plan.bridged(rising, full)), image_kernels


PRESETS = presets(
    InpaintingPlan[Architecture](
        architecture=Architecture(),
        **paper(1, (0.0, 0.9), l1=1, perceptual=0.1, style=250, adversarial=0.1),
        steps=350_000,
        departures=(VGG, WHOLE_STYLE),
    ),
    Architecture(width=20, blocks=3, kernel_depth=1, framed=True),
    3e-3,
    FOLDED,
    SKIPS,
    "No instance norm.",
)

load = partial(load_inpainter, "misf", Architecture, Generator, under="generator")
