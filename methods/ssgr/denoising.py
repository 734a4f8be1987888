"""The training step that SSGR and SDM share: the hybrid loss, and more on the image it implies."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor

from inkmend.core.networks.backbones import vgg16
from inkmend.core.networks.tensors import upload
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.ssgr.canvas import canvas_for
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.diffusion import TRAINING_STEPS, Diffusion
from inkmend.methods.ssgr.discriminator import VGG_STAGES, ClassDiscriminator
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.ssgr.presets import Preset
from inkmend.methods.ssgr.repainting import repainted
from inkmend.methods.training.crops import Batch, Crops
from inkmend.methods.training.graphs import graphed
from inkmend.methods.training.losses import perceptual_loss, style_loss, vgg_features
from inkmend.methods.training.optimiser import Optimiser
from inkmend.methods.training.plan import Optimisation
from inkmend.methods.training.recipe import Setting, Stateful

_DISCRIMINATOR = Optimisation(optimiser="adam", rate=5e-4, betas=(0.5, 0.99), fine_tuning=1)


class Denoising(ABC):
    def __init__(self, preset: Preset, setting: Setting, crops: Crops) -> None:
        self.preset, self.setting, self.crops = preset, setting, crops
        self.guide = Guide(setting.device, setting.guidance)
        self.repainted = round(preset.stages.repainted * preset.batches.count)
        if preset.stages.closing_from < 1:
            vgg16(setting.device)  # so that missing weights are reported now, and not in the closing phase
        self.diffusion = Diffusion(preset.architecture.schedule, preset.architecture.prediction)
        self.network = UNet(preset.architecture)
        setting.place(self.network)
        self.optimiser = Optimiser(self.network, preset.optimisation)
        self.parts: dict[str, Stateful] = {"descent": self.optimiser}
        if preset.stages.adversarial:
            setting.place(discriminator := ClassDiscriminator())
            self.discriminator = discriminator, Optimiser(discriminator, _DISCRIMINATOR)
            self.parts |= dict(
                zip(("discriminator", "discriminator descent"), self.discriminator, strict=True)
            )
        self.learn = graphed(self._learn, setting.device)

    def draw(self, rng: np.random.Generator) -> Batch:
        return self.crops.draw(self.preset.batches, rng, self.setting.device)

    @abstractmethod
    def pose(self, batch: Batch, rng: np.random.Generator, progress: float) -> tuple[Tensor, Conditions]:
        """Each crop's hole, and what the network is told about it. The `repainted` crops come last."""

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        stages, batch, device = self.preset.stages, self.draw(rng), self.setting.device
        if self.repainted:
            batch = repainted(batch, self.repainted, self.crops, self.preset.batches, rng)
        hole, conditions = self.pose(batch, rng, progress)
        shares = (1 - rng.random(len(hole))) ** (1 / stages.noise_bias)
        t = upload(np.ceil(shares * TRAINING_STEPS).astype(np.int64) - 1, device)
        judged = upload(rng.permutation(len(hole))[: stages.closing_crops], device)
        stage = stages.closing_from < 1 and progress >= stages.closing_from, progress >= stages.dropout_from
        given = vars(conditions.seen_by(self.preset.architecture)).values()
        return self.learn(stage, batch.images, batch.labels, hole, t, judged, *given)

    def _learn(self, stage: tuple[bool, bool], *tensors: Tensor) -> dict[str, Tensor]:
        (closing, second), (images, labels, hole, t, judged, *given) = stage, tensors
        stages, diffusion, conditions = self.preset.stages, self.diffusion, Conditions(*given)
        canvas = canvas_for(self.preset.architecture, images, hole)
        clean = canvas.encode(images)
        noise = torch.randn_like(clean)
        noisy = diffusion.noised(clean, noise, t)
        inputs = canvas.inputs(noisy, diffusion.amplitudes(t)[0], conditions)
        with self.setting.autocast():
            output = self.network(inputs, t, self.network.steer(conditions))

        error = diffusion.squared_error(output[:, :3], clean, noise, t) * canvas.weight(images)
        terms = {
            "squared": canvas.mean(error),
            "bound": canvas.mean(diffusion.variational_bound(output, clean, noisy, t)),
        }
        loss = terms["squared"] + terms["bound"]  # Eq. 12
        if closing:
            implied = torch.lerp(images, canvas.decode(diffusion.denoised(output[:, :3], noisy, t)), hole)
            undrawn, mapped = hole * (1 - conditions.drawn), conditions.semantic.sum(1, keepdim=True)
            seen = (each[judged] for each in (implied, images, labels, undrawn, mapped))
            for name, term in self._closing_terms(*seen).items():
                terms[name], loss = term, loss + getattr(stages, name) * term
        self.optimiser.step(loss, stages.second_rate if second else 1)
        return {name: term.detach() for name, term in {"loss": loss, **terms}.items()}

    def _closing_terms(
        self, implied: Tensor, images: Tensor, labels: Tensor, where: Tensor, mapped: Tensor
    ) -> dict[str, Tensor]:
        with self.setting.autocast():
            fake, real = (vgg_features(each, VGG_STAGES) for each in (implied, images))
            terms = {"perceptual": perceptual_loss(fake, real), "style": style_loss(fake, real)}
        if self.preset.stages.adversarial:
            discriminator, optimiser = self.discriminator
            with self.setting.autocast():
                own_loss = discriminator.own_loss(real, fake, labels, where)
            optimiser.step(own_loss)
            with self.setting.autocast():
                terms["adversarial"] = discriminator.generator_loss(fake, labels, where, mapped)
        return terms
