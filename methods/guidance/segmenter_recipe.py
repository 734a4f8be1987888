"""Training the segmenter's head on label maps, which may be sparse: 255 is ignored."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import image_batch
from inkmend.core.progress import tracked
from inkmend.core.seeds import rng_for
from inkmend.datasets.classes import PALETTE, UNLABELLED, Class
from inkmend.datasets.dataset import Painting
from inkmend.methods.guidance.segmenter import SIDE, Head, Segmenter, patch_features
from inkmend.methods.training.plan import Batches, Plan, muon
from inkmend.methods.training.recipe import PICTURED, Recipe, Setting, Validation

_LEAST_VIEWS = 300  # of each data set; a small one is cropped and mirrored to make up the number
_MOST_VIEWS_A_PAINTING = 4


class Preset(Plan):
    width: int
    batches: Batches


PRESETS = {
    "compact": Preset(
        width=32,
        steps=1200,
        batches=Batches(count=12, side=SIDE),
        optimisation=muon(2e-3, decay_from=0.2, weight_decay=0.3),
        average=0.99,
        departures=("SSGR uses CLPPP, which is not public; this is a small head on frozen DINOv2 ViT-S/14.",),
    )
}


class SegmenterRecipe(Recipe[Preset]):
    def __init__(self, preset: Preset, setting: Setting) -> None:
        super().__init__(preset, setting)
        for title, paintings in setting.corpus.sources.items():
            if any(painting.labels is None for painting in paintings):
                raise BadInput(f"{title} has no label maps; the segmenter needs a labels/ folder")
        self.sources = [self._views(title, paintings) for title, paintings in setting.corpus.sources.items()]
        labels = torch.stack([labels for source in self.sources for _, _, labels in source])
        counts = labels[labels != UNLABELLED].bincount(minlength=len(Class))
        # Boats and figures cover a thousandth of what mountains do, and would otherwise never be predicted.
        self.class_weights = (counts.clamp(min=1) / counts.max()).pow(-0.3).clamp(max=6)
        self.network = setting.place(Head(preset.width))
        self.add_optimiser(self.network)

    def _views(self, title: str, paintings: list[Painting]) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Square views as DINOv2 features, pixels and labels. The backbone is frozen, so it runs once."""
        rng, views = rng_for(self.setting.seed, "views", title), []
        repeats = min(math.ceil(_LEAST_VIEWS / len(paintings)), _MOST_VIEWS_A_PAINTING)
        turns = [(turn, painting) for turn in range(repeats) for painting in paintings]
        for turn, painting in tracked(turns, f"Encoding {title}"):
            assert painting.labels is not None
            span = max(1, round(min(painting.labels.shape) * (rng.uniform(0.6, 1) if turn else 1)))
            top, left = (rng.integers(side - span + 1) for side in painting.labels.shape)
            window, flip = np.s_[top : top + span, left : left + span], np.s_[:, :: -1 if turn % 2 else 1]
            image = image_batch([painting.image[window][flip]], self.setting.device)
            image = F.interpolate(image, (SIDE, SIDE), mode="bilinear", antialias=True)
            labels = torch.from_numpy(painting.labels[window][flip].copy()).to(self.setting.device)
            labels = F.interpolate(labels[None, None], SIDE // 4, mode="nearest-exact")[0, 0].long()
            views.append((patch_features(image)[0], image[0].mean(0, keepdim=True), labels))
        return views

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        # The data sets take turns, so that a few real paintings count for as much as many synthetic ones.
        sources = [self.sources[index % len(self.sources)] for index in range(self.preset.batches.count)]
        views = [source[rng.integers(len(source))] for source in sources]
        features, images, labels = (torch.stack(part) for part in zip(*views, strict=True))
        with self.setting.autocast():
            scores = self.network(features.contiguous(memory_format=torch.channels_last), images).float()
        errors = F.cross_entropy(
            scores, labels, self.class_weights, ignore_index=UNLABELLED, reduction="none"
        )
        loss = (errors.sum((1, 2)) / ((labels != UNLABELLED).sum((1, 2)) + 50)).mean()
        self.optimiser.step(loss)
        return {"loss": loss.detach()}

    def validate(self, network: Head, paintings: Mapping[str, Painting]) -> Validation:
        segmenter, columns = Segmenter(network, self.setting.device), []
        confusion = np.zeros((len(Class), len(Class)))
        for painting in paintings.values():
            read = segmenter.segment(painting.image)
            columns.append(np.vstack([painting.image, PALETTE[read]]))
            if painting.labels is not None:
                known = painting.labels != UNLABELLED
                np.add.at(confusion, (painting.labels[known], read[known]), 1)
        hits, truth = confusion.diagonal(), confusion.sum(1)
        scores = {}
        if truth.any():
            scores = {
                "pixel accuracy": float(hits.sum() / truth.sum()),
                "mean class accuracy": float(np.mean(hits[truth > 0] / truth[truth > 0])),
                "share of the commonest class": float(truth.max() / truth.sum()),
            }
        return Validation(scores, np.hstack(columns[:PICTURED]), "over their labelled pixels")
