"""AOT-GAN: aggregated contextual transformations (Zeng et al., arXiv 2104.01431).

Parameter names are those of researchmm/AOT-GAN-for-Inpainting (Apache-2.0).
"""

from functools import partial

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from inkmend.baselines.framing import FOLDED, SKIPS, Framing, paper, presets
from inkmend.methods.networks.batching import AcceptedSizes
from inkmend.methods.networks.inpainter import load_inpainter
from inkmend.methods.networks.layers import doubled, halving, initialise, reflected
from inkmend.methods.networks.state_dicts import State, depth
from inkmend.methods.training.phases import VGG, InpaintingPlan

_DILATIONS = (1, 2, 4, 8)


class Architecture(Framing):
    width: PositiveInt = 64  # of the first layer; the blocks have four times as many channels
    blocks: PositiveInt = 8

    @classmethod
    def of(cls, state: State) -> "Architecture":
        return cls(width=state["encoder.1.weight"].shape[0], blocks=depth(state, "middle.{}.fuse.1.weight"))

    @property
    def accepted_sizes(self) -> AcceptedSizes:
        shrink = 4 * self.fold
        # A reflection must be narrower than the map.
        return AcceptedSizes(shrink, least=shrink * (max(_DILATIONS) + 1))


class AotBlock(nn.Module):
    """Branches with different dilations, merged, and mixed with the input by a gate on each value."""

    def __init__(self, width: int) -> None:
        super().__init__()
        for index, dilation in enumerate(_DILATIONS):
            branch = nn.Sequential(*reflected(width, width // len(_DILATIONS), 3, dilation), nn.ReLU())
            self.add_module(f"block{index:02}", branch)
        self.fuse, self.gate = (nn.Sequential(*reflected(width, width)) for _ in range(2))

    def forward(self, features: Tensor) -> Tensor:
        branches = [self.get_submodule(f"block{index:02}")(features) for index in range(len(_DILATIONS))]
        gate = self.gate(features)
        # Not instance norm: the deviation is the unbiased one, and the epsilon is outside the root.
        gate = (gate - gate.mean((2, 3), keepdim=True)) / (gate.std((2, 3), keepdim=True) + 1e-9)
        return torch.lerp(
            features, self.fuse(torch.cat(branches, 1)), (10 * gate - 5).sigmoid().to(features.dtype)
        )


class UpConv(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return self.conv(doubled(features, align_corners=True))


class Generator(nn.Module):
    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan, width = plan, plan.width
        self.encoder = nn.Sequential(
            *reflected(plan.inputs, width, plan.outer_side(7)),
            nn.ReLU(),
            halving(width, 2 * width),
            nn.ReLU(),
            halving(2 * width, 4 * width),
            nn.ReLU(),
        )
        self.middle = nn.Sequential(*(AotBlock(4 * width) for _ in range(plan.blocks)))
        self.decoder = nn.Sequential(
            UpConv(4 * width, 2 * width),
            nn.ReLU(),
            UpConv(2 * width, width),
            nn.ReLU(),
            nn.Conv2d(width, plan.outputs, 3, padding=1),
        )
        initialise(self, plan.framed, silent=("fuse.1.weight", ".conv.weight", "decoder.4.weight"))

    def forward(self, images: Tensor, hole: Tensor) -> Tensor:
        if self.plan.framed:
            return self.plan.drawn(self._draw, images, hole)
        whitened = (2 * images - 1) * (1 - hole) + hole
        return (self._draw(torch.cat([whitened, hole], 1)).tanh() + 1) / 2

    def _draw(self, inputs: Tensor) -> Tensor:
        full = self.encoder[:3](inputs)
        half = self.encoder[3:5](full)
        rising = self.middle(self.encoder[5:](half))
        # A skip joins before the ReLU. After it, training can shut the deep path off, which then blows up.
        for up, skip in ((self.decoder[0], half), (self.decoder[2], full)):
            rising = self.plan.bridged(up(rising), skip).relu()
        return self.decoder[4](rising)


PRESETS = presets(
    InpaintingPlan[Architecture](
        architecture=Architecture(),
        **paper(8, (0.5, 0.999), known=1, hole=1, perceptual=0.1, style=250, adversarial=0.01),
        discriminator="soft-mask",
        discriminator_rate=1e-4,
        steps=1_000_000,
        departures=(
            VGG,
            "The generator aims at the label for real; the authors' code aims at that for fake.",
        ),
    ),
    Architecture(width=20, blocks=4, framed=True),
    1.5e-3,
    FOLDED,
    SKIPS,
)

load = partial(load_inpainter, "aot-gan", Architecture, Generator)
