"""The one recipe of the networks that fill a hole in a single pass. Each weights the losses its own way."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from inkmend.core.networks.backbones import vgg16
from inkmend.core.seeds import derive_seed
from inkmend.datasets.dataset import Painting
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.networks.inpainter import Inpainter
from inkmend.methods.training.crops import Crops
from inkmend.methods.training.discriminators import PatchDiscriminator, SoftMaskDiscriminator
from inkmend.methods.training.graphs import graphed
from inkmend.methods.training.losses import (
    difficulty,
    hole_mean,
    perceptual_loss,
    style_loss,
    total_variation,
    vgg_features,
)
from inkmend.methods.training.phases import InpaintingPlan, Phase
from inkmend.methods.training.plan import Optimisation
from inkmend.methods.training.recipe import Recipe, Setting, Validation, validate_method


class InpaintingRecipe(Recipe[InpaintingPlan]):
    def __init__(self, preset: InpaintingPlan, setting: Setting) -> None:
        super().__init__(preset, setting)
        vgg16(setting.device)  # so that missing weights are reported now, and not in the closing phase
        self.crops = Crops([painting.image for painting in setting.corpus.paintings], None, setting.masks)
        self.network = self._network()
        kind = SoftMaskDiscriminator if preset.discriminator == "soft-mask" else PatchDiscriminator
        torch.manual_seed(derive_seed(setting.seed, "discriminator"))  # the same beside any network
        self.add_optimiser(self.network)
        steady = Optimisation(
            optimiser="adam", rate=preset.discriminator_rate, betas=preset.discriminator_betas, fine_tuning=1
        )
        self.add_discriminator(kind(preset.discriminator_width), steady)
        self.learn = graphed(self._learn, setting.device)

    def _network(self) -> nn.Module:
        """On its device."""
        architecture = self.preset.architecture
        return self.setting.place(import_module(type(architecture).__module__).Generator(architecture))

    def _predict(self, images: Tensor, hole: Tensor) -> Tensor:
        """Our networks blank the hole themselves."""
        with self.setting.autocast():
            output = self.network(images, hole).float()
        composited = self.preset.composited or self.preset.architecture.framed
        return torch.lerp(images, output, hole) if composited else output

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        phase = [phase for phase in self.preset.phases if phase.start <= progress][-1]
        batch = self.crops.draw(phase.batches, rng, self.setting.device)
        return self.learn(phase, batch.images, batch.hole)

    def _learn(self, phase: Phase, images: Tensor, hole: Tensor) -> dict[str, Tensor]:
        output = self._predict(images, hole)
        subset = (maps[: phase.judged_crops] for maps in (output, images, hole))
        terms = _pixel_terms(phase, output, images, hole) | self._feature_terms(phase, *subset)
        loss = torch.stack([getattr(phase, name) * term for name, term in terms.items()]).sum()
        self.optimiser.step(loss)
        return {name: term.detach() for name, term in {"loss": loss, **terms}.items()}

    def _feature_terms(self, phase: Phase, fake: Tensor, real: Tensor, hole: Tensor) -> dict[str, Tensor]:
        """Those of VGG and of the discriminator, which takes its own step first."""
        terms = {}
        shown = torch.lerp(real, fake, hole) if self.preset.discriminator == "soft-mask" else fake
        if phase.adversarial or phase.matching:
            with self.setting.autocast():
                discriminator_loss = self.discriminator.own_loss(real, shown.detach(), hole)
            self.discriminator_optimiser.step(discriminator_loss)
        with self.setting.autocast():
            if phase.perceptual or phase.style:
                features = [vgg_features(images, self.preset.vgg_stages) for images in (fake, real)]
                terms["perceptual"], terms["style"] = perceptual_loss(*features), style_loss(*features)
            if phase.adversarial:
                terms["adversarial"] = self.discriminator.generator_loss(shown, hole)
            if phase.matching:
                terms["matching"] = self.discriminator.matching_loss(real, fake)
        return terms

    def validate(self, network: Any, paintings: Mapping[str, Painting]) -> Validation:
        return validate_method(
            Inpainter(network, network.plan.accepted_sizes, self.setting.device), paintings
        )


def _pixel_terms(phase: Phase, output: Tensor, images: Tensor, hole: Tensor) -> dict[str, Tensor]:
    error = (output - images).abs()
    terms = {"l1": error.mean() / hole.mean()}
    if phase.known or phase.hole:
        terms["known"], terms["hole"] = (error * (1 - hole)).mean(), (error * hole).mean()
    if phase.squared:
        floor = difficulty(images, smooth_fill(images, hole), hole)
        terms["squared"] = (hole_mean(error.square(), hole) / floor).mean()
    if phase.total_variation:
        terms["total_variation"] = total_variation(torch.lerp(images, output, hole))
    return terms
