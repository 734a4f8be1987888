"""Training the depth head on the synthetic painter's exact depth."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import image_batch, plane_batch, to_images
from inkmend.core.progress import tracked
from inkmend.datasets.dataset import Painting
from inkmend.methods.guidance.segmenter import patch_features
from inkmend.methods.sketching.depth import (
    HEAD_SIDE,
    DepthHead,
    depth_reader,
    height_ramp,
    in_patches,
    normalised,
)
from inkmend.methods.training.plan import Plan, muon
from inkmend.methods.training.recipe import PICTURED, Recipe, Setting, Validation


class Preset(Plan):
    width: int = Field(ge=1)
    count: int = Field(ge=1)  # paintings a step


PRESETS = {
    "compact": Preset(
        width=32,
        count=8,
        steps=800,
        optimisation=muon(3e-3, decay_from=0.2, weight_decay=0.3),
        average=0.99,
        departures=(
            "SSGR uses a pretrained depth model such as MiDaS; this is a small head on frozen "
            "DINOv2 ViT-S/14.",
            "It has seen synthetic landscapes only. Real paintings have no depth to check it against.",
        ),
    )
}


def depth_picture(depth: Tensor) -> Tensor:
    """Normalised depth as RGB, with the nearest parts white."""
    return (0.5 + depth / 4).expand(-1, 3, -1, -1)


class DepthRecipe(Recipe[Preset]):
    def __init__(self, preset: Preset, setting: Setting) -> None:
        super().__init__(preset, setting)
        for title, paintings in setting.corpus.sources.items():
            if any(painting.depth is None for painting in paintings):
                raise BadInput(f"{title} has no depth maps; the depth head needs --dataset synthetic")
        views = [self._view(painting) for painting in tracked(setting.corpus.paintings, "Encoding")]
        self.features, self.images, self.targets = map(torch.cat, zip(*views, strict=True))
        self.network = setting.place(DepthHead(preset.width))
        self.add_optimiser(self.network)

    def _pair(self, painting: Painting) -> tuple[Tensor, Tensor]:
        assert painting.depth is not None
        nearness = -plane_batch([painting.depth], self.setting.device)
        return image_batch([painting.image], self.setting.device), normalised(nearness)

    def _view(self, painting: Painting) -> tuple[Tensor, Tensor, Tensor]:
        """The backbone is frozen, so it runs once."""
        image, target = self._pair(painting)
        image = in_patches(image, HEAD_SIDE)
        return patch_features(image), image, F.interpolate(target, HEAD_SIDE // 4, mode="area")

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        chosen = rng.integers(len(self.images), size=self.preset.count).tolist()
        loss = F.l1_loss(self.network(self.features[chosen], self.images[chosen]), self.targets[chosen])
        self.optimiser.step(loss)
        return {"loss": loss.detach()}

    def validate(self, network: DepthHead, paintings: Mapping[str, Painting]) -> Validation:
        read, columns = depth_reader(network, self.setting.device), []
        errors = defaultdict(list)
        for image, target in map(self._pair, paintings.values()):
            depth = read(image)
            errors["mean error"].append(F.l1_loss(depth, target).item())
            ramp = normalised(height_ramp(image))
            errors["mean error, height in the picture (no learning)"].append(F.l1_loss(ramp, target).item())
            columns.append(np.vstack(to_images(torch.cat([image, *map(depth_picture, (depth, target))]))))
        scores = {label: float(np.mean(values)) for label, values in errors.items()}
        return Validation(scores, np.hstack(columns[:PICTURED]), "in deviations of each painting's depth")
