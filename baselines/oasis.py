"""OASIS: SPADE's blocks, conditioned on noise as well as labels (Sushko et al., ICLR 2021).

Parameter names are those of boschresearch/OASIS (AGPL-3.0).
"""

from functools import partial
from itertools import pairwise

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.baselines.spade import Grain, ResidualBlock, SpadeNorm, Trunk, to_rgb
from inkmend.baselines.synthesiser import Noise, load_synthesiser, one_hot
from inkmend.core.records import Record
from inkmend.methods.networks.layers import same_conv
from inkmend.methods.networks.state_dicts import State

NOISE = 64  # a checkpoint in the authors' layout reveals only its sum with the classes


class Architecture(Trunk):
    hidden: PositiveInt = 128  # channels between the condition and each norm's scale and shift
    noise: PositiveInt = NOISE  # values an image

    @classmethod
    def of(cls, state: State, options: Record | None = None) -> "Architecture":
        hidden, inputs = state["body.0.norm_0.mlp_shared.0.weight"].shape[:2]
        return cls(width=state["conv_img.weight"].shape[1], hidden=hidden, classes=inputs - NOISE)


class Generator(nn.Module):
    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan = plan
        widths = plan.widths(plan.doublings + 1)
        norm = partial(SpadeNorm, inputs=plan.noise + plan.classes, hidden=plan.hidden, name="first_norm")
        self.fc = same_conv(plan.noise + plan.classes, widths[0])
        self.body = nn.ModuleList(
            ResidualBlock(inputs, outputs, norm) for inputs, outputs in pairwise(widths)
        )
        self.conv_img = same_conv(plan.width, 3 * plan.fold**2)
        self.grain = Grain(plan.grain, widths[:-1])

    def condition(self, labels: Tensor, noise: Noise) -> Tensor:
        everywhere = noise((len(labels), self.plan.noise, 1, 1)).expand(-1, -1, *labels.shape[1:])
        return self.grain.before(torch.cat([everywhere, one_hot(labels, self.plan.classes)], 1), noise)

    def forward(self, conditions: Tensor) -> Tensor:
        grain, conditions = self.grain.split(conditions)
        step = self.plan.accepted_sizes.multiple
        features = self.fc(conditions[:, :, ::step, ::step])
        for index, block in enumerate(self.body):
            if index:
                features = F.interpolate(features, scale_factor=2, mode=self.plan.upsampling)
            features = block(self.grain(features, grain, index), conditions)
        return to_rgb(self.conv_img, features, self.plan.fold)


load = partial(load_synthesiser, "oasis", Architecture, Generator, Record)
