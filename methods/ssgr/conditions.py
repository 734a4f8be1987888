"""SSGR's three conditions as tensors, and their null forms."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.datasets.classes import Class
from inkmend.methods.ssgr.presets import Architecture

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
