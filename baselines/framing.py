"""What the inpainting baselines share: compact TCSMAF's frame, and the form of their presets."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.records import Record
from inkmend.methods.networks.frame import CONTEXT_CHANNELS, Frame
from inkmend.methods.training.phases import LOSS_WEIGHTS, SCHEDULE, VGG, Phase, Preset, small_presets
from inkmend.methods.training.plan import Batches, Optimisation

FOLDED = "Narrow and shallow, on 2x2 pixels folded into channels, with 3x3 outer convolutions."
SKIPS = "Two skip connections make up for the detail that folding takes from the bottleneck."
WHOLE_STYLE = "The style loss sees the whole output, not the hole alone."


class Framing(Record):
    """The base of each inpainting network's architecture. Authors' checkpoints are never framed."""

    framed: bool = False

    @property
    def fold(self) -> int:
        """This many pixels a side become channels before the first convolution."""
        return 2 if self.framed else 1

    @property
    def inputs(self) -> int:
        return CONTEXT_CHANNELS * self.fold**2 if self.framed else 4

    @property
    def outputs(self) -> int:
        return 3 * self.fold**2

    def outer_side(self, original: int) -> int:
        """The kernel size of the first and last convolutions."""
        return 3 if self.framed else original

    def norm(self, width: int) -> nn.Module:
        """Instance norm would make a network trained on crops act otherwise on whole images."""
        return nn.Identity() if self.framed else nn.InstanceNorm2d(width)

    def folded(self, maps: Tensor) -> Tensor:
        return F.pixel_unshuffle(maps, self.fold).contiguous(memory_format=torch.channels_last)

    def drawn(self, body: Callable[[Tensor], Tensor], images: Tensor, hole: Tensor) -> Tensor:
        """The smooth fill, plus the brushwork that `body` draws from the frame's context."""
        frame = Frame.around(images, hole)
        return frame.decode(F.pixel_shuffle(body(self.folded(frame.context)), self.fold))

    def bridged(self, rising: Tensor, falling: Tensor) -> Tensor:
        """Folding halves the bottleneck once more. Skips from the encoder give back the lost detail."""
        return rising + falling if self.framed else rising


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
