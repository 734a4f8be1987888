"""The generator of Informative Drawings, which Algorithm 2 takes over.

Chan, Durand and Isola, "Learning to Generate Line Drawings that Convey Geometry and Semantics", CVPR 2022
(arXiv 2203.12691). The keys are those of the authors' checkpoints (MIT licence).
"""

from pydantic import Field
from torch import Tensor, nn

from inkmend.core.records import Record
from inkmend.methods.networks.batching import cropped, padded
from inkmend.methods.networks.layers import ReflectedResidual, reflected


class Architecture(Record):
    width: int = Field(default=64, ge=1)
    blocks: int = Field(default=3, ge=0)
    lean: bool = False  # no instance norm, 3x3 outer kernels, and a skip from the first layer to the last


class Generator(nn.Module):
    """Its output is linear: a drawing is the sigmoid of it, and the inverse generator's depth is signed."""

    def __init__(self, inputs: int, outputs: int, plan: Architecture) -> None:
        super().__init__()
        self.lean, width, side = plan.lean, plan.width, 3 if plan.lean else 7
        norm = nn.Identity if plan.lean else nn.InstanceNorm2d
        self.model0 = nn.Sequential(*reflected(inputs, width, side), norm(width), nn.ReLU())
        self.model1, self.model3 = nn.Sequential(), nn.Sequential()
        for narrow in (width, 2 * width):
            self.model1.extend([nn.Conv2d(narrow, 2 * narrow, 3, 2, 1), norm(2 * narrow), nn.ReLU()])
        self.model2 = nn.Sequential(*(ReflectedResidual(4 * width, norm) for _ in range(plan.blocks)))
        for narrow in (2 * width, width):
            self.model3.extend([nn.ConvTranspose2d(2 * narrow, narrow, 3, 2, 1, 1), norm(narrow), nn.ReLU()])
        self.model4 = nn.Sequential(*reflected(width, outputs, side))

    def forward(self, planes: Tensor) -> Tensor:
        stem = self.model0(padded(planes, 4))
        features = self.model3(self.model2(self.model1(stem)))
        return cropped(self.model4(features + stem if self.lean else features), planes).float()
