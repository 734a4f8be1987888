"""Random crops of the training paintings, with holes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor

from inkmend.core.arrays import Hole, Image, Labels
from inkmend.core.tensors import image_batch, plane_batch
from inkmend.masks.kinds import KINDS, generate
from inkmend.masks.ratio import RatioBin
from inkmend.methods.training.plan import Batches

SCORED_SIDE = 256

_MASKS_KEPT = 1500
_BINS = [RatioBin(low, low + 10) for low in (10, 20, 20, 30, 30, 40, 50)]
# Thin damage is easy to fill, so the kinds with wide holes come up more often.
_KINDS = [*KINDS, "stroke", "stroke", "stroke", "stroke", "flake", "mixed"]


@dataclass(frozen=True)
class Batch:
    images: Tensor  # N x 3 x H x W on 0..1
    hole: Tensor  # N x 1 x H x W
    sources: list[int]  # which painting each crop is from
    labels: Tensor | None  # N x H x W class ids


class Crops:
    def __init__(self, images: Sequence[Image], labels: Sequence[Labels] | None) -> None:
        self.images, self.labels = images, labels

    def draw(self, plan: Batches, rng: np.random.Generator, device: torch.device) -> Batch:
        sources = rng.integers(len(self.images), size=plan.count).tolist()
        crops = [self._crop(rng, source, plan.side) for source in sources]
        images = image_batch([image for image, _ in crops], device)
        maps = [labels for _, labels in crops if labels is not None]
        return Batch(
            _recolour(rng, images) if plan.recolour else images,
            plane_batch([self._hole(rng, plan.side) for _ in sources], device),
            sources,
            torch.from_numpy(np.stack(maps)).to(device).long() if maps else None,
        )

    def _crop(self, rng: np.random.Generator, source: int, side: int) -> tuple[Image, Labels | None]:
        image = self.images[source]
        short = min(image.shape[:2])
        # Shrinking a little also hides the JPEG artefacts that the network would otherwise learn to paint.
        span = min(short, round(side * short / SCORED_SIDE * rng.uniform(0.9, 1.5)))
        # Uniform crops would hardly ever touch an edge, where mounts and frames are.
        top, left = (
            round((length - span) * np.clip(rng.uniform(-0.1, 1.1), 0, 1)) for length in image.shape[:2]
        )
        window = np.s_[top : top + span, left : left + span]
        flip = np.s_[:, :: rng.choice([1, -1])]
        sampling = cv2.INTER_AREA if span > side else cv2.INTER_CUBIC
        pixels = np.asarray(cv2.resize(image[window], (side, side), interpolation=sampling), np.uint8)
        if self.labels is None:
            return pixels[flip], None
        labels = cv2.resize(self.labels[source][window], (side, side), interpolation=cv2.INTER_NEAREST_EXACT)
        return pixels[flip], np.asarray(labels, np.uint8)[flip]

    def _hole(self, rng: np.random.Generator, side: int) -> Hole:
        """A window on a generated mask that has both damage to learn from and paint to go by."""
        while True:
            mask = _mask(int(rng.integers(_MASKS_KEPT)))
            top, left = rng.integers(SCORED_SIDE - side + 1, size=2)
            window = mask[top : top + side, left : left + side]
            if 0.1 <= window.mean() <= 0.7:
                return np.rot90(window, int(rng.integers(4)))


@cache
def _mask(index: int) -> Hole:
    kind, ratio = _KINDS[index % len(_KINDS)], _BINS[index % len(_BINS)]
    return generate(kind, ratio, (SCORED_SIDE, SCORED_SIDE), index, "training")


def _recolour(rng: np.random.Generator, images: Tensor) -> Tensor:
    def uniform(low: float, high: float, channels: int = 1) -> Tensor:
        return images.new_tensor(rng.uniform(low, high, (len(images), channels, 1, 1)))

    images = torch.lerp(images.mean(1, keepdim=True), images, uniform(0.4, 1.1))
    images = torch.lerp(images.mean((2, 3), keepdim=True), images, uniform(0.6, 1.2))
    return (images * uniform(0.7, 1.1) * uniform(0.94, 1.06, 3)).clamp(0, 1)
