"""An inpainting network behind the method interface."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from inkmend.core.arrays import Image
from inkmend.core.networks.tensors import to_images
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.batching import Sides, cropped, damaged_batch


class Inpainter:
    """`network(images, hole)` takes and returns RGB on 0..1, and blanks the hole, which is 1, its own way."""

    tracks = (Track.INPAINT,)

    def __init__(self, network: nn.Module, sides: Sides, device: str) -> None:
        self.network, self.sides, self.device = network, sides, torch.device(device)

    @torch.no_grad()
    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        images, hole = damaged_batch(problems, self.device)
        seeds = [problem.seed for problem in problems]
        output = self.fill(self.sides.padded(images), self.sides.padded(hole), seeds)
        return to_images(cropped(output, images))

    def fill(self, images: Tensor, hole: Tensor, seeds: Sequence[int]) -> Tensor:
        return self.network(images, hole)
