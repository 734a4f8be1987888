"""SSGR's configurations. An ablation is a change to one of these, never a second copy of the network."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from inkmend.core.records import Record
from inkmend.methods.ssgr.diffusion import TRAINING_STEPS, Prediction, Schedule
from inkmend.methods.training.plan import Batches, Optimisation, Plan, changed, muon


class Architecture(Record):
    widths: tuple[int, ...]  # of each level
    blocks: int  # encoder blocks a level; the decoder has one more
    attention_levels: tuple[int, ...]  # besides the middle, which always has attention
    steering_width: int  # hidden channels of SSAN's convolutions
    steering_side: int  # their kernel size
    sketch_width: int  # channels of the sketch's features; 0 leaves out the fusion and the second modulation
    attributes: int = 8  # clusters; training replaces it by the number that Algorithm 1 finds
    fold: int  # fold x fold pixels become channels before the first convolution
    lean: bool  # resample without a residual block, and use one SSAN in a decoder block, not two
    framed: bool  # diffuse only the hole, in `methods.networks.frame`, with the known pixels as an input
    schedule: Schedule
    prediction: Prediction
    sketch: bool = True  # False makes S null in training and sampling, as in the paper's Table 2
    attribute: bool = True  # and likewise A

    @property
    def multiple(self) -> int:
        return self.fold * 2 ** (len(self.widths) - 1)


class Sampling(Record):
    """A run can change any of these: `ssgr+sampler=ddpm+steps=50`."""

    sampler: Literal["ddim", "ddpm"]
    steps: int = Field(ge=1, le=TRAINING_STEPS)
    guidance: Literal["separate", "joint"]  # "separate" is Eq. 11
    scale: float = Field(ge=0, allow_inf_nan=False)  # s of joint guidance; s_m of Eq. 11
    sketch_scale: float = Field(ge=0, allow_inf_nan=False)  # s_e of Eq. 11
    temperature: float = Field(ge=0, allow_inf_nan=False)  # deviation of the noise; 1 is the model's own
    # Where a class is given and no sketch:
    map_scale: float = Field(default=1, ge=0, allow_inf_nan=False)  # of joint guidance, on lightness alone
    map_temperature: float | None = Field(default=None, ge=0, allow_inf_nan=False)  # None is `temperature`
    map_steps: int | None = Field(default=None, ge=1, le=TRAINING_STEPS)  # None is `steps`

    @classmethod
    def of(cls, saved: Mapping[str, Any], options: Mapping[str, Any], method: str) -> "Sampling":
        """A user's `steps` and `temperature` hold everywhere, unless they give the `map_` ones too."""
        replaced = {f"map_{name}": None for name in ("steps", "temperature") if name in options}
        return cls.checked({**saved, **replaced, **options}, f"options of {method}")


class Stages(Record):
    """What the network is shown as training goes on. Times are shares of the budget."""

    dropout_from: float  # the second stage of Section 2.5
    dropout: float = 0.3  # chance that M is null, and independently that S is
    second_rate: float  # multiplies the learning rate in the second stage
    blind_from: float  # when crops as the inpaint track has them join: no map and no sketch in the hole
    blind: float  # their share
    synthesis: float = 0.0  # share of crops with no known pixel, for a framed network
    noise_bias: float = 1.0  # steps are drawn as u^(1 / bias): above 1 favours the noisy ones
    perceptual: float = 0.0  # weight of a VGG loss on the implied clean image; not in the paper
    style: float = 0.0  # likewise
    adversarial: float = 0.0  # likewise of `ClassDiscriminator`'s, where there is no sketch
    repainted: float = Field(default=0, ge=0, le=1)  # share of crops that `denoising.repainted` makes
    closing_from: float = 1.0  # when those three losses join
    closing_crops: int | None = None  # how many crops of a batch they see; None is all


class Preset(Plan):
    architecture: Architecture
    sampling: Sampling
    batches: Batches
    stages: Stages


