"""The configurations of SPADE, CLADE and OASIS."""

from typing import Any

from inkmend.baselines import clade, oasis, spade
from inkmend.baselines.training.synthesis_discriminators import PatchSettings, Segments
from inkmend.core.records import Record
from inkmend.methods.training.plan import Batches, Optimisation, Plan, changed, muon


class Losses(Record):
    """The weights of the generator's losses."""

    adversarial: float = 1.0
    matching: float = 0.0  # L1 between the discriminator's activations
    perceptual: float = 0.0  # L1 between VGG features, each stage counting as `stages` says
    l1: float = 0.0  # on pixels; in none of the papers
    stages: tuple[float, ...] = ()
    margin: int = 0  # pixels at each edge of a crop that VGG does not see


class Preset(Plan):
    architecture: spade.Architecture | clade.Architecture | oasis.Architecture
    rival: PatchSettings | Segments
    rival_optimisation: Optimisation
    losses: Losses
    batches: Batches
    eased: bool = False  # see `WholeCrops`
    gain: float | None = None  # of Xavier's initial weights; None leaves PyTorch's
    steady_from: float = 1.0  # share of the budget after which batch norm keeps its statistics


LABELLED = "Paintings without label maps are labelled by inkmend's segmenter, which also measures mIoU."
EASED = "Paintings are levelled to one mean colour and contrast, and rare classes are cropped more often."
_ALWAYS = (LABELLED, "The discriminator steps first, on the images that the generator then learns from.")
_VGG = "The perceptual loss uses VGG-16 on standardised images, in place of VGG-19."
_SMALL = (
    "Narrow, with four blocks and three bilinear doublings; the last convolution paints 2x2 pixels.",
    "Seeded white noise is added before each block, so that a flat region of the map can have texture.",
    "It trains with Muon on small crops, against a narrow discriminator, and batch norm keeps its statistics "
    "after the first 30%.",
    EASED,
    "An added L1 loss on pixels gives each class its tone, which a short adversarial training does not.",
)
_TRUNK: dict[str, Any] = {
    "width": 24,
    "widest": 4,
    "doublings": 3,
    "fold": 2,
    "grain": 4,
    "upsampling": "bilinear",
}


def _adam(rate: float, second: float, decay_from: float) -> Optimisation:
    return Optimisation(optimiser="adam", rate=rate, betas=(0, second), decay_from=decay_from)


_PAPER = Preset(
    architecture=spade.Architecture(),
    rival=PatchSettings(),
    losses=Losses(matching=10, perceptual=10, stages=(1 / 32, 1 / 16, 1 / 8, 1 / 4, 1)),
    steps=126_000,  # 200 epochs of ADE20K
    batches=Batches(count=32, side=256),
    optimisation=_adam(1e-4, 0.9, decay_from=0.5),
    rival_optimisation=_adam(4e-4, 0.9, decay_from=0.5),
    gain=0.02,
    average=0,
    departures=(*_ALWAYS, _VGG),
)
_COMPACT = Preset(
    architecture=spade.Architecture(**_TRUNK, hidden=16),
    rival=PatchSettings(width=16),
    losses=Losses(matching=10, perceptual=10, l1=50, stages=(1 / 32, 1 / 16, 1 / 8), margin=8),
    steps=2_000,
    batches=Batches(count=3, side=80),
    eased=True,
    optimisation=muon(3e-3, momentum=0.8),
    rival_optimisation=_adam(1e-3, 0.99, decay_from=0.4),
    steady_from=0.3,
    average=0.99,
    departures=(
        *_ALWAYS,
        _VGG,
        *_SMALL,
        "VGG sees the middle of a crop, through three stages, and the weights are a moving average.",
    ),
)


def _presets(paper: Preset, compact: Preset) -> dict[str, Preset]:
    larger = {"batches.count": 16, "batches.side": 128, "steps": 4_500}
    wider = {"rival.width": 32} if isinstance(compact.rival, PatchSettings) else {}
    return {"paper": paper, "compact": compact, "gpu": changed(compact, larger | wider)}


SPADE = _presets(_PAPER, _COMPACT)
CLADE = _presets(
    _PAPER.model_copy(update={"architecture": clade.Architecture()}),
    _COMPACT.model_copy(update={"architecture": clade.Architecture(**_TRUNK)}),
)
OASIS = _presets(
    _PAPER.model_copy(
        update={
            "architecture": oasis.Architecture(),
            "rival": Segments(),
            "losses": Losses(),
            "optimisation": _adam(1e-4, 0.999, decay_from=1),
            "rival_optimisation": _adam(4e-4, 0.999, decay_from=1),
            "average": 0.9999,
            "departures": _ALWAYS,
        }
    ),
    _COMPACT.model_copy(
        update={
            "architecture": oasis.Architecture(**_TRUNK, hidden=16, noise=4),
            "rival": Segments(widths=(24, 32, 48), fold=2),
            "losses": Losses(l1=_COMPACT.losses.l1),
            "departures": (
                *_ALWAYS,
                *_SMALL,
                "An image's noise has 4 values, not 64. The discriminator has three levels, not six, and "
                "gives one verdict on 2x2 pixels.",
            ),
        }
    ),
)
