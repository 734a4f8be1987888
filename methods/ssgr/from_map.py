"""Painting where an expert has given a class and no sketch, so that the brushwork must be invented."""

from collections.abc import Callable, Sequence
from itertools import groupby

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.arrays import Hole, Image
from inkmend.core.networks.tensors import plane_batch
from inkmend.datasets.classes import Class
from inkmend.methods.interface import Problem

_WINDOW = 33  # pixels; a strip narrower than three quarters of it has no middle


def _undrawn(problem: Problem) -> Hole | None:
    undrawn = problem.guidance.undrawn if problem.guidance else None
    return undrawn if undrawn is not None and undrawn.any() else None


def restore_apart(
    restore: Callable[[Sequence[Problem], Tensor | None], list[Image]],
    problems: Sequence[Problem],
    device: torch.device,
) -> list[Image]:
    """`restore` also gets the undrawn pixels. Images with some take more steps, so they go apart."""
    images = []
    for _, run in groupby(problems, lambda problem: _undrawn(problem) is None):
        alike = list(run)
        planes = [plane for plane in map(_undrawn, alike) if plane is not None]
        images += restore(alike, plane_batch(planes, device) if planes else None)
    return images


def invention(undrawn: Tensor, semantic: Tensor) -> Tensor:
    """How far the `map_` settings hold: 0 at the rim, where known paint tells more, and 1 further in.

    It is 0 on background. That class holds inscriptions too, so more of it would be false writing.
    """
    share = F.avg_pool2d(undrawn, _WINDOW, 1, _WINDOW // 2, count_include_pad=False)
    brushed = semantic.sum(1, keepdim=True) - semantic[:, Class.BACKGROUND, None]
    return (4 * share - 3).clamp(min=0) * brushed * undrawn
