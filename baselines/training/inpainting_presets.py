"""What the inpainting baselines' presets share: an authors' recipe, and a compact one for a CPU."""

from typing import Any

from inkmend.baselines.framing import Framing
from inkmend.methods.training.phases import LOSS_WEIGHTS, SCHEDULE, Phase, Preset, small_presets
from inkmend.methods.training.plan import Batches, Optimisation

VGG = "Perceptual and style losses use VGG-16, the trunk of LPIPS, which favours this model on LPIPS."


def paper(count: int, betas: tuple[float, float], rate: float = 1e-4, **losses: Any) -> dict[str, Any]:
    return {
        "phases": (Phase(start=0, batches=Batches(count=count, side=256), **losses),),
        "optimisation": Optimisation(optimiser="adam", rate=rate, betas=betas),
        "discriminator_betas": betas,
        "average": 0,
    }


def presets(authors: Preset, compact: Framing, rate: float, *departures: str) -> dict[str, Preset]:
    """The `compact` network has the authors' kinds of loss and discriminator."""
    losses = [name for name in LOSS_WEIGHTS if getattr(authors.phases[0], name)]
    framed = "It predicts the difference from a smooth fill over the local contrast."
    fields = {"architecture": compact, "discriminator": authors.discriminator, "average": 0.99}
    return {"paper": authors} | small_presets(
        type(authors), losses, rate, departures=(*departures, framed, SCHEDULE, VGG), **fields
    )


FOLDED = "Narrow and shallow, on 2x2 pixels folded into channels, with 3x3 outer convolutions."
SKIPS = "Two skip connections make up for the detail that folding takes from the bottleneck."
NO_NORM = "No instance norm."
WHOLE_STYLE = "The style loss sees the whole output, not the hole alone."
