"""Training SPADE, CLADE and OASIS, each against its own discriminator."""

from collections.abc import Mapping, Sequence
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.baselines import clade, oasis, spade
from inkmend.baselines.synthesiser import LabelReader, Synthesiser, all_labelled
from inkmend.baselines.training.synthesis_discriminators import MultiScalePatches, PatchSettings, Segmenting
from inkmend.baselines.training.synthesis_presets import Preset
from inkmend.core.arrays import Image, Labels
from inkmend.core.networks.backbones import vgg16
from inkmend.core.seeds import rng_for
from inkmend.datasets.dataset import Painting
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.training.crops import Batch, Crops
from inkmend.methods.training.graphs import graphed
from inkmend.methods.training.losses import vgg_features
from inkmend.methods.training.plan import Batches
from inkmend.methods.training.recipe import Recipe, Setting, Validation, read_maps, validate_method

Generator = spade.Decoder | oasis.Generator

_MOST_GAIN = 2.0  # more would turn the noise of a blank sheet into brushwork
_SETTLING_BATCHES = 51  # as OASIS has it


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
    """All of each crop is its hole. `eased` levels the paintings, and seeks out rare classes."""

    def __init__(self, images: Sequence[Image], labels: Sequence[Labels], eased: bool) -> None:
        maps = [all_labelled(each) for each in labels]
        super().__init__(levelled(images) if eased else images, maps)
        self._window = self.class_window if eased else self.any_window

    def draw(self, plan: Batches, rng: np.random.Generator, device: torch.device) -> Batch:
        windows = [self._window(rng, plan.side) for _ in range(plan.count)]
        images, labels = self.cut(windows, plan.model_copy(update={"recolour": False}), rng, device)
        return Batch(images, torch.ones_like(images[:, :1]), [window.source for window in windows], labels)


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


class SynthesisRecipe(Recipe[Preset]):
    def __init__(self, preset: Preset, setting: Setting) -> None:
        super().__init__(preset, setting)
        self.guide = Guide(setting.device, setting.guidance)
        if preset.losses.stages:
            vgg16(setting.device)  # so that missing weights are reported before the maps are read
        images = [painting.image for painting in setting.corpus.paintings]
        self.crops = WholeCrops(images, read_maps(setting)[0], preset.eased)
        self.network = generator(preset.architecture)
        plan = preset.rival
        discriminator = MultiScalePatches(plan) if isinstance(plan, PatchSettings) else Segmenting(plan)
        if preset.gain:
            _initialise(self.network, preset.gain)
            _initialise(discriminator, preset.gain)
        self.add_optimiser(setting.place(self.network))
        self.add_discriminator(discriminator, preset.rival_optimisation)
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
        method = Synthesiser(network, LabelReader(self.setting.device, self.setting.guidance))
        return validate_method(method, paintings, self.guide)