XDOG = "Sketches come from XDoG, not from the depth-sensitive generator of Algorithm 2."
REPAINTED = "Some crops have a wide hole with a map and no sketch, half of them filled from another painting."
CLOSING = (
    "After the first 15%, the image that an output implies also has perceptual and style losses on VGG-16, "
    "the trunk of LPIPS, which favours this model on LPIPS. Where no sketch is given, it has an adversarial "
    "loss from a discriminator that names classes from VGG's features."
)
_RECONSTRUCTED = (
    "A reconstruction: the authors released no code, and the U-Net and its widths follow SDM.",
    XDOG,
    "Paintings without label maps are labelled by inkmend's segmenter, not by CLPPP.",
)
_BLIND = "Some crops have no map and no sketch inside the hole, as in the inpaint track."

_NARROW = (
    "Narrow and shallow, on 2x2 pixels folded into channels, with one SSAN a decoder block and a "
    "norm on each pixel in place of group norm.",
    "The encoder also sees the known pixels and the sketch. Only the hole is diffused, as its "
    "difference from a smooth fill over the local contrast.",
    "It predicts velocity on a cosine schedule, and trains with Muon on small crops, mostly at the "
    "noisy steps.",
)

PRESETS = {
    "paper": Preset(
        architecture=Architecture(
            widths=(128, 128, 256, 256, 512, 512),
            blocks=2,
            attention_levels=(3, 4, 5),
            steering_width=128,
            steering_side=3,
            sketch_width=64,
            fold=1,
            lean=False,
            framed=False,
            schedule="linear",
            prediction="noise",
        ),
        sampling=Sampling(
            sampler="ddim", steps=50, guidance="separate", scale=1.5, sketch_scale=1.5, temperature=1
        ),
        stages=Stages(dropout_from=0.8, second_rate=0.2, blind_from=0.8, blind=0.3),
        steps=150_000,  # the paper gives only its 48 hours
        batches=Batches(count=8, side=256),
        optimisation=Optimisation(optimiser="adam", rate=1e-4, betas=(0.9, 0.999)),
        average=0.9999,
        departures=(*_RECONSTRUCTED, _BLIND),
    ),
    "compact": Preset(
        architecture=Architecture(
            widths=(32, 48, 64, 64),
            blocks=1,
            attention_levels=(),
            steering_width=16,
            steering_side=1,
            sketch_width=8,
            fold=2,
            lean=True,
            framed=True,
            schedule="cosine",
            prediction="velocity",
        ),
        sampling=Sampling(
            sampler="ddim",
            steps=4,
            guidance="joint",
            scale=1,
            sketch_scale=1,
            temperature=0.8,
            map_scale=2.5,
            map_temperature=1,
            map_steps=6,
        ),
        stages=Stages(
            dropout_from=0.7,
            second_rate=1,
            blind_from=0,
            blind=0.5,
            synthesis=0.06,
            noise_bias=3,
            perceptual=0.3,
            style=60,
            adversarial=0.1,
            repainted=0.25,
            closing_from=0.15,
            closing_crops=2,
        ),
        steps=4_000,
        batches=Batches(count=8, side=96, recolour=True),
        optimisation=muon(3e-3),
        average=0.995,
        departures=(
            *_RECONSTRUCTED,
            _BLIND,
            *_NARROW,
            REPAINTED,
            CLOSING,
            "By default it samples with few DDIM steps, reduced noise and joint guidance at scale 1.",
        ),
    ),
}

PRESETS["gpu"] = changed(
    PRESETS["compact"],
    {"batches.count": 32, "batches.side": 160, "stages.closing_crops": None, "stages.synthesis": 0.2},
)

# The paper's ablations are about synthesis and Eq. 11. `compact` hardly trains for the one, and its sampling
# never uses the null conditions that dropout teaches.
PRESETS["ablation"] = PRESETS["compact"].model_copy(
    update={
        "stages": Stages(dropout_from=0.5, second_rate=1, blind_from=1, blind=0, synthesis=1, noise_bias=3),
        "sampling": PRESETS["paper"].sampling.model_copy(update={"steps": 4, "temperature": 0.8}),
        "batches": Batches(count=4, side=96, recolour=True),
        "steps": 1_000,
        "departures": (
            *_RECONSTRUCTED,
            *_NARROW,
            "It is trained for synthesis alone, so no pixel is known, and the crops' colours are varied. "
            "Conditions are dropped in the second half.",
            "By default it samples with few DDIM steps and reduced noise, guided by Eq. 11 at scale 1.5.",
        ),
    }
)
