"""Problems as tensors of a size that a network accepts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.networks.tensors import image_batch, plane_batch
from inkmend.methods.interface import Problem
from inkmend.methods.networks.frame import smooth_fill


@dataclass(frozen=True)
class AcceptedSizes:
    """The heights and widths that a network accepts."""

    multiple: int
    least: int = 0  # itself a multiple
    mode: Literal["symmetric", "edge"] = "symmetric"  # mirror the edges as LaMa's authors do, or repeat them

    def padded(self, maps: Tensor) -> Tensor:
        """At the bottom and on the right."""
        for axis in (-2, -1):
            side = maps.shape[axis]
            if extra := max(side + -side % self.multiple, self.least) - side:
                order = np.pad(np.arange(side), (0, extra), self.mode)
                maps = maps.index_select(axis, torch.from_numpy(order).to(maps.device))
        return maps.contiguous(memory_format=torch.channels_last) if maps.dim() == 4 else maps


def damaged_batch(problems: Sequence[Problem], device: torch.device) -> tuple[Tensor, Tensor]:
    images = image_batch([problem.damaged for problem in problems], device)
    return images, plane_batch([problem.hole for problem in problems], device)


def enlarged(problem: Problem, side: int) -> tuple[Tensor, Tensor]:
    """On the CPU, with a shorter side of at least `side`. The hole is smoothly filled: grey would spread."""
    images, hole = damaged_batch([problem], torch.device("cpu"))
    factor = max(1, side / min(problem.hole.shape))
    size = [round(length * factor) for length in problem.hole.shape]
    return resized(smooth_fill(images, hole), size), F.interpolate(hole, size, mode="nearest-exact")


def resized(images: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(images, tuple(size), mode="bicubic", antialias=True)


def padded(maps: Tensor, multiple: int) -> Tensor:
    return AcceptedSizes(multiple, 32, "edge").padded(maps)


def cropped(maps: Tensor, like: Tensor) -> Tensor:
    return maps[..., : like.shape[2], : like.shape[3]]
