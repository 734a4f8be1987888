"""Training SPADE, CLADE and OASIS, each against its own discriminator."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.baselines import clade, oasis, spade
from inkmend.baselines.labels import LabelReader
from inkmend.baselines.synthesiser import Synthesiser
from inkmend.baselines.training.synthesis_crops import WholeCrops
from inkmend.baselines.training.synthesis_discriminators import (
    MultiScalePatches,
    PatchDiscriminator,
    Segmenting,
)
from inkmend.baselines.training.synthesis_presets import Preset
from inkmend.core.networks.backbones import vgg16
from inkmend.core.seeds import rng_for
from inkmend.datasets.dataset import Painting
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.training.graphs import graphed
from inkmend.methods.training.losses import vgg_features
from inkmend.methods.training.maps import read_maps
from inkmend.methods.training.optimiser import Optimiser
from inkmend.methods.training.recipe import Setting, Stateful, Validation
from inkmend.methods.training.validation import validate_method

Generator = spade.Decoder | oasis.Generator

_SETTLING_BATCHES = 51  # as OASIS has it


def generator(plan: spade.Architecture | clade.Architecture | oasis.Architecture) -> Generator:
    if isinstance(plan, oasis.Architecture):
        return oasis.Generator(plan)
    return clade.Generator(plan) if isinstance(plan, clade.Architecture) else spade.Generator(plan)


def _initialise(network: nn.Module, gain: float) -> None:
    for name, weight in network.named_parameters():
        if weight.dim() == 4:
            nn.init.xavier_normal_(weight, gain)
        elif name.endswith("bias"):
            nn.init.zeros_(weight)


def _keep_statistics(network: nn.Module) -> None:
    """The statistics of a few small crops are far from the running ones, which are those of every run."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()


class SynthesisRecipe:
    def __init__(self, preset: Preset, setting: Setting) -> None:
        self.preset, self.setting, self.guide = preset, setting, Guide(setting.device, setting.guidance)
        if preset.losses.stages:
            vgg16(setting.device)  # so that missing weights are reported before the maps are read
        images = [painting.image for painting in setting.corpus.paintings]
        self.crops = WholeCrops(images, read_maps(setting)[0], preset.eased)
        self.network = generator(preset.architecture)
        plan = preset.rival
        self.discriminator = (
            MultiScalePatches(plan) if isinstance(plan, PatchDiscriminator) else Segmenting(plan)
        )
        for network in (self.network, self.discriminator):
            if preset.gain:
                _initialise(network, preset.gain)
            setting.place(network)
        self.optimiser = Optimiser(self.network, preset.optimisation)
        self.discriminator_optimiser = Optimiser(self.discriminator, preset.rival_optimisation)
        self.parts: dict[str, Stateful] = {
            "descent": self.optimiser,
            "discriminator": self.discriminator,
            "discriminator descent": self.discriminator_optimiser,
        }
        self.learn = graphed(self._learn, setting.device)

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        return self.learn(progress >= self.preset.steady_from, *self._draw(rng))

    def _learn(self, steady: bool, real: Tensor, labels: Tensor, conditions: Tensor) -> dict[str, Tensor]:
        if steady:
            _keep_statistics(self.network)
        fake = self._paint(self.network, conditions)
        with self.setting.autocast():
            discriminator_loss = self.discriminator.own_loss(real, fake.detach(), labels)
        self.discriminator_optimiser.step(discriminator_loss)
        with self.setting.autocast():
            terms = self.discriminator.generator_terms(real, fake, labels) | self._likeness(real, fake)
        loss = torch.stack([getattr(self.preset.losses, name) * term for name, term in terms.items()]).sum()
        self.optimiser.step(loss)
        return {
            name: term.detach()
            for name, term in {"loss": loss, **terms, "discriminator": discriminator_loss}.items()
        }

    def _draw(self, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """Real crops, their label maps, and those as the network takes them."""
        batch = self.crops.draw(self.preset.batches, rng, self.setting.device)
        assert batch.labels is not None
        conditions = self.network.condition(batch.labels, partial(torch.randn, device=self.setting.device))
        return batch.images, batch.labels, self.network.plan.accepted_sizes.padded(conditions)

    def _paint(self, network: Generator, conditions: Tensor) -> Tensor:
        with self.setting.autocast():
            return network(conditions).float()

    def _likeness(self, real: Tensor, fake: Tensor) -> dict[str, Tensor]:
        losses, terms = self.preset.losses, {"l1": F.l1_loss(fake, real)}
        if losses.perceptual:
            inner = slice(losses.margin, real.shape[2] - losses.margin)
            ours, theirs = (
                vgg_features(each[..., inner, inner], len(losses.stages)) for each in (fake, real)
            )
            stages = zip(losses.stages, ours, theirs, strict=True)
            terms["perceptual"] = torch.stack([weight * F.l1_loss(a, b) for weight, a, b in stages]).sum()
        return terms

    @torch.no_grad()
    def settle(self, network: Generator) -> None:
        """Fit the spectral vectors, and batch statistics that were still moving, to averaged weights."""
        network.train()
        if self.preset.steady_from < 1:
            _keep_statistics(network)
        rng = rng_for(self.setting.seed, "settling")
        for _ in range(_SETTLING_BATCHES):
            self._paint(network, self._draw(rng)[2])
        network.eval()

    def validate(self, network: Generator, paintings: Mapping[str, Painting]) -> Validation:
        if self.preset.average:
            self.settle(network)
        method = Synthesiser(network, LabelReader(str(self.setting.device), self.setting.guidance))
        return validate_method(method, paintings, lambda each: self.guide.read(each.image, each.labels))
