"""Problems as tensors of a size that a network accepts."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.tensors import image_batch, plane_batch
from inkmend.methods.interface import Problem

_LEAST_SIDE = 32


def damaged_batch(problems: Sequence[Problem], device: torch.device) -> tuple[Tensor, Tensor]:
    images = image_batch([problem.damaged for problem in problems], device)
    return images, plane_batch([problem.hole for problem in problems], device)


def padded(maps: Tensor, multiple: int) -> Tensor:
    """Repeat the right and bottom edges until both sides are multiples of `multiple`."""
    below, right = (max(side + -side % multiple, _LEAST_SIDE) - side for side in maps.shape[2:])
    return F.pad(maps, (0, right, 0, below), mode="replicate")


def cropped(maps: Tensor, like: Tensor) -> Tensor:
    return maps[..., : like.shape[2], : like.shape[3]]
