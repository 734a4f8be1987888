"""Reading all three maps from an image."""

import torch

from inkmend.core.arrays import Image, Labels
from inkmend.core.networks.backbones import resnet50
from inkmend.core.networks.tensors import image_batch
from inkmend.methods.guidance.attributes import style_features
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE, GuidanceConfig
from inkmend.methods.guidance.segmenter import load_segmenter
from inkmend.methods.interface import Guidance


class Guide:
    def __init__(self, device: torch.device, config: GuidanceConfig = DEFAULT_GUIDANCE) -> None:
        self.device = device
        self.segmenter = load_segmenter(device, config.segmenter)
        self.extractor = config.extractor(str(device))
        resnet50(device)  # so that missing weights are reported before any work

    @torch.no_grad()
    def read(self, image: Image, labels: Labels | None = None) -> Guidance:
        """`labels`, where the data set has them, take the place of the segmenter's reading."""
        batch = image_batch([image], self.device)
        return Guidance(
            self.segmenter.segment(image) if labels is None else labels,
            self.extractor(batch)[0, 0].cpu().numpy(),
            style_features(batch)[0].cpu().numpy(),
        )
