"""TCSMAF's generator, reconstructed from the paper's text; its authors released no code or weights.

Two U-Nets run in cascade. At each of three scales the kernel branch reads the image branch's features and
predicts the kernels that filter them. Where the paper is silent (widths, decoders, residual blocks, the last
filter) the `paper` preset follows MISF, which it builds on.
"""

from itertools import pairwise
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.records import Record
from inkmend.methods.networks.batching import AcceptedSizes
from inkmend.methods.networks.card import Card
from inkmend.methods.networks.checkpoint import from_card, load_checkpoint
from inkmend.methods.networks.frame import CONTEXT_CHANNELS, Frame
from inkmend.methods.networks.inpainter import Inpainter
from inkmend.methods.networks.layers import conv_stack, initialise
from inkmend.methods.tcsmaf.blocks import TAPS, MultiScaleAttention, SpatialKernel, predictive_filter
from inkmend.methods.training.phases import SCHEDULE, InpaintingPlan, Phase, small_presets
from inkmend.methods.training.plan import Batches, Optimisation

_CHANNELS_PER_KERNEL = 4


class Architecture(Record):
    image_widths: tuple[int, int, int, int]  # the stem and the three filtered stages
    kernel_widths: tuple[int, int, int, int]
    kernel_depth: int  # convolutions in a stage of the kernel branch
    middle_blocks: int
    decoder_blocks: int  # residual blocks after each decoder stage
    outer_side: int  # kernel size of the first and last convolutions
    padding: Literal["reflect", "zeros"]
    fold: int  # fold x fold pixels become channels before the first convolution
    framed: bool  # work in `inkmend.methods.networks.frame`, in place of instance norm and tanh
    coordinates: bool = True  # False is the paper's "without SKM"
    attention_sides: tuple[int, ...] = (3, 5, 7, 9)  # empty is its "without MSCA"

    @property
    def accepted_sizes(self) -> AcceptedSizes:
        return AcceptedSizes(8 * self.fold, 32, "edge")


def _norm(plan: Architecture, width: int) -> nn.Module:
    return nn.Identity() if plan.framed else nn.InstanceNorm2d(width)


