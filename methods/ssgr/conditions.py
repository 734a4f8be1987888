"""What SSGR's U-Net is given: the three conditions, and the canvas that it paints on."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.datasets.classes import Class
from inkmend.methods.networks.frame import Frame
from inkmend.methods.ssgr.presets import Architecture
from inkmend.methods.training.losses import difficulty, hole_mean

NULL_SKETCH = 0.5  # the paper's uniform grey


@dataclass(frozen=True)
class Conditions:
    semantic: Tensor  # M: N x 15 x H x W one-hot, all zeros where null
    sketch: Tensor  # S: N x 1 x H x W on 0..1, dark on white
    drawn: Tensor  # N x 1 x H x W, 0 where the sketch is null
    attribute: Tensor  # A: N cluster numbers

    @classmethod
    def of(cls, labels: Tensor, sketch: Tensor, attribute: Tensor) -> "Conditions":
        """`labels` is N x H x W; ids past the classes, such as 255, become null."""
        semantic = F.one_hot(labels.clamp(max=len(Class)), len(Class) + 1)[..., :-1]
        return cls(semantic.permute(0, 3, 1, 2).float(), sketch, torch.ones_like(sketch), attribute)

    @classmethod
    def semantic_only(cls, labels: Tensor) -> "Conditions":
        """For a network without the fusion, which is SDM's."""
        blank = torch.ones_like(labels[:, None], dtype=torch.float32)
        return cls.of(labels, blank, labels.new_zeros(len(labels))).without_sketch()

    def seen_by(self, plan: Architecture) -> "Conditions":
        """With those null that the network is to do without."""
        seen = self if plan.sketch else self.without_sketch()
        none = torch.full_like(self.attribute, plan.attributes)  # the row after the clusters'
        return seen if plan.attribute else replace(seen, attribute=none)

    def without_semantic(self, where: Tensor | float = 1.0) -> "Conditions":
        return replace(self, semantic=self.semantic * (1 - where))

    def without_sketch(self, where: Tensor | float = 1.0) -> "Conditions":
        sketch = self.sketch * (1 - where) + NULL_SKETCH * where
        return replace(self, sketch=sketch, drawn=self.drawn * (1 - where))

    def without_maps(self, where: Tensor | float = 1.0) -> "Conditions":
        return self.without_semantic(where).without_sketch(where)


class WholeImage:
    """As in the paper, the network never sees the intact pixels; the sampler pastes them in at each step."""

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
    """The hole alone. Noise is scaled by the local contrast, so that blank paper stays blank."""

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
