"""The label map as the synthesis networks take it, in every track."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.arrays import Labels
from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import to_images
from inkmend.datasets.classes import UNLABELLED, Class
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE, GuidanceConfig
from inkmend.methods.guidance.segmenter import Segmenter, load_segmenter
from inkmend.methods.interface import Problem
from inkmend.methods.networks.batching import damaged_batch
from inkmend.methods.networks.frame import smooth_fill


def require_our_classes(path: Path, classes: int, hint: str = "") -> None:
    """A network trained on other classes would paint walls for our rivers, and be scored on them."""
    if classes != len(Class):
        raise BadInput(
            f"{path} was trained on {classes} labels, which are not inkmend's {len(Class)} painting classes; "
            f"give a checkpoint trained on those{hint}"
        )


class LabelReader:
    def __init__(self, device: str, guidance: GuidanceConfig = DEFAULT_GUIDANCE) -> None:
        self.device, self.weights = torch.device(device), guidance.segmenter

    @cached_property
    def segmenter(self) -> Segmenter:
        return load_segmenter(self.device, self.weights)

    def read(self, problems: Sequence[Problem]) -> list[Labels]:
        """The given maps, or in the inpaint track the segmenter's. Every pixel gets a class."""
        maps = [problem.guidance.semantic for problem in problems if problem.guidance is not None]
        if not maps:  # a grey hole would be read as an object
            filled = to_images(smooth_fill(*damaged_batch(problems, self.device)))
            maps = [self.segmenter.segment(image) for image in filled]
        return [all_labelled(labels) for labels in maps]


def all_labelled(labels: Labels) -> Labels:
    return np.where(labels == UNLABELLED, np.uint8(Class.BACKGROUND), labels)


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """N x H x W class ids to N x classes x H x W."""
    return (labels[:, None] == torch.arange(classes, device=labels.device)[:, None, None]).float()


def edges(labels: Tensor) -> Tensor:
    """N x 1 x H x W, 1 on both sides of each border. Classes stand in for instances, which we do not have."""
    middle = labels[:, None].float()
    around = F.pad(middle, (1, 1, 1, 1), "replicate")
    above, below = around[..., :-2, 1:-1], around[..., 2:, 1:-1]
    left, right = around[..., 1:-1, :-2], around[..., 1:-1, 2:]
    return (torch.cat([above, below, left, right], 1) != middle).any(1, keepdim=True).float()
