"""The preset of a network that fills a hole in a single pass."""

from typing import Any, Literal

from inkmend.core.records import Record
from inkmend.methods.training.plan import Batches, Plan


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


class InpaintingPlan(Plan):
    architecture: Any
    phases: tuple[Phase, ...]
    vgg_stages: int = 5
    composited: bool = False  # whether the losses see the output only in the hole, as they do in any frame
    discriminator: Literal["patch", "soft-mask"] = "patch"
    discriminator_width: int = 64
    discriminator_rate: float = 1e-5
    discriminator_betas: tuple[float, float] = (0.1, 0.9)
