"""The features behind fd-dino and kd-dino: DINOv2's class token (Stein et al. 2023, on the small model)."""

from collections.abc import Sequence

import numpy as np
import PIL.Image
import torch

from inkmend.core.arrays import Hole, Image, Labels
from inkmend.core.backbones import dinov2, standardise
from inkmend.core.tensors import image_batch
from inkmend.metrics.family import Features, Measurement
from inkmend.metrics.precision import full_precision

_SIZE = (224, 224)


class DinoFeatures:
    def __init__(self, names: Sequence[str], device: str) -> None:
        self._device = torch.device(device)
        self._network = dinov2(self._device)

    def prepare(self, image: Image, labels: Labels | None) -> tuple[None, Features]:
        return None, self._features(image)

    def measure(self, prepared: None, restored: Image, hole: Hole | None) -> Measurement:
        return Measurement(features=self._features(restored))

    def _features(self, image: Image) -> Features:
        # The model's own processor crops the centre, which would hide a fill near the edge.
        resized = np.asarray(PIL.Image.fromarray(image).resize(_SIZE, PIL.Image.Resampling.BICUBIC))
        with full_precision(self._device):
            tokens = self._network(standardise(image_batch([resized], self._device))).last_hidden_state
        # A view would keep the 256 patch tokens of every image alive.
        return {"dino": tokens[0, 0].cpu().numpy().copy()}
