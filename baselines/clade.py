"""CLADE: SPADE's generator with a scale and a shift for each class (Tan et al., TPAMI 2021).

Parameter names are those of tzt101/CLADE (CC BY-NC-SA 4.0).
"""

from functools import partial

import numpy as np
import torch
from skimage.measure import label
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.baselines.spade import Decoder, Doublings, Layout
from inkmend.baselines.synthesiser import Noise, load_synthesiser
from inkmend.core.arrays import Floats, Labels
from inkmend.methods.networks.state_dicts import State


class Architecture(Layout):
    positions: bool = False  # CLADE-ICPE: scale and shift vary with the position within a region

    @classmethod
    def of(cls, state: State, options: Doublings) -> "Architecture":
        return cls(
            classes=state["head_0.norm_0.class_specified_affine.weight"].shape[0],
            width=state["conv_img.weight"].shape[1],
            edges="head_0.norm_0.inst_conv.weight" in state,
            positions="head_0.norm_0.class_specified_affine.dist_conv_w.weight" in state,
            doublings=options.doublings,
        )


def offsets(labels: Labels) -> Floats:
    """Row and column from the centre of each pixel's connected region, on -1..1. Class 0 has none."""
    regions = label(labels, background=0, connectivity=2).ravel()
    areas = np.bincount(regions).clip(min=1)
    maps = []
    for position in np.indices(labels.shape).reshape(2, -1):
        offset = position - (np.bincount(regions, position) / areas)[regions]
        reach = np.zeros(len(areas))
        np.maximum.at(reach, regions, np.abs(offset))
        maps.append((regions > 0) * offset / (reach[regions] + 1e-5))
    return np.stack(maps).reshape(2, *labels.shape).astype(np.float32)


class ClassAffine(nn.Module):
    def __init__(self, plan: Architecture, width: int) -> None:
        super().__init__()
        self.plan = plan
        self.weight = nn.Parameter(torch.rand(plan.classes, width))
        self.bias = nn.Parameter(torch.zeros(plan.classes, width))
        if plan.positions:
            self.dist_conv_w, self.dist_conv_b = (nn.Conv2d(2, 1, 1) for _ in range(2))

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        classes = condition[:, : self.plan.classes].max(1).indices
        scale, shift = (F.embedding(classes, table).permute(0, 3, 1, 2) for table in (self.weight, self.bias))
        if self.plan.positions:
            scale = scale * (1 + self.dist_conv_w(condition[:, -2:]))
            shift = shift * (1 + self.dist_conv_b(condition[:, -2:]))
        return features * scale + shift  # unlike SPADE's, the scale is not one plus something


class CladeNorm(nn.Module):
    def __init__(self, plan: Architecture, width: int) -> None:
        super().__init__()
        self.plan = plan
        self.param_free_norm = nn.BatchNorm2d(width, affine=False)
        self.class_specified_affine = ClassAffine(plan, width)
        if plan.edges:
            self.inst_conv = nn.Conv2d(1, 1, 1)

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        features = self.class_specified_affine(self.param_free_norm(features), condition)
        if not self.plan.edges:
            return features
        return torch.cat([features, self.inst_conv(condition[:, self.plan.classes, None])], 1)


class Generator(Decoder):
    """Its condition is the classes, then the edges and the two offsets if it takes them."""

    def __init__(self, plan: Architecture) -> None:
        super().__init__(plan, lambda width: CladeNorm(plan, width), appended=plan.edges)
        self.positions = plan.positions

    def condition(self, labels: Tensor, noise: Noise) -> Tensor:
        maps = super().condition(labels, noise)
        if not self.positions:
            return maps
        return torch.cat(
            [maps, maps.new_tensor(np.stack([offsets(each) for each in labels.cpu().numpy()]))], 1
        )


load = partial(load_synthesiser, "clade", Architecture, Generator, Doublings)
