"""HAN: the hourglass attention network (Deng et al., ECCV 2022).

Parameter names are those of dengyecode/hourglassattention (MIT).
"""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.baselines.framing import FOLDED, SKIPS, WHOLE_STYLE, Framing, paper, presets
from inkmend.methods.networks.batching import AcceptedSizes
from inkmend.methods.networks.card import Card, UserCheckpoint
from inkmend.methods.networks.inpainter import Inpainter, load_inpainter
from inkmend.methods.networks.layers import doubled, initialise, reflected
from inkmend.methods.networks.state_dicts import State, depth
from inkmend.methods.training.phases import VGG, InpaintingPlan

_SHRINK = 4  # of the encoder
_HEADS = 4  # times the patch's side
_INPUT_NOISE = 1 / 256
_SCORES_AT_ONCE = 2**24  # a head; bounds the memory that attention takes on a large image


class Architecture(Framing):
    width: PositiveInt = 64  # of the first layer; attention has four times as many channels
    levels: PositiveInt = 4  # attention layers in each half of the hourglass, on patches of 1, 2, 4, ...
    side: PositiveInt = 256  # of the square image whose distances between patches a checkpoint stores

    @classmethod
    def of(cls, state: State) -> "Architecture":
        return cls(
            width=state["down.encoder1.conv1.weight"].shape[0],
            levels=depth(state, "transE{}.attn.lap_a", first=1),
            side=_SHRINK * math.isqrt(state["transE1.attn.lap"].shape[0]),
        )

    @property
    def accepted_sizes(self) -> AcceptedSizes:
        shrink = _SHRINK * self.fold
        return AcceptedSizes(shrink * 2 ** (self.levels - 1), least=2 * shrink)


