"""A 15-class segmenter: a small trained head on frozen DINOv2 features."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.arrays import Image, Labels
from inkmend.core.networks.backbones import DINOV2_PATCH, DINOV2_WIDTH, dinov2, standardise
from inkmend.core.networks.tensors import image_batch
from inkmend.datasets.classes import Class
from inkmend.methods.networks.checkpoint import load_checkpoint
from inkmend.methods.registry import shipped_weights

SIDE = 224  # the short side at which a painting is read
_WINDOW = 2 * SIDE  # a scroll is read in lengths of at most this, since attention grows with the square


@torch.no_grad()
def patch_features(images: Tensor) -> Tensor:
    """RGB on 0..1 to N x 384 x H/14 x W/14."""
    tokens = dinov2(images.device)(standardise(images)).last_hidden_state[:, 1:]
    return tokens.mT.unflatten(2, [side // DINOV2_PATCH for side in images.shape[2:]])


class Head(nn.Module):
    """The patches say what is there; the pixels say where its edge runs."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.patches = nn.Sequential(nn.Dropout(0.2), nn.Conv2d(DINOV2_WIDTH, 2 * width, 1), nn.GELU())
        self.surround = nn.Conv2d(2 * width, len(Class) + width, 3, padding=1, padding_mode="replicate")
        self.pixels = nn.Sequential(nn.Conv2d(1, width // 2, 8, 4, 2), nn.GELU())
        self.edges = nn.Sequential(
            nn.Conv2d(width + width // 2, width, 3, padding=1), nn.GELU(), nn.Conv2d(width, len(Class), 1)
        )

    def forward(self, features: Tensor, images: Tensor) -> Tensor:
        """Class scores at a quarter of the images' size."""
        grey = images.mean(1, keepdim=True)
        grey = (grey - grey.mean((2, 3), keepdim=True)) / (grey.std((2, 3), keepdim=True) + 0.02)
        pixels = self.pixels(grey)
        coarse = F.interpolate(self.surround(self.patches(features)), pixels.shape[2:], mode="bilinear")
        return coarse[:, : len(Class)] + self.edges(torch.cat([coarse[:, len(Class) :], pixels], 1))


class Segmenter:
    def __init__(self, head: Head, device: torch.device) -> None:
        self.head, self.device = head, device
        dinov2(device)  # so that missing weights are reported before any work

    def segment(self, image: Image) -> Labels:
        return self.segment_all([image])[0].cpu().numpy()

    @torch.no_grad()
    def segment_all(self, paintings: Sequence[Image]) -> list[Tensor]:
        """One batch, so all have one shape. The labels stay on the device."""
        shape = paintings[0].shape[:2]
        patches = [round(side * SIDE / min(shape) / DINOV2_PATCH) for side in shape]
        size = [each * DINOV2_PATCH for each in patches]
        images = F.interpolate(image_batch(paintings, self.device), size, mode="bilinear", antialias=True)
        along = 2 if size[0] > size[1] else 3
        count = math.ceil(max(size) / _WINDOW)
        windows = images.unflatten(along, (-1, DINOV2_PATCH)).tensor_split(count, along)
        features = torch.cat([patch_features(window.flatten(along, along + 1)) for window in windows], along)
        scores = F.interpolate(self.head(features, images), shape, mode="bilinear")
        return list(scores.argmax(1).byte())


@cache
def load_segmenter(device: torch.device, weights: Path | None = None) -> Segmenter:
    path = weights or shipped_weights("segmenter")
    head, _ = load_checkpoint(path, "segmenter", lambda card: Head(card.settings["width"]), device)
    return Segmenter(head, device)
