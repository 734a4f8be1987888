"""MISF: multi-level interactive Siamese filtering (Li et al., CVPR 2022).

Parameter names and layers are those of tsingqguo/misf (no licence), which differ from the paper's table.
"""

from pathlib import Path

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.baselines.blocks import doubled, halving, reflected
from inkmend.baselines.checkpoints import State, UserCheckpoint, depth, fitted, read_state
from inkmend.baselines.inpainter import Inpainter
from inkmend.baselines.sizes import Sides
from inkmend.core.records import Record
from inkmend.methods.tcsmaf.blocks import TAPS, predictive_filter


class Architecture(Record):
    width: PositiveInt = 64  # of the first layer of both branches; the blocks have four times as many
    blocks: PositiveInt = 8

    @classmethod
    def of(cls, state: State) -> "Architecture":
        width = state["encoder0.1.weight"].shape[0]
        return cls(width=width, blocks=depth(state, "middle.{}.conv_block.1.weight"))

    @property
    def sides(self) -> Sides:
        return Sides(4, least=12)


def filtered(features: Tensor, kernels: Tensor) -> Tensor:
    """Tap t of channel n is weighted by map (9n + t) // r, where r is how often each map must serve.

    So it is neighbouring taps that share a weight, not neighbouring channels.
    """
    weights = TAPS * features.shape[1]
    maps = torch.arange(weights, device=kernels.device) // (weights // kernels.shape[1])
    return predictive_filter(features, kernels[:, maps.view(-1, TAPS).T.flatten()])


def _normed(width: int, *layers: nn.Module) -> list[nn.Module]:
    return [*layers, nn.InstanceNorm2d(width), nn.ReLU()]


class ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_block = nn.Sequential(
            *_normed(width, *reflected(width, width, dilation=2)),
            *reflected(width, width),
            nn.InstanceNorm2d(width),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.conv_block(features)


class Triple(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = nn.Sequential()
        for width in (inputs, outputs, outputs):
            self.conv1.extend(nn.Sequential(nn.Conv2d(width, outputs, 3, padding=1), nn.ReLU()))

    def forward(self, *parts: Tensor) -> Tensor:
        return self.conv1(torch.cat(parts, 1))


class KernelBranch(nn.Module):
    """A U-Net that reads the input and the image branch's features, and predicts both sets of kernels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = Triple(4, width)
        self.conv2 = Triple(width, 2 * width)
        self.conv3 = Triple(4 * width, 4 * width)
        self.conv4 = Triple(4 * width, 8 * width)
        self.conv7 = Triple(12 * width, 4 * width)
        self.conv8 = Triple(8 * width, 2 * width)
        self.conv9 = Triple(3 * width, width)
        self.kernels = nn.Conv2d(4 * width, TAPS * width, 1)
        self.core_img = nn.Conv2d(width, TAPS * 3, 1)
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
        self.encoder0 = nn.Sequential(*_normed(width, *reflected(4, width, 7)))
        self.encoder1 = nn.Sequential(*_normed(2 * width, halving(width, 2 * width)))
        self.encoder2 = nn.Sequential(*_normed(4 * width, halving(2 * width, 4 * width)))
        self.middle = nn.Sequential(*(ResidualBlock(4 * width) for _ in range(plan.blocks)))
        self.decoder = nn.Sequential(
            *_normed(2 * width, nn.ConvTranspose2d(4 * width, 2 * width, 4, stride=2, padding=1)),
            *_normed(width, nn.ConvTranspose2d(2 * width, width, 4, stride=2, padding=1)),
            *reflected(width, 3, 7),
        )
        self.kpn_model = KernelBranch(width)

    def forward(self, images: Tensor, hole: Tensor) -> Tensor:
        inputs = torch.cat([images * (1 - hole), hole], 1)
        features = self.encoder1(self.encoder0(inputs))
        feature_kernels, image_kernels = self.kpn_model(inputs, features)
        features = self.middle(filtered(self.encoder2(features), feature_kernels))
        return (filtered(self.decoder(features), image_kernels).tanh() + 1) / 2


def load(weights: Path, device: str) -> tuple[Inpainter, UserCheckpoint]:
    state = read_state(weights, "misf", under="generator")
    network = fitted(weights, "misf", state, lambda state: Generator(Architecture.of(state)), device)
    return Inpainter(network, network.plan.sides, device), UserCheckpoint.of(network)
