"""SPADE: spatially adaptive normalisation (Park et al., CVPR 2019). CLADE and OASIS build on its blocks.

Parameter names are those of NVlabs/SPADE (CC BY-NC-SA 4.0).
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import spectral_norm  # the parametrization's keys are not those of the checkpoints

from inkmend.baselines.synthesiser import Noise, edges, load_synthesiser, one_hot
from inkmend.core.records import Record
from inkmend.datasets.classes import Class
from inkmend.methods.networks.batching import AcceptedSizes
from inkmend.methods.networks.layers import same_conv
from inkmend.methods.networks.state_dicts import State


class Doublings(Record):
    doublings: int = Field(default=5, ge=5, le=6)  # both layouts have the same keys and shapes


class Options(Doublings):
    """What a checkpoint does not reveal."""

    edges: bool = False  # whether the last input channel marks borders, and is not a class


class Trunk(Record):
    """What the architectures of SPADE, CLADE and OASIS have in common. The defaults are the papers'."""

    width: PositiveInt = 64  # of the last block
    widest: PositiveInt = 16  # each doubling halves the width, from at most this many times the last
    doublings: int = Field(default=5, ge=1, le=6)
    fold: PositiveInt = 1  # the last convolution paints fold x fold pixels at each position
    grain: NonNegativeInt = 0  # maps of white noise, which come first in the condition
    upsampling: Literal["nearest", "bilinear"] = "nearest"
    classes: PositiveInt = len(Class)

    @property
    def accepted_sizes(self) -> AcceptedSizes:
        return AcceptedSizes(self.fold * 2**self.doublings)

    def widths(self, blocks: int) -> list[int]:
        """Of each block's input, and of the last one's output."""
        return [self.width * min(2**left, 2**self.doublings, self.widest) for left in range(blocks, -1, -1)]


class Layout(Trunk):
    edges: bool = False


class Architecture(Layout):
    hidden: PositiveInt = 128  # channels between the label map and each norm's scale and shift

    @classmethod
    def of(cls, state: State, options: Options) -> "Architecture":
        hidden, inputs = state["head_0.norm_0.mlp_shared.0.weight"].shape[:2]
        width = state["conv_img.weight"].shape[1]
        return cls(width=width, hidden=hidden, classes=inputs - options.edges, **options.model_dump())


class SpadeNorm(nn.Module):
    """Batch norm, then a scale and a shift for each value, convolved from the condition."""

    def __init__(self, width: int, inputs: int, hidden: int, name: str = "param_free_norm") -> None:
        super().__init__()
        self.name = name
        self.add_module(name, nn.BatchNorm2d(width, affine=False))
        self.mlp_shared = nn.Sequential(same_conv(inputs, hidden), nn.ReLU())
        self.mlp_gamma, self.mlp_beta = (same_conv(hidden, width) for _ in range(2))

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        hidden = self.mlp_shared(condition)
        return self.get_submodule(self.name)(features) * (1 + self.mlp_gamma(hidden)) + self.mlp_beta(hidden)


class ResidualBlock(nn.Module):
    """`norm(width)` makes a conditional norm, which may append `appended` channels to its result."""

    def __init__(
        self, inputs: int, outputs: int, norm: Callable[[int], nn.Module], appended: int = 0
    ) -> None:
        super().__init__()
        middle = min(inputs, outputs)
        self.norm_0, self.conv_0 = norm(inputs), spectral_norm(same_conv(inputs + appended, middle))
        self.norm_1, self.conv_1 = norm(middle), spectral_norm(same_conv(middle + appended, outputs))
        self.narrows = inputs != outputs
        if self.narrows:
            self.norm_s = norm(inputs)
            self.conv_s = spectral_norm(nn.Conv2d(inputs + appended, outputs, 1, bias=False))

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        condition = F.interpolate(condition, features.shape[2:])
        branch = self.conv_0(F.leaky_relu(self.norm_0(features, condition), 0.2))
        branch = self.conv_1(F.leaky_relu(self.norm_1(branch, condition), 0.2))
        return branch + (self.conv_s(self.norm_s(features, condition)) if self.narrows else features)


class Grain(nn.ModuleList):
    """Adds white noise to each block's input, as StyleGAN does; it is in none of the three papers.

    Convolutions turn a flat region of the label map into flat paint. A deep generator draws its texture from
    distant borders, which a shallow one cannot see.
    """

    def __init__(self, maps: int, widths: Sequence[int]) -> None:
        super().__init__(nn.Conv2d(maps, width, 1, bias=False) for width in widths if maps)
        self.maps = maps
        for weight in self.parameters():  # faint at first, or it drowns the label map
            nn.init.normal_(weight, std=0.03)

    def before(self, conditions: Tensor, noise: Noise) -> Tensor:
        return torch.cat([noise((len(conditions), self.maps, *conditions.shape[2:])), conditions], 1)

    def split(self, conditions: Tensor) -> tuple[Tensor, Tensor]:
        return conditions[:, : self.maps], conditions[:, self.maps :]

    def forward(self, features: Tensor, noise: Tensor, block: int) -> Tensor:
        return features + self[block](F.interpolate(noise, features.shape[2:])) if self.maps else features


def to_rgb(conv: nn.Module, features: Tensor, fold: int) -> Tensor:
    return F.pixel_shuffle((conv(F.leaky_relu(features, 0.2)).tanh() + 1) / 2, fold)


class Decoder(nn.Module):
    """The generator of SPADE and of CLADE, which differ only in `norm`."""

    _DOUBLED = ("G_middle_0", "G_middle_1", "up_0", "up_1", "up_2", "up_3")

    def __init__(self, plan: Layout, norm: Callable[[int], nn.Module], appended: int = 0) -> None:
        super().__init__()
        self.plan = plan
        self.blocks = ("head_0", *(self._DOUBLED[-plan.doublings :] if plan.doublings < 5 else self._DOUBLED))
        widths = plan.widths(len(self.blocks))
        self.fc = same_conv(plan.classes + plan.edges, widths[0])
        for name, (inputs, outputs) in zip(self.blocks, pairwise(widths), strict=True):
            self.add_module(name, ResidualBlock(inputs, outputs, norm, appended))
        self.conv_img = same_conv(plan.width, 3 * plan.fold**2)
        self.grain = Grain(plan.grain, widths[:-1])

    def condition(self, labels: Tensor, noise: Noise) -> Tensor:
        classes = one_hot(labels, self.plan.classes)
        return self.grain.before(
            torch.cat([classes, edges(labels)], 1) if self.plan.edges else classes, noise
        )

    def forward(self, conditions: Tensor) -> Tensor:
        noise, conditions = self.grain.split(conditions)
        step = self.plan.accepted_sizes.multiple
        features = self.fc(conditions[:, : self.fc.in_channels, ::step, ::step])
        undoubled = ("head_0", "G_middle_1") if self.plan.doublings == 5 else ("head_0",)
        for index, name in enumerate(self.blocks):
            if name not in undoubled:
                features = F.interpolate(features, scale_factor=2, mode=self.plan.upsampling)
            features = self.get_submodule(name)(self.grain(features, noise, index), conditions)
        return to_rgb(self.conv_img, features, self.plan.fold)


class Generator(Decoder):
    def __init__(self, plan: Architecture) -> None:
        super().__init__(plan, lambda width: SpadeNorm(width, plan.classes + plan.edges, plan.hidden))


load = partial(load_synthesiser, "spade", Architecture, Generator, Options)
