"""CoordFill: an encoder writes a perceptron for each tile, which paints its pixels (Liu et al., AAAI 2023).

Parameter names are those of NiFangBaAGe/CoordFill (BSD-3-Clause). Its checkpoints hold a batch norm for
nearly every layer, and its code applies none of them; only the compact preset applies its stem's.
"""

import math
from functools import partial
from itertools import count, pairwise
from typing import Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.baselines.framing import FOLDED, Framing, paper, presets
from inkmend.methods.networks.batching import AcceptedSizes
from inkmend.methods.networks.frame import Frame
from inkmend.methods.networks.inpainter import load_inpainter
from inkmend.methods.networks.layers import initialise
from inkmend.methods.networks.state_dicts import State, depth
from inkmend.methods.training.phases import VGG, InpaintingPlan

_SHRINK = 8  # of the encoder
_WRITER = "asap.lowres_stream.out_para.0"
_WRITER_GAIN = 0.25  # in a frame; five written layers multiply, so each must change slowly


class Architecture(Framing):
    width: PositiveInt = 64  # of the first layer; the local stream has twice as many, the global six times
    blocks: PositiveInt = 6
    hidden: PositiveInt = 64  # width of the perceptrons' four hidden layers
    grid: int = Field(default=32, ge=2)  # tiles a side, 8 pixels each to the encoder; no file reveals it

    @classmethod
    def of(cls, state: State) -> "Architecture":
        values = state[f"{_WRITER}.weight"].shape[0]
        return cls(
            width=state["refine.dowm.1.ffc.convl2l.weight"].shape[0],
            blocks=depth(state, "refine.block{}.add.ffc.convl2l.weight", first=1),
            hidden=next(hidden for hidden in count(1) if sum(cls(hidden=hidden).layout) >= values),
        )

    @property
    def layout(self) -> list[int]:
        """How a perceptron's values are split: the biases, then the weights, of each layer in turn."""
        widths = (4, *[self.hidden] * 4, 3)
        return [size for inputs, outputs in pairwise(widths) for size in (outputs, inputs * outputs)]

    @property
    def accepted_sizes(self) -> AcceptedSizes:
        return (
            AcceptedSizes(_SHRINK, least=2 * _SHRINK)
            if self.framed
            else AcceptedSizes(self.grid, least=2 * self.grid)
        )


def _conv(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False, padding_mode="reflect")


def _pointwise(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 1, bias=False)


class SpectralTransform(nn.Module):
    """The global path of a fast Fourier convolution: every position sees all the others."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(_pointwise(width, width // 2), nn.ReLU())
        self.fu = nn.ModuleDict({"conv_layer": _pointwise(width, width), "bn": nn.BatchNorm2d(width)})
        self.conv2 = _pointwise(width // 2, width)

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv1(features)
        spectrum = torch.fft.rfft2(features.float(), norm="ortho")
        parts = (
            self.fu["conv_layer"](torch.stack([spectrum.real, spectrum.imag], 2).flatten(1, 2)).relu().float()
        )
        spectrum = torch.complex(parts[:, 0::2], parts[:, 1::2])
        return self.conv2(features + torch.fft.irfft2(spectrum, features.shape[2:], norm="ortho"))


class Paths(nn.Module):
    """Convolutions named for the streams that they join: `l2g` leads from the local to the global."""

    def __init__(self, local: int, wide: int, **paths: nn.Module) -> None:
        super().__init__()
        self.ffc = nn.ModuleDict({f"conv{name}": path for name, path in paths.items()})
        self.bn_l = nn.BatchNorm2d(local)
        self.bn_g = nn.BatchNorm2d(wide) if wide else None

    def forward(self, path: str, features: Tensor) -> Tensor:
        return self.ffc[f"conv{path}"](features)


class AttentionalBlock(nn.Module):
    """Finds the features that the hole has spoilt, subtracts them, and adds new ones."""

    def __init__(self, local: int, wide: int) -> None:
        super().__init__()
        both = local + wide + 1
        self.mask = Paths(1, 0, l2l=_conv(local, 1), g2l=_conv(wide, 1))
        self.minus = Paths(local, wide, l2l=_conv(both, local), l2g=_conv(both, wide))
        self.add = Paths(
            local,
            wide,
            l2l=_conv(local, local),
            l2g=_conv(local, wide),
            g2l=_conv(wide, local),
            g2g=SpectralTransform(wide),
        )

    def forward(self, local: Tensor, wide: Tensor) -> tuple[Tensor, Tensor]:
        spoilt = (self.mask("l2l", local) + self.mask("g2l", wide)).sigmoid()
        both = torch.cat([local, wide, spoilt], 1)
        local, wide = local - self.minus("l2l", both).relu(), wide - self.minus("l2g", both).relu()
        return (
            local + (self.add("l2l", local) + self.add("g2l", wide)).relu(),
            wide + (self.add("l2g", local) + self.add("g2g", wide)).relu(),
        )


class Encoder(nn.Module):
    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        width, local, wide = plan.width, 2 * plan.width, 6 * plan.width
        self.blocks, self.normed = plan.blocks, plan.framed
        halving = (3, 1) if plan.framed else (4, 2)  # folding has done it
        self.dowm = nn.ModuleDict(  # so spelt in checkpoints
            {
                "1": Paths(width, 0, l2l=_conv(plan.inputs, width, plan.outer_side(7))),
                "2": Paths(2 * width, 0, l2l=_conv(width, 2 * width, *halving)),
                "3": Paths(4 * width, 0, l2l=_conv(2 * width, 4 * width, 4, 2)),
                "4": Paths(local, wide, l2l=_conv(4 * width, local, 4, 2), l2g=_conv(4 * width, wide, 4, 2)),
            }
        )
        for index in range(plan.blocks):
            self.add_module(f"block{index + 1}", AttentionalBlock(local, wide))

    def forward(self, features: Tensor) -> Tensor:
        *stem, fork = self.dowm.values()
        for layer in stem:
            features = self._activated(layer("l2l", features), layer.bn_l)
        streams = (
            self._activated(fork("l2l", features), fork.bn_l),
            self._activated(fork("l2g", features), fork.bn_g),
        )
        for index in range(self.blocks):
            streams = self.get_submodule(f"block{index + 1}")(*streams)
        return torch.cat(streams, 1)

    def _activated(self, features: Tensor, norm: Any) -> Tensor:
        """Without a norm or a bias, most of a narrow stem's ReLUs die early in training."""
        return (norm(features) if self.normed else features).relu()


