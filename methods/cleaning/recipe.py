"""Training a network to clean, on paintings taken to be sound and stained as it goes."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from inkmend.core.networks.tensors import image_batch, to_images, upload
from inkmend.core.seeds import rng_for
from inkmend.datasets.dataset import Painting
from inkmend.methods.cleaning.examples import Example, ExampleSource
from inkmend.methods.cleaning.network import Cleaner
from inkmend.methods.training.graphs import Losses
from inkmend.methods.training.plan import Plan, muon
from inkmend.methods.training.recipe import PICTURED, Recipe, Setting, Validation

_CHECKS = 4  # crops of each validation painting


class CleaningPlan(Plan):
    crops: int = Field(ge=1)  # a step
    side: int = Field(ge=32, multiple_of=16)  # of a crop
    coloured: float = Field(
        default=0.3, ge=0, le=1
    )  # the share of crops with a seal or a wash put under the stain
    bfloat16: bool = False  # on a CPU too, which is faster only if it has such instructions


class CleanerPreset(CleaningPlan):
    widths: tuple[int, int, int, int]


Preset = TypeVar("Preset", bound=CleaningPlan)

PRESETS = {
    "compact": CleanerPreset(
        widths=(32, 64, 80, 96),
        crops=12,
        side=160,
        steps=40_000,
        optimisation=muon(3e-3, decay_from=0.3, weight_decay=0.05),
        average=0.998,
        departures=("Neither paper has such a network: both repaint a stain as they do a loss.",),
    )
}


def _errors(cleaned: Tensor, clean: Tensor, region: Tensor) -> Tensor:
    """The mean squared error in each crop's region."""
    return ((cleaned - clean).square().mean(1, keepdim=True) * region).sum((1, 2, 3)) / region.sum((1, 2, 3))


class CleaningRecipe(Recipe[Preset]):
    def __init__(self, preset: Preset, setting: Setting, network: nn.Module) -> None:
        super().__init__(preset, setting)
        self.network = network
        self.add_optimiser(self.network, "optimiser")
        self.real_stains = list(setting.stains.absorbances.values()) if setting.stains else []
        paintings = [painting.image for painting in setting.corpus.paintings]
        self.source = ExampleSource(paintings, self.real_stains, preset.coloured)

    @abstractmethod
    def cleaned(self, network: nn.Module, stained: Tensor, region: Tensor) -> Tensor:
        """RGB on 0..1, in and out."""

    def _batch(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor]:
        """Stained, region and clean. The scanner's noise is in both pictures: it is not to be removed."""
        device = self.setting.device
        stained = image_batch([example.stained for example in examples], device)
        region = upload(np.stack([example.region for example in examples]), device)[:, None].float()
        absorbance = upload(np.stack([example.absorbance for example in examples]), device)
        return stained, region, stained * absorbance.permute(0, 3, 1, 2).exp()

    def step(self, rng: np.random.Generator, progress: float) -> Losses:
        preset, device = self.preset, self.setting.device
        stained, region, clean = self._batch(
            [self.source.draw(rng, preset.side) for _ in range(preset.crops)]
        )
        with torch.autocast(device.type, torch.bfloat16, preset.bfloat16):
            cleaned = self.cleaned(self.network, stained, region)
        # A logarithm, as in PSNR, so that faint stains and clean paint count as much as dense stains.
        # Its floor begins high, or the network would learn only to leave everything as it is.
        floor = 1e-4 + 3e-3 * max(0, 1 - 10 * progress) ** 2
        weight = region.mean((1, 2, 3)).sqrt()
        loss = (weight * (_errors(cleaned, clean, region) + floor).log()).sum() / weight.sum()
        self.optimiser.step(loss)
        return {"loss": loss.detach()}

    @torch.no_grad()
    def validate(self, network: nn.Module, paintings: Mapping[str, Painting]) -> Validation:
        """The picture has a column a crop: stained, cleaned, and the truth."""
        examples = []
        for name, painting in paintings.items():
            source, rng = ExampleSource([painting.image], self.real_stains), rng_for("validation", name)
            examples += [source.draw(rng, self.preset.side) for _ in range(_CHECKS)]
        stained, region, clean = self._batch([each for each in examples if each.absorbance.any()])
        cleaned = torch.lerp(stained, self.cleaned(network, stained, region), region)
        results = {
            "stained": stained,
            "cleaned": cleaned,
            "clean paint marked": self.cleaned(network, clean, region),
        }
        scores = {
            f"PSNR, {label}": (-10 * _errors(result, clean, region).clamp_min(1e-6).log10()).mean().item()
            for label, result in results.items()
        }
        picture = np.hstack(
            to_images(torch.cat([stained, cleaned, clean], 2)[: PICTURED * _CHECKS : _CHECKS])
        )
        return Validation(scores, picture, "inside the region, on stains like those of training")


class CleanerRecipe(CleaningRecipe[CleanerPreset]):
    def __init__(self, preset: CleanerPreset, setting: Setting) -> None:
        super().__init__(preset, setting, setting.place(Cleaner(preset.widths)))

    def cleaned(self, network: nn.Module, stained: Tensor, region: Tensor) -> Tensor:
        # Ours learns in mixed precision on any GPU that has it.
        with self.setting.autocast() if network.training and stained.is_cuda else nullcontext():
            return network(stained, region)