def _activated(plan: Architecture, conv: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(conv, _norm(plan, conv.out_channels), nn.ReLU())


def _conv(plan: Architecture, inputs: int, outputs: int, side: int, dilation: int = 1) -> nn.Conv2d:
    padding = dilation * (side // 2)
    return nn.Conv2d(inputs, outputs, side, 1, padding, dilation, padding_mode=plan.padding)


class Residual(nn.Module):
    def __init__(self, plan: Architecture, width: int, dilation: int) -> None:
        super().__init__()
        self.first = _activated(plan, _conv(plan, width, width, 3, dilation))
        self.last = _conv(plan, width, width, 3)
        self.norm = _norm(plan, width)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.norm(self.last(self.first(features)))


class Generator(nn.Module):
    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan = plan
        image, kernel, area = plan.image_widths, plan.kernel_widths, plan.fold**2
        inputs = (CONTEXT_CHANNELS if plan.framed else 4) * area

        # Image branch
        self.stem = _activated(plan, _conv(plan, inputs, image[0], plan.outer_side))
        self.encoders = nn.ModuleList(
            _activated(plan, nn.Conv2d(a, b, 3, padding=1)) for a, b in pairwise(image)
        )
        self.attention = (
            MultiScaleAttention(image[3], plan.attention_sides)
            if plan.attention_sides
            else nn.Conv2d(image[3], image[3], 3, padding=1)
        )
        self.middle = nn.Sequential(*(Residual(plan, image[3], 2) for _ in range(plan.middle_blocks)))
        self.decoders = nn.ModuleList(
            _activated(plan, nn.ConvTranspose2d(a, b, 4, 2, 1))
            for a, b in [(image[3], image[2]), (2 * image[2], image[1]), (2 * image[1], image[0])]
        )
        self.refiners = nn.ModuleList(
            nn.Sequential(*(Residual(plan, width, 1) for _ in range(plan.decoder_blocks)))
            for width in image[2::-1]
        )
        self.head = _conv(plan, image[0], 3 * area, plan.outer_side)

        # Kernel branch
        self.kernel_stem = conv_stack(inputs, kernel[0], plan.kernel_depth)
        self.kernel_encoders = nn.ModuleList(
            conv_stack(kernel[i - 1] + image[i], kernel[i], plan.kernel_depth) for i in (1, 2, 3)
        )
        self.kernels = nn.ModuleList(
            SpatialKernel(kernel[i], image[i] // _CHANNELS_PER_KERNEL, plan.coordinates) for i in (1, 2, 3)
        )
        self.kernel_decoders = nn.ModuleList(
            conv_stack(kernel[i] + kernel[i + 1], kernel[i], plan.kernel_depth) for i in (2, 1, 0)
        )
        self.kernel_head = nn.Conv2d(kernel[0], 3 * TAPS * area, 1)
        initialise(self, plan.framed, silent=("last.weight", "head.weight"))
        state = self.state_dict()
        for stage in range(3):
            state[f"kernels.{stage}.conv.bias"].fill_(1 / TAPS)  # a box filter, so that every tap is alive
            state[f"kernels.{stage}.conv.weight"].mul_(0.05 if plan.framed else 1)
        if plan.framed:  # the last filter passes its centre tap
            state["kernel_head.bias"].view(TAPS, -1)[TAPS // 2] = 1

    def forward(self, images: Tensor, hole: Tensor) -> Tensor:
        """RGB on 0..1 to RGB on about 0..1, not yet composited. It takes `plan.accepted_sizes`."""
        if self.plan.framed:
            frame = Frame.around(images, hole)
            drawn, kernels = self._cascade(frame.context)
            return frame.decode(predictive_filter(frame.detail + drawn, kernels) - frame.detail)
        known = 1 - hole
        drawn, kernels = self._cascade(torch.cat([(2 * images - 1) * known, known], 1))  # Eq. 3
        return (predictive_filter(drawn, kernels).tanh() + 1) / 2

    def _cascade(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The image branch's picture, and the kernels of its last filter."""
        inputs = F.pixel_unshuffle(inputs, self.plan.fold).contiguous(memory_format=torch.channels_last)
        filtered, guides = [self.stem(inputs)], [self.kernel_stem(inputs)]
        for encoder, kernel_encoder, skm in zip(
            self.encoders, self.kernel_encoders, self.kernels, strict=True
        ):
            encoded = F.avg_pool2d(encoder(filtered[-1]), 2)  # Eq. 4
            guides.append(kernel_encoder(torch.cat([F.avg_pool2d(guides[-1], 2), encoded], 1)))  # Eq. 5
            filtered.append(predictive_filter(encoded, skm(guides[-1])))  # Eq. 6-8

        features = self.middle(self.attention(filtered.pop()))
        for decoder, refiner in zip(self.decoders, self.refiners, strict=True):
            features, skip = decoder(features), filtered.pop()
            if self.plan.decoder_blocks:
                features = refiner(features + skip)
            if filtered:
                features = torch.cat([features, skip], 1)

        guide = guides.pop()
        for kernel_decoder in self.kernel_decoders:
            guide = F.interpolate(guide, scale_factor=2, mode="bilinear")
            guide = kernel_decoder(torch.cat([guides.pop(), guide], 1))
        fold = self.plan.fold
        return F.pixel_shuffle(self.head(features), fold), F.pixel_shuffle(self.kernel_head(guide), fold)


# An ablation is a change to one of the presets, never a second copy of the network.
Preset = InpaintingPlan[Architecture]  # its phases hold the weights of Eq. 16


_RECONSTRUCTED = (
    "A reconstruction: the authors released no code, and widths, decoders and losses follow MISF.",
    "The perceptual and style losses use VGG-16, the trunk of LPIPS, which favours this model on LPIPS.",
)

_NARROW = (
    "Narrow and shallow, on 2x2 pixels folded into channels, with residual blocks in the decoder.",
    "It predicts the difference from a smooth fill over the local contrast, without instance norm.",
)

PRESETS = {
    "paper": Preset(
        architecture=Architecture(
            image_widths=(64, 128, 256, 256),
            kernel_widths=(64, 128, 256, 512),
            kernel_depth=3,
            middle_blocks=8,
            decoder_blocks=0,
            outer_side=7,
            padding="reflect",
            fold=1,
            framed=False,
        ),
        phases=(
            Phase(
                start=0, batches=Batches(count=12, side=256), l1=1, perceptual=1, style=250, adversarial=0.1
            ),
        ),
        steps=500_000,
        optimisation=Optimisation(optimiser="adam", rate=1e-4, betas=(0.1, 0.9)),
        average=0,
        departures=_RECONSTRUCTED,
    ),
    **small_presets(
        Preset,
        ("perceptual", "style", "adversarial"),
        rate=3e-3,
        architecture=Architecture(
            image_widths=(32, 48, 64, 96),
            kernel_widths=(16, 24, 32, 48),
            kernel_depth=1,
            middle_blocks=2,
            decoder_blocks=1,
            outer_side=3,
            padding="zeros",
            fold=2,
            framed=True,
        ),
        average=0.995,
        departures=(*_RECONSTRUCTED, *_NARROW, SCHEDULE),
    ),
}

# In `compact`, the losses do not have the paper's weights, of which its ablations speak.
PRESETS["ablation"] = PRESETS["compact"].model_copy(
    update={
        "phases": (
            PRESETS["paper"]
            .phases[0]
            .model_copy(update={"batches": Batches(count=4, side=96, recolour=True), "judged_crops": 1}),
        ),
        "steps": 1_000,
        "departures": (
            *_RECONSTRUCTED,
            *_NARROW,
            "Trained with Muon on small crops. The four losses have the paper's weights throughout, but a "
            "narrow discriminator and four stages of VGG see only one crop of each batch.",
        ),
    }
)


def load(weights: Path, device: str) -> tuple[Inpainter, Card]:
    network, card = load_checkpoint(weights, "tcsmaf", from_card(Architecture, Generator), device)
    return Inpainter(network, network.plan.accepted_sizes, device), card
