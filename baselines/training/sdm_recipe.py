"""Training SDM: SSGR's step, with the label map as the only condition."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from inkmend.baselines.labels import LabelReader
from inkmend.baselines.sdm import Sdm
from inkmend.baselines.training.sdm_presets import Preset
from inkmend.baselines.training.synthesis_crops import WholeCrops
from inkmend.core.networks.tensors import upload
from inkmend.datasets.dataset import Painting
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.denoising import Denoising
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.training.crops import Batch, Crops
from inkmend.methods.training.maps import read_maps
from inkmend.methods.training.recipe import Setting, Validation
from inkmend.methods.training.validation import validate_method


class SdmRecipe(Denoising):
    preset: Preset

    def __init__(self, preset: Preset, setting: Setting) -> None:
        images = [painting.image for painting in setting.corpus.paintings]
        whole = WholeCrops(images, read_maps(setting)[0], preset.eased)
        super().__init__(preset, setting, Crops(images, whole.labels))
        self.sources = {whole: preset.whole, self.crops: preset.batches.count - preset.whole}

    def draw(self, rng: np.random.Generator) -> Batch:
        parts = [
            crops.draw(self.preset.batches.model_copy(update={"count": count}), rng, self.setting.device)
            for crops, count in self.sources.items()
            if count
        ]
        return Batch(
            torch.cat([part.images for part in parts]),
            torch.cat([part.hole for part in parts]),
            [source for part in parts for source in part.sources],
            torch.cat([part.labels for part in parts if part.labels is not None]),
        )

    def hole_and_conditions(
        self, batch: Batch, rng: np.random.Generator, progress: float
    ) -> tuple[Tensor, Conditions]:
        """The second stage drops some maps."""
        assert batch.labels is not None
        stages = self.preset.stages
        rate = stages.dropout if progress >= stages.dropout_from else 0
        dropped = rng.random((len(batch.images), 1, 1, 1)) < rate
        return batch.hole, Conditions.semantic_only(batch.labels).without_semantic(
            upload(dropped, self.setting.device).float()
        )

    def validate(self, network: UNet, paintings: Mapping[str, Painting]) -> Validation:
        method = Sdm(
            network, self.preset.sampling, LabelReader(str(self.setting.device), self.setting.guidance)
        )
        return validate_method(method, paintings, lambda each: self.guide.read(each.image, each.labels))