def _coordinates(rows: int, columns: int, device: torch.device) -> Tensor:
    """The four inputs for each pixel of a tile. The axes are scaled differently, as in the original."""
    down = (7 / 8) ** 2 * torch.arange(rows, device=device) * rows / (rows - 1) ** 2
    across = 7 / 8 * torch.arange(columns, device=device) / (columns - 1)
    down, across = (2 * math.pi * torch.cartesian_prod(down, across)).unbind(1)
    return torch.stack([across.cos(), across.sin(), down.cos(), down.sin()], 1)


class Generator(nn.Module):
    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan = plan
        self.refine = Encoder(plan)
        writer = nn.Sequential(nn.Linear(8 * plan.width + 1, sum(plan.layout)))
        self.asap = nn.ModuleDict({"lowres_stream": nn.ModuleDict({"out_para": writer})})
        initialise(self, plan.framed, silent=(f"{_WRITER}.weight",))
        if plan.framed:
            self._start_as_fill()

    @torch.no_grad()
    def _start_as_fill(self) -> None:
        """Every tile starts with one perceptron: a varied basis, and a last layer of zeros."""
        values = self.get_parameter(f"{_WRITER}.bias").split(self.plan.layout)
        values[1].normal_(std=1)
        for weight in values[3:-2:2]:  # random layers would make the hidden units alike
            weight.copy_(torch.eye(self.plan.hidden, device=weight.device).flatten())
        for key, weight in self.refine.named_parameters():
            if key.startswith("block"):  # no norm holds the residual streams' size
                weight.mul_(0.3)

    def forward(self, images: Tensor, hole: Tensor) -> Tensor:
        if self.plan.framed:  # tiles keep their size, so that it can train on crops
            frame = Frame.around(images, hole)
            features = self.refine(self.plan.folded(frame.context))
            return frame.decode(self._paint(_WRITER_GAIN * features, _SHRINK, _SHRINK))

        # The original blanks after resizing, by when paint from inside the hole's rim has leaked out.
        grid, known = self.plan.grid, 1 - hole
        small = F.interpolate((2 * images - 1) * known, _SHRINK * grid, mode="bilinear")
        known = F.interpolate(known, _SHRINK * grid)
        features = self.refine(torch.cat([small * known, known], 1))
        return (self._paint(features, images.shape[2] // grid, images.shape[3] // grid).tanh() + 1) / 2

    def _paint(self, features: Tensor, rows: int, columns: int) -> Tensor:
        """Each position of `features` becomes a tile of `rows` x `columns` pixels."""
        count, _, down, across = features.shape
        # The original takes only squares, and appends one over a tile's side.
        features = F.pad(features.permute(0, 2, 3, 1).flatten(0, 2), (0, 1), value=(rows * columns) ** -0.5)
        values = self.get_submodule(_WRITER)(features).split(self.plan.layout, 1)
        pixels = _coordinates(rows, columns, features.device).expand(len(features), -1, -1)
        for layer, (bias, weight) in enumerate(zip(values[0::2], values[1::2], strict=True)):
            inputs = F.leaky_relu(pixels, 0.01) if layer else pixels
            pixels = torch.baddbmm(bias[:, None], inputs, weight.unflatten(1, (-1, bias.shape[1])))
        tiles = pixels.view(count, down, across, rows, columns, 3).permute(0, 5, 1, 3, 2, 4)
        return tiles.reshape(count, 3, down * rows, across * columns)


PRESETS = presets(
    InpaintingPlan[Architecture](
        architecture=Architecture(),
        **paper(16, (0.9, 0.999), perceptual=1, adversarial=1, matching=100),
        composited=True,
        discriminator_rate=1e-4,
        steps=200_000,
        departures=(
            VGG,
            "That perceptual loss stands in for the authors' LPIPS on AlexNet.",
            "Trained at one size. The authors give epochs, so the number of steps is our choice.",
        ),
    ),
    Architecture(width=16, blocks=3, hidden=16, framed=True),
    1.5e-3,
    FOLDED,
    "The batch norms of its stem are applied; the authors' code applies none.",
    "Tiles are always 8 pixels wide, so the encoder's cost grows with the image.",
    "The original has no pixel loss, and LPIPS on AlexNet as its perceptual loss.",
)

load = partial(load_inpainter, "coordfill", Architecture, Generator)
