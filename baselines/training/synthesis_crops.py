"""Crops to paint whole from their label maps."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from inkmend.baselines.labels import all_labelled
from inkmend.core.arrays import Image, Labels
from inkmend.core.tensors import image_batch
from inkmend.datasets.classes import Class
from inkmend.methods.training.crops import Batch, Crops
from inkmend.methods.training.plan import Batches

_TRIES = 6  # windows looked at for one that shows the wanted class
_MOST_GAIN = 2.0  # more would turn the noise of a blank sheet into brushwork


def levelled(images: Sequence[Image]) -> list[Image]:
    """The paintings at their common mean colour and contrast, neither of which a label map tells."""
    means, deviations = np.array([cv2.meanStdDev(image) for image in images])[..., 0].transpose(1, 0, 2)
    contrasts = deviations.mean(1)
    gains = (contrasts.mean() / contrasts.clip(min=1)).clip(max=_MOST_GAIN)
    shifts = means.mean(0) - gains[:, None] * means
    return [
        np.asarray(cv2.transform(image, np.column_stack([gain * np.eye(3), shift])), np.uint8)
        for image, gain, shift in zip(images, gains, shifts, strict=True)
    ]


class WholeCrops(Crops):
    """All of each crop is its hole.

    `eased` levels the paintings, and seeks out each class by the root of its area, so that a short training
    meets the rare ones.
    """

    def __init__(self, images: Sequence[Image], labels: Sequence[Labels], eased: bool) -> None:
        maps = [all_labelled(each) for each in labels]
        super().__init__(levelled(images) if eased else images, maps)
        self.eased = eased
        self.shares = np.stack([np.bincount(each.ravel(), minlength=len(Class)) / each.size for each in maps])

    def draw(self, plan: Batches, rng: np.random.Generator, device: torch.device) -> Batch:
        sources, crops, maps = zip(*(self._chosen(rng, plan.side) for _ in range(plan.count)), strict=True)
        images, labels = image_batch(crops, device), torch.from_numpy(np.stack(maps)).to(device).long()
        return Batch(images, torch.ones_like(images[:, :1]), list(sources), labels)

    def _chosen(self, rng: np.random.Generator, side: int) -> tuple[int, Image, Labels]:
        if self.eased:
            areas = self.shares.sum(0)
            wanted = rng.choice(len(Class), p=areas**0.5 / (areas**0.5).sum())
            source = int(rng.choice(len(self.images), p=self.shares[:, wanted] / areas[wanted]))
            middle = np.s_[side // 4 : -side // 4]
            windows = [self._crop(rng, source, side) for _ in range(_TRIES)]
            shown = [np.mean(np.asarray(labels)[middle, middle] == wanted) for _, labels in windows]
            # Any window that it half fills will do: the fullest would seldom hold a border.
            image, labels = windows[np.minimum(shown, 0.5).argmax()]
        else:
            source = int(rng.integers(len(self.images)))
            image, labels = self._crop(rng, source, side)
        return source, image, np.asarray(labels)
