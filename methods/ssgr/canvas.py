"""What the diffusion paints on: the whole image, as in the paper, or the hole alone, in the compact frame."""

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.methods.networks.frame import Frame
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.presets import Architecture
from inkmend.methods.training.losses import difficulty, hole_mean


class WholeImage:
    """The network never sees the intact pixels; the sampler pastes them in at each step."""

    def encode(self, images: Tensor) -> Tensor:
        """RGB on 0..1 to the values that are diffused."""
        return 2 * images - 1

    def decode(self, values: Tensor) -> Tensor:
        return (values + 1) / 2

    def lightness(self, change: Tensor) -> Tensor:
        """The part of a change to those values that alters no colour."""
        return change.mean(1, keepdim=True)

    def inputs(self, noisy: Tensor, signal: Tensor, conditions: Conditions) -> Tensor:
        """What the encoder sees. `signal` is the amplitude of the clean image in `noisy`."""
        return noisy

    def mean(self, loss: Tensor) -> Tensor:
        return loss.mean()

    def weight(self, images: Tensor) -> Tensor | float:
        """How much the squared error of each value matters."""
        return 1.0


class FramedHole(WholeImage):
    """Noise is scaled by the local contrast, so that blank paper stays blank."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    def encode(self, images: Tensor) -> Tensor:
        return self.frame.encode(images)

    def decode(self, values: Tensor) -> Tensor:
        return self.frame.decode(values)

    def lightness(self, change: Tensor) -> Tensor:
        return F.pad(change[:, :1], (0, 0, 0, 0, 0, 2))

    def inputs(self, noisy: Tensor, signal: Tensor, conditions: Conditions) -> Tensor:
        frame = self.frame
        ink = (1 - conditions.sketch) * conditions.drawn * (0.2 / frame.contrast)
        # Fading `noisy` with its signal spares a small network from learning to ignore pure noise.
        return torch.cat([noisy * (signal * frame.hole), frame.context, ink, conditions.drawn], 1)

    def mean(self, loss: Tensor) -> Tensor:
        return hole_mean(loss, self.frame.hole).mean()

    def weight(self, images: Tensor) -> Tensor:
        frame = self.frame
        return frame.contrast.square() / difficulty(images, frame.fill, frame.hole).view(-1, 1, 1, 1)


def canvas_for(plan: Architecture, images: Tensor, hole: Tensor) -> WholeImage:
    return FramedHole(Frame.around(images, hole)) if plan.framed else WholeImage()
