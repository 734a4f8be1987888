"""Training an inpainting baseline: the shared recipe, around the network that the architecture belongs to."""

from importlib import import_module
from typing import Any

from torch import nn

from inkmend.baselines.inpainter import Inpainter
from inkmend.methods.training.inpainting import InpaintingRecipe


class BaselineRecipe(InpaintingRecipe):
    def build(self) -> nn.Module:
        plan = self.preset.architecture
        return import_module(type(plan).__module__).Generator(plan)

    def method(self, network: Any) -> Inpainter:
        return Inpainter(network, network.plan.sides, str(self.setting.device))
