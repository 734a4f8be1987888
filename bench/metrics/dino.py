"""The features behind fd-dino and kd-dino: DINOv2's class token (Stein et al. 2023, on the small model)."""

from collections.abc import Sequence

import numpy as np
import PIL.Image

from inkmend.core.arrays import Image
from inkmend.core.networks.backbones import dinov2, standardise
from inkmend.core.networks.tensors import image_batch
from inkmend.metrics.family import Features
from inkmend.metrics.network import FeatureFamily

_SIZE = (224, 224)


class DinoFeatures(FeatureFamily):
    def __init__(self, names: Sequence[str], device: str) -> None:
        super().__init__(names, device)
        self._network = dinov2(self._device)

    def _features(self, images: Sequence[Image]) -> list[Features]:
        # The model's own processor crops the centre, which would hide a fill near the edge.
        # The segmenter resizes with another filter and keeps the proportions, so it cannot share this pass.
        resized = [
            np.asarray(PIL.Image.fromarray(x).resize(_SIZE, PIL.Image.Resampling.BICUBIC)) for x in images
        ]
        tokens = self._network(standardise(image_batch(resized, self._device)), wanted=slice(1))
        return [{"dino": token} for token in tokens.last_hidden_state[:, 0].cpu().numpy()]