def nearness(rows: int, columns: int, queries: slice, device: torch.device | None = None) -> Tensor:
    """Minus the Manhattan distance from the patches `queries` to all patches, in row-major order."""
    index = torch.arange(rows * columns, device=device)
    down, across = (index // columns).float(), (index % columns).float()
    return -(down[queries, None] - down).abs() - (across[queries, None] - across).abs()


class ResidualBlock(nn.Module):
    def __init__(
        self, plan: Architecture, inputs: int, outputs: int, stride: int = 1, first: bool = False
    ) -> None:
        super().__init__()
        self.first = first
        side = plan.outer_side(5) if first else 3
        self.norm1, self.norm2 = plan.norm(inputs), plan.norm(outputs)
        self.conv1 = nn.Conv2d(inputs, outputs, side, stride, side // 2)
        self.conv2 = nn.Conv2d(outputs, outputs, side, 1, side // 2)
        self.projection = (
            nn.Conv2d(inputs, outputs, 1, stride) if first or inputs != outputs else nn.Identity()
        )

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.conv1(features if self.first else F.silu(self.norm1(features)))
        return self.projection(features) + self.conv2(F.silu(self.norm2(hidden)))


class LaplaceAttention(nn.Module):
    """Self-attention among patches, with a learned preference for near ones."""

    lap: Tensor

    def __init__(self, width: int, patch: int, side: int) -> None:
        super().__init__()
        self.patch, self.stored_grid = patch, (side // patch, side // patch)  # empty in a frame
        self.lap_a = nn.Parameter(torch.ones(1))
        self.register_buffer("lap", nearness(*self.stored_grid, slice(None)))
        self.query_embedding, self.key_embedding, self.value_embedding = (
            nn.Conv2d(width, width, 1) for _ in range(3)
        )
        self.output_linear = nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.LeakyReLU(0.2))

    def _heads(self, maps: Tensor) -> Tensor:
        patches = F.pixel_unshuffle(maps, self.patch).flatten(2)
        return patches.unflatten(1, (_HEADS * self.patch, -1)).mT.contiguous()

    def forward(self, features: Tensor) -> Tensor:
        rows, columns = features.shape[2] // self.patch, features.shape[3] // self.patch
        embeddings = (self.query_embedding, self.key_embedding, self.value_embedding)
        query, key, value = (self._heads(embed(features)) for embed in embeddings)
        strength = F.softplus(self.lap_a) / math.sqrt(query.shape[3])

        # The original has only the stored distances, and so takes only one size.
        stored = (rows, columns) == self.stored_grid
        parts, step = [], max(_SCORES_AT_ONCE // (rows * columns), 1)
        for start in range(0, rows * columns, step):
            some = slice(start, start + step)
            near = self.lap[some] if stored else nearness(rows, columns, some, features.device)
            parts.append(F.scaled_dot_product_attention(query[:, :, some], key, value, strength * near))
        patches = torch.cat(parts, 2).mT.flatten(1, 2).unflatten(2, (rows, columns))
        return self.output_linear(F.pixel_shuffle(patches, self.patch))


class AttentionLayer(nn.Module):
    def __init__(self, plan: Architecture, width: int, attention: LaplaceAttention, name: str) -> None:
        super().__init__()
        self.name = name
        self.add_module(name, attention)
        layers = nn.Sequential()
        for dilation in (2, 1):
            conv = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
            layers.extend(nn.Sequential(conv, plan.norm(width), nn.LeakyReLU(0.2)))
        self.feed_forward = nn.ModuleDict({"conv": layers})

    def forward(self, features: Tensor) -> Tensor:
        features = features + self.get_submodule(self.name)(features)
        return features + self.feed_forward["conv"](features)


class Generator(nn.Module):
    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan, width, block = plan, plan.width, partial(ResidualBlock, plan)
        self.down = nn.ModuleDict(
            {
                "encoder1": block(plan.inputs, width, first=True),
                "encoder2": block(width, 2 * width, stride=2),
                "encoder22": block(2 * width, 2 * width),
                "encoder3": block(2 * width, 4 * width, stride=2),
                "encoder32": block(4 * width, 4 * width),
            }
        )
        # Despite its name in checkpoints, the second half's attention also reads only its own input.
        halves = (("E", "attn", range(plan.levels)), ("D", "cross_attn", range(plan.levels)[::-1]))
        self.hourglass: list[str] = []
        for half, name, levels in halves:
            for level in levels:
                attention = LaplaceAttention(4 * width, 2**level, 0 if plan.framed else plan.side // _SHRINK)
                self.hourglass.append(f"trans{half}{level + 1}")
                self.add_module(self.hourglass[-1], AttentionLayer(plan, 4 * width, attention, name))
        self.up = nn.ModuleDict(
            {
                "decoder1": block(4 * width, 2 * width),
                "decoder12": block(2 * width, 2 * width),
                "decoder2": block(2 * width, width),
                "decoder22": block(width, width),
                "decoder3": nn.Sequential(*reflected(width, plan.outputs, plan.outer_side(7))),
            }
        )
        branches = ("conv2", "output_linear.0", "feed_forward.conv.3", "decoder3.1")
        initialise(self, plan.framed, silent=tuple(f"{branch}.weight" for branch in branches))

    def forward(self, images: Tensor, hole: Tensor, noise: Tensor | float = 0.0) -> Tensor:
        """`noise` is standard normal."""
        if self.plan.framed:
            return self.plan.drawn(self._draw, images, hole)
        inputs = torch.cat([(2 * images - 1) * (1 - hole) + _INPUT_NOISE * noise, 1 - hole], 1)
        return (self._draw(inputs).tanh() + 1) / 2

    def _draw(self, features: Tensor) -> Tensor:
        full = self.down["encoder1"](features)
        half = self.down["encoder22"](self.down["encoder2"](full))
        features = self.down["encoder32"](self.down["encoder3"](half))
        for name in self.hourglass:
            features = self.get_submodule(name)(features)
        for stage, skip in (("decoder1", half), ("decoder2", full)):
            features = self.up[stage](doubled(features, align_corners=True))
            features = self.up[f"{stage}2"](self.plan.bridged(features, skip))
        return self.up["decoder3"](features)


class NoisyInpainter(Inpainter):
    """The original adds noise to its input in evaluation too. Here it follows from each problem's seed."""

    def fill(self, images: Tensor, hole: Tensor, seeds: Sequence[int]) -> Tensor:
        noise = [torch.randn(images.shape[1:], generator=torch.Generator().manual_seed(s)) for s in seeds]
        return self.network(images, hole, torch.stack(noise).to(images.device))


PRESETS = presets(
    InpaintingPlan[Architecture](
        architecture=Architecture(),
        **paper(6, (0.5, 0.9), known=1, hole=1, perceptual=1, style=250, adversarial=0.1),
        discriminator_rate=1e-4,
        steps=500_000,
        departures=(
            VGG,
            WHOLE_STYLE,
            "Adam at one rate, without weight decay or input noise. The number of steps is our choice.",
        ),
    ),
    Architecture(width=16, levels=3, framed=True),
    1.5e-3,
    FOLDED,
    SKIPS,
    "Three levels of attention in each half of the hourglass. No instance norm, and no input noise.",
)


def load(weights: Path, device: str) -> tuple[Inpainter, Card | UserCheckpoint]:
    method, card = load_inpainter("han", Architecture, Generator, weights, device)
    return NoisyInpainter(method.network, method.accepted_sizes, device), card
