"""The depth-sensitive sketch extractor, lines 1 to 4 of Algorithm 2, and its configurations."""

from pathlib import Path
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from inkmend.core.records import Record
from inkmend.methods.guidance.sketch import Extractor, darkening, to_grey
from inkmend.methods.networks.checkpoint import load_checkpoint
from inkmend.methods.sketching.depth import DepthHead, depth_reader
from inkmend.methods.sketching.generator import Architecture, Generator
from inkmend.methods.training.plan import Batches, Optimisation, Plan, muon

Semantic = Literal["clip", "dinov2"]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class LossWeights(Record):
    """Of the four losses. The defaults are those of Section 3.5."""

    semantic: Weight = 1
    geometry: Weight = 0.5
    adversarial: Weight = 1
    cycle: Weight = 1


class Preset(Plan):
    architecture: Architecture  # of the generator and of its inverse
    head_start: bool  # the generator also sees XDoG's difference of Gaussians, and adds to a threshold on it
    discriminator_width: int = Field(ge=1)
    batches: Batches
    weights: LossWeights = LossWeights()
    centred: bool  # the cycle loss leaves out each crop's mean, which its lines cannot show
    semantic: Semantic = "clip"
    semantic_crops: int | None = Field(default=None, ge=1)  # of a batch, which that loss sees; None is all
    depth: Literal["depth-anything", "head"] = "depth-anything"
    head: Path | None = None  # from `bench train depth`; None is the shipped one
    head_width: int | None = None  # training fills it in, since the checkpoint carries the head


_READING = (
    "A reconstruction: the generator is that of Informative Drawings, as the paper names none.",
    "The discriminator, a spectrally normalised patch network, maximises the adversarial term. The generator "
    "(in the non-saturating form) and its inverse minimise the total.",
)

PRESETS = {
    "paper": Preset(
        architecture=Architecture(),
        head_start=False,
        discriminator_width=64,
        batches=Batches(count=4, side=256),
        centred=False,
        steps=55_000,  # the paper is silent: Informative Drawings' 100 epochs, over CLP-2K
        optimisation=Optimisation(optimiser="adam", rate=2e-4, betas=(0.5, 0.999), decay_from=0.5),
        average=0,
        departures=_READING,
    ),
    "compact": Preset(
        architecture=Architecture(width=16, blocks=2, lean=True),
        head_start=True,
        discriminator_width=16,
        batches=Batches(count=4, side=84),
        centred=True,
        semantic_crops=1,
        steps=600,
        optimisation=muon(1e-3, momentum=0.7, decay_from=0.5, weight_decay=0),
        average=0.99,
        departures=(
            *_READING,
            "Narrow, without instance norm, and with a skip from the first layer to the last.",
            "It does not start from nothing: it also sees XDoG's difference of Gaussians, and learns what to "
            "add to a soft threshold on that.",
            "Trained with Muon on small crops; the semantic loss sees one crop of each batch. The cycle loss "
            "leaves out each crop's mean.",
        ),
    ),
}


# The head start is about XDoG's curve: nearly white on bare paper, and half dark at a darkening of 0.07.
_PAPER_LOGIT = 3.0
_HALF_DARK = 0.07


def grey_and_depth(rgbd: Tensor) -> Tensor:
    """X of line 3, from RGB with the normalised depth as a fourth channel."""
    return torch.cat([to_grey(rgbd[:, :3]), rgbd[:, 3:]], 1)


class Sketcher(nn.Module):
    """It carries the depth head that it learnt with, if any, so that one file decides every sketch."""

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.head_start = preset.head_start
        self.generator = Generator(3 if preset.head_start else 2, 1, preset.architecture)
        self.head = DepthHead(preset.head_width) if preset.head_width else None
        if preset.head_start:
            for weight in self.generator.model4.parameters():
                nn.init.zeros_(weight)

    def forward(self, rgbd: Tensor) -> Tensor:
        planes = grey_and_depth(rgbd)
        if not self.head_start:
            return self.generator(planes).sigmoid()
        lines = darkening(planes[:, :1]) / _HALF_DARK
        inputs = torch.cat([planes, lines], 1).contiguous(memory_format=torch.channels_last)
        return (_PAPER_LOGIT * (1 - lines) + self.generator(inputs)).sigmoid()


def load(weights: Path, device: str) -> Extractor:
    network, _ = load_checkpoint(
        weights, "sketcher", lambda card: Sketcher(Preset.model_validate(card.settings)), torch.device(device)
    )
    return Extractor(network, depth_reader(network.head, torch.device(device)))
