"""Training TCSMAF: the four losses of Eq. 16, against a discriminator."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from inkmend.core.backbones import vgg16
from inkmend.datasets.dataset import Painting
from inkmend.methods.frame import smooth_fill
from inkmend.methods.tcsmaf.method import Tcsmaf
from inkmend.methods.tcsmaf.network import Generator
from inkmend.methods.tcsmaf.presets import Preset
from inkmend.methods.training.crops import Crops
from inkmend.methods.training.losses import PatchDiscriminator, difficulty, hole_mean, perceptual_and_style
from inkmend.methods.training.optimiser import Descent
from inkmend.methods.training.plan import Optimisation
from inkmend.methods.training.recipe import Setting, Stateful, Validation
from inkmend.methods.training.validation import validate_method


def total_variation(images: Tensor) -> Tensor:
    """The mean absolute step between neighbouring pixels, down plus across."""
    return images.diff(dim=2).abs().mean() + images.diff(dim=3).abs().mean()


class TcsmafRecipe:
    def __init__(self, preset: Preset, setting: Setting) -> None:
        self.preset, self.setting = preset, setting
        vgg16(
            setting.device
        )  # so that missing weights are reported now, and not when the closing phase starts
        self.crops = Crops([painting.image for painting in setting.corpus.paintings], None)
        self.network = Generator(preset.architecture)
        self.discriminator = PatchDiscriminator(preset.discriminator_width)
        setting.place(self.network)
        setting.place(self.discriminator)
        self.descent = Descent(self.network, preset.optimisation)
        rival = Optimisation(optimiser="adam", rate=preset.discriminator_rate, betas=(0.1, 0.9))
        self.rival_descent = Descent(self.discriminator, rival)
        self.parts: dict[str, Stateful] = {
            "descent": self.descent,
            "discriminator": self.discriminator,
            "discriminator descent": self.rival_descent,
        }

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        phase = [phase for phase in self.preset.phases if phase.start <= progress][-1]
        batch = self.crops.draw(phase.batches, rng, self.setting.device)
        images, hole = batch.images, batch.hole
        with self.setting.autocast():
            output = self.network(images, hole).float()
        if self.preset.architecture.framed:  # it has nothing to learn outside the hole
            output = torch.lerp(images, output, hole)

        terms = {"l1": (output - images).abs().mean() / hole.mean()}
        if phase.squared:
            floor = difficulty(images, smooth_fill(images, hole), hole)
            terms["squared"] = (hole_mean((output - images).square(), hole) / floor).mean()
        if phase.total_variation:  # on the scale of the L1 term
            terms["total_variation"] = total_variation(output) / hole.mean()
        if phase.perceptual or phase.style or phase.adversarial:
            real, fake = images[: phase.judged_crops], output[: phase.judged_crops]
            with self.setting.autocast():
                rival_loss = self.discriminator.own_loss(real, fake)
            self.rival_descent.step(rival_loss, progress)
            with self.setting.autocast():
                terms["perceptual"], terms["style"] = perceptual_and_style(fake, real, self.preset.vgg_stages)
                terms["adversarial"] = self.discriminator.generator_loss(fake)

        loss = torch.stack([getattr(phase, name) * term for name, term in terms.items()]).sum()
        self.descent.step(loss, progress)
        return {name: term.item() for name, term in {"loss": loss, **terms}.items()}

    def validate(self, network: Generator, paintings: Mapping[str, Painting]) -> Validation:
        return validate_method(Tcsmaf(network, self.setting.device), paintings)
