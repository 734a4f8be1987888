"""OASIS: SPADE's blocks, conditioned on noise as well as labels (Sushko et al., ICLR 2021).

Parameter names are those of boschresearch/OASIS (AGPL-3.0).
"""

from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.baselines.checkpoints import State, UserCheckpoint, fitted, read_state
from inkmend.baselines.labels import one_hot, require_our_classes
from inkmend.baselines.sizes import Sides
from inkmend.baselines.spade import ResidualBlock, SpadeNorm, to_rgb
from inkmend.baselines.synthesiser import Synthesiser
from inkmend.core.arrays import Floats, Labels
from inkmend.core.records import Record
from inkmend.datasets.classes import Class
from inkmend.methods.ssgr.blocks import same_conv

NOISE = 64  # values an image; a checkpoint reveals only their sum with the classes
_GROWTH = 32


class Architecture(Record):
    width: PositiveInt = 64  # of the last block; the first has 16 times as many channels
    hidden: PositiveInt = 128  # channels between the condition and each norm's scale and shift
    classes: PositiveInt = len(Class)

    @classmethod
    def of(cls, state: State) -> "Architecture":
        hidden, inputs = state["body.0.norm_0.mlp_shared.0.weight"].shape[:2]
        return cls(width=state["conv_img.weight"].shape[1], hidden=hidden, classes=inputs - NOISE)

    @property
    def sides(self) -> Sides:
        return Sides(_GROWTH)


class Generator(nn.Module):
    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan = plan
        widths = [factor * plan.width for factor in (16, 16, 16, 8, 4, 2, 1)]
        norm = partial(SpadeNorm, inputs=NOISE + plan.classes, hidden=plan.hidden, name="first_norm")
        self.fc = same_conv(NOISE + plan.classes, widths[0])
        self.body = nn.ModuleList(
            ResidualBlock(inputs, outputs, norm) for inputs, outputs in pairwise(widths)
        )
        self.conv_img = same_conv(plan.width, 3)

    def condition(self, labels: Labels, seed: int) -> Floats:
        return self.with_noise(labels, np.random.default_rng(seed).standard_normal(NOISE, np.float32))

    def with_noise(self, labels: Labels, noise: Floats) -> Floats:
        everywhere = np.broadcast_to(noise[:, None, None], (NOISE, *labels.shape))
        return np.concatenate([everywhere, one_hot(labels, self.plan.classes)])

    def forward(self, conditions: Tensor) -> Tensor:
        features = self.fc(conditions[:, :, ::_GROWTH, ::_GROWTH])
        for index, block in enumerate(self.body):
            features = block(F.interpolate(features, scale_factor=2) if index else features, conditions)
        return to_rgb(self.conv_img, features)


def load(weights: Path, device: str) -> tuple[Synthesiser, UserCheckpoint]:
    state = read_state(weights, "oasis")
    network = fitted(weights, "oasis", state, lambda state: Generator(Architecture.of(state)), device)
    require_our_classes(weights, network.plan.classes)
    return Synthesiser(network, network.plan.sides, device), UserCheckpoint.of(network)
