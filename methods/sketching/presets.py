"""The sketcher's configurations."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from inkmend.core.records import Record
from inkmend.methods.sketching.generator import Architecture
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
