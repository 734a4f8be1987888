"""Training the detector on paintings taken to be sound, and damaged as it goes."""

from collections.abc import Mapping

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.networks.tensors import image_batch, to_images
from inkmend.datasets.dataset import Painting
from inkmend.methods.detection.examples import Examples, ExampleSource
from inkmend.methods.detection.network import Detector
from inkmend.methods.training.graphs import Losses, graphed
from inkmend.methods.training.plan import Optimisation, Plan
from inkmend.methods.training.recipe import PICTURED, Recipe, Setting, Validation


class DetectorPreset(Plan):
    widths: tuple[int, int, int, int]
    crops: int = Field(ge=2)  # a step
    side: int = Field(ge=32, multiple_of=32)  # of a crop
    masks: int = Field(ge=1)  # generated before the first step
    plain_until: float  # share of the budget that is spent first on easier examples
    ink_weight: float = Field(default=3, ge=0)  # added to the weight of dark brushwork in the loss
    bfloat16: bool = False  # on a CPU too, which is faster only if it has such instructions


PRESETS = {
    "compact": DetectorPreset(
        widths=(32, 48, 64, 88),
        crops=24,
        side=192,
        masks=525,
        plain_until=0.15,
        steps=4000,
        optimisation=Optimisation(
            optimiser="muon",
            rate=5e-3,
            betas=(0.9, 0.99),
            decay_from=0.3,
            weight_decay=0.1,
            clip=1,
            fine_tuning=0.7,
        ),
        average=0.98,
        departures=("Neither paper detects damage. This network has seen artificial damage only.",),
    )
}


def _iou(found: Tensor, examples: Examples, smoothing: float) -> Tensor:
    both = (examples.weight * found * examples.hole).sum((1, 2, 3))
    either = (examples.weight * (found + examples.hole)).sum((1, 2, 3)) - both
    return (both + smoothing) / (either + smoothing)


class DetectorRecipe(Recipe[DetectorPreset]):
    def __init__(self, preset: DetectorPreset, setting: Setting) -> None:
        super().__init__(preset, setting)
        self.network = setting.place(Detector(preset.widths))
        self.add_optimiser(self.network, "optimiser")
        training = [painting.image for painting in setting.corpus.paintings]
        self.source = ExampleSource(training, preset.masks, setting.device)
        validation = [painting.image for painting in setting.corpus.validation.values()]
        source = ExampleSource(validation, preset.masks, setting.device)
        self.checks = source.draw(len(validation), preset.side)
        self.learn = graphed(self._learn, setting.device)

    def step(self, rng: np.random.Generator, progress: float) -> Losses:
        return self.learn(progress < self.preset.plain_until)

    def _learn(self, plain: bool) -> Losses:
        examples = self.source.draw(self.preset.crops, self.preset.side, plain)
        device = self.setting.device
        with torch.autocast(device.type, torch.bfloat16) if self.preset.bfloat16 else self.setting.autocast():
            log_odds = self.network(examples.images).float()
        # Cross-entropy alone would give up on hairlines, which hold few pixels.
        overlap = _iou(log_odds.sigmoid(), examples, 0.004 * self.preset.side**2).mean()
        # Damage counts double, since the paintings' own cracks are wrongly labelled as sound.
        weight = examples.weight * (1 + examples.hole + self.preset.ink_weight * examples.ink)
        loss = 3 * F.binary_cross_entropy_with_logits(log_odds, examples.hole, weight) + 1 - overlap
        self.optimiser.step(loss)
        return {"loss": loss.detach()}

    @torch.no_grad()
    def validate(self, network: Detector, paintings: Mapping[str, Painting]) -> Validation:
        """The picture has a column a crop: damaged, found, and the truth."""
        checks = Examples(*(part[: len(paintings)] for part in self.checks))
        found = (network(checks.images) > 0).float()
        intact = image_batch([painting.image for painting in paintings.values()], self.setting.device)
        scores = {"share of an intact painting marked": (network(intact) > 0).float().mean().item()}
        if (damaged := checks.hole.flatten(1).any(1)).any():
            scores["median IoU"] = _iou(found, checks, 1e-6)[damaged].median().item()
        columns = torch.cat(
            [checks.images, *(part.expand(-1, 3, -1, -1) for part in (found, checks.hole))], 2
        )
        picture = np.hstack(to_images(columns[:PICTURED]))
        return Validation(scores, picture, "on damage like that of training, where it shows")
