"""The preset of a network that fills a hole in a single pass."""

from collections.abc import Iterable
from typing import Any, Generic, Literal, TypeVar

from inkmend.core.records import Record
from inkmend.methods.training.plan import Batches, Plan, muon

Architecture = TypeVar("Architecture")


class Phase(Record):
    """A stretch of the training: its crops, and the weight of each loss."""

    start: float  # share of the budget
    batches: Batches
    l1: float = 0.0  # over the whole crop, divided by the hole's share of it
    known: float = 0.0  # L1 outside the hole, averaged over the whole crop
    hole: float = 0.0  # L1 inside it, likewise
    squared: float = 0.0  # squared error over that of the smooth fill; in none of the papers
    total_variation: float = 0.0
    perceptual: float = 0.0
    style: float = 0.0
    adversarial: float = 0.0
    matching: float = 0.0  # L1 between the discriminator's hidden maps
    judged_crops: int | None = None  # how many crops of a batch VGG and the discriminator see; None is all


class InpaintingPlan(Plan, Generic[Architecture]):
    architecture: Architecture
    phases: tuple[Phase, ...]
    vgg_stages: int = 5
    composited: bool = False  # whether the losses see the output only in the hole, as they do in any frame
    discriminator: Literal["patch", "soft-mask"] = "patch"
    discriminator_width: int = 64
    discriminator_rate: float = 1e-5
    discriminator_betas: tuple[float, float] = (0.1, 0.9)


Preset = TypeVar("Preset", bound=InpaintingPlan)

# Chosen with TCSMAF on the validation split. The papers' own weights cost about a decibel at this size; pixel
# losses alone, or with the others late and faint, give a blurred fill.
LOSS_WEIGHTS = {
    "perceptual": 0.3,
    "style": 60,
    "adversarial": 0.03,
    "total_variation": 0.02,
    "matching": 0.5,
}

VGG = "Perceptual and style losses use VGG-16, the trunk of LPIPS, which favours this model on LPIPS."
SCHEDULE = (
    "Trained with Muon on crops, with a squared error beside L1. The method's other losses join after the "
    "first 15%, with weights that were chosen for TCSMAF on the validation split."
)


def small_presets(
    preset: type[Preset], losses: Iterable[str], rate: float, **fields: Any
) -> dict[str, Preset]:
    """`compact`, for a CPU, and `gpu`: one network and one recipe, with larger batches on a GPU."""

    def sized(batches: Batches, judged_crops: int | None, width: int, steps: int) -> Preset:
        weights: dict[str, Any] = {name: LOSS_WEIGHTS[name] for name in losses}
        return preset(
            phases=(
                Phase(start=0, batches=batches, l1=1, squared=0.1),
                Phase(start=0.15, batches=batches, l1=1, squared=0.3, judged_crops=judged_crops, **weights),
            ),
            vgg_stages=4,
            discriminator_width=width,
            discriminator_rate=2e-4,
            steps=steps,
            optimisation=muon(rate),
            **fields,
        )

    return {
        "compact": sized(Batches(count=6, side=96, recolour=True), 3, 16, 10_000),
        "gpu": sized(Batches(count=32, side=160, recolour=True), None, 48, 4_000),
    }
