"""The training step that SSGR and SDM share: the hybrid loss, and more on the image it implies."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.networks.backbones import vgg16
from inkmend.core.networks.tensors import upload
from inkmend.datasets.classes import Class
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.ssgr.conditions import Conditions, canvas_for
from inkmend.methods.ssgr.diffusion import TRAINING_STEPS, Diffusion
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.ssgr.presets import Preset
from inkmend.methods.training.crops import Batch, Crops
from inkmend.methods.training.graphs import graphed
from inkmend.methods.training.losses import balanced_cross_entropy, perceptual_loss, style_loss, vgg_features
from inkmend.methods.training.plan import Batches, Optimisation
from inkmend.methods.training.recipe import Recipe, Setting

_DISCRIMINATOR = Optimisation(optimiser="adam", rate=5e-4, betas=(0.5, 0.99), fine_tuning=1)
_VGG_STAGES = 4
_CHANNELS = (128, 256, 512)  # of VGG's stages after the first
_WIDTH = 96  # of the discriminator
_STRIDE = 8  # of VGG's last stage


class ClassDiscriminator(nn.Module):
    """Names the class of real paint, as OASIS's does, on the frozen VGG-16's features.

    It learns from the training crops alone. The segmenter that judges a result is no part of any loss.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(nn.Conv2d(channels, _WIDTH, 1) for channels in _CHANNELS)
        self.layers = nn.Sequential(
            *(layer for d in (1, 2) for layer in (nn.Conv2d(_WIDTH, _WIDTH, 3, 1, d, d), nn.LeakyReLU(0.2))),
            nn.Conv2d(_WIDTH, 1 + len(Class), 1),
        )

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        """For each 8x8 pixels, the logit of "fake" and then those of the classes."""
        pooled = [
            F.avg_pool2d(F.leaky_relu(stage(maps / 4), 0.2), maps.shape[2] // features[-1].shape[2])
            for stage, maps in zip(self.stages, features[1:], strict=True)
        ]
        return self.layers(torch.stack(pooled).sum(0)).float()

    def own_loss(
        self, real: Sequence[Tensor], fake: Sequence[Tensor], labels: Tensor, where: Tensor
    ) -> Tensor:
        missed = -self([maps.detach() for maps in fake]).log_softmax(1)[:, :1]
        return balanced_cross_entropy(self(real), _coarse(labels)) + _mean(missed, _coarse(where))

    def generator_loss(self, fake: Sequence[Tensor], labels: Tensor, where: Tensor, mapped: Tensor) -> Tensor:
        """Paint is to pass as its class where that was given, and elsewhere as any real paint."""
        logits, named, unnamed = self(fake), _coarse(where * mapped), _coarse(where * (1 - mapped))
        caught = logits.logsumexp(1, keepdim=True) - logits[:, 1:].logsumexp(1, keepdim=True)
        return balanced_cross_entropy(logits, _coarse(labels), named) + _mean(caught, unnamed) / 2


def _mean(values: Tensor, where: Tensor) -> Tensor:
    return (values * where).sum() / where.sum().clamp_min(1)


def _coarse(maps: Tensor) -> Tensor:
    height, width = maps.shape[-2:]
    return maps[..., _STRIDE // 2 : height - 3 : _STRIDE, _STRIDE // 2 : width - 3 : _STRIDE]


class Denoising(Recipe[Preset]):
    def __init__(self, preset: Preset, setting: Setting, crops: Crops) -> None:
        super().__init__(preset, setting)
        self.crops, self.guide = crops, Guide(setting.device, setting.guidance)
        self.repainted = round(preset.stages.repainted * preset.batches.count)
        if preset.stages.closing_from < 1:
            vgg16(setting.device)  # so that missing weights are reported now, and not in the closing phase
        self.diffusion = Diffusion(preset.architecture.schedule, preset.architecture.prediction)
        self.network = setting.place(UNet(preset.architecture))
        self.add_optimiser(self.network)
        if preset.stages.adversarial:
            self.add_discriminator(ClassDiscriminator(), _DISCRIMINATOR)
        self.learn = graphed(self._learn, setting.device)

    def draw(self, rng: np.random.Generator) -> Batch:
        return self.crops.draw(self.preset.batches, rng, self.setting.device)

    @abstractmethod
    def hole_and_conditions(
        self, batch: Batch, rng: np.random.Generator, progress: float
    ) -> tuple[Tensor, Conditions]:
        """Each crop's hole, and what the network is told about it. The `repainted` crops come last."""

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        stages, batch, device = self.preset.stages, self.draw(rng), self.setting.device
        if self.repainted:
            batch = repainted(batch, self.repainted, self.crops, self.preset.batches, rng)
        hole, conditions = self.hole_and_conditions(batch, rng, progress)
        shares = (1 - rng.random(len(hole))) ** (1 / stages.noise_bias)
        t = upload(np.ceil(shares * TRAINING_STEPS).astype(np.int64) - 1, device)
        subset = upload(rng.permutation(len(hole))[: stages.closing_crops], device)
        closing = stages.closing_from < 1 and progress >= stages.closing_from
        stage = closing, progress >= stages.dropout_from
        given = vars(conditions.seen_by(self.preset.architecture)).values()
        return self.learn(stage, batch.images, batch.labels, hole, t, subset, *given)

    def _learn(self, stage: tuple[bool, bool], *tensors: Tensor) -> dict[str, Tensor]:
        (closing, second), (images, labels, hole, t, subset, *given) = stage, tensors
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
            seen = (each[subset] for each in (implied, images, labels, undrawn, mapped))
            for name, term in self._closing_terms(*seen).items():
                terms[name], loss = term, loss + getattr(stages, name) * term
        self.optimiser.step(loss, stages.second_rate if second else 1)
        return {name: term.detach() for name, term in {"loss": loss, **terms}.items()}

    def _closing_terms(
        self, implied: Tensor, images: Tensor, labels: Tensor, where: Tensor, mapped: Tensor
    ) -> dict[str, Tensor]:
        with self.setting.autocast():
            fake, real = (vgg_features(each, _VGG_STAGES) for each in (implied, images))
            terms = {"perceptual": perceptual_loss(fake, real), "style": style_loss(fake, real)}
        if self.preset.stages.adversarial:
            with self.setting.autocast():
                own_loss = self.discriminator.own_loss(real, fake, labels, where)
            self.discriminator_optimiser.step(own_loss)
            with self.setting.autocast():
                terms["adversarial"] = self.discriminator.generator_loss(fake, labels, where, mapped)
        return terms


def repainted(batch: Batch, count: int, crops: Crops, plan: Batches, rng: np.random.Generator) -> Batch:
    """`batch` with its last `count` crops replaced by ones with a wide hole, and no sketch in it.

    In a painting the paint around a hole foretells its class, so a network can do without the map. Half of
    these holes are therefore filled from another painting, with that one's labels.
    """
    assert batch.labels is not None
    device, kept = batch.images.device, len(batch.images) - count
    windows = [crops.class_window(rng, plan.side) for _ in range(count)]
    donors, labels = crops.cut(windows, plan, rng, device)
    assert labels is not None
    hole, moved = _wide_holes(count, plan.side, rng, device), rng.random(count) < 0.5
    hosts = upload(moved, device).view(-1, 1, 1, 1)
    # Seamless cloning: the donor's brushwork on a tone that meets the host's at the rim.
    gap = smooth_fill(batch.images[kept:] - donors, hole)
    images = torch.where(hosts, (donors + gap).clamp(0, 1), donors)
    labels = torch.where((hosts & (hole == 0))[:, 0], batch.labels[kept:], labels)
    sources = np.where(moved, batch.sources[kept:], [window.source for window in windows]).tolist()
    return Batch(
        torch.cat([batch.images[:kept], images]),
        torch.cat([batch.hole[:kept], hole]),
        batch.sources[:kept] + sources,
        torch.cat([batch.labels[:kept], labels]),
    )


def _wide_holes(count: int, side: int, rng: np.random.Generator, device: torch.device) -> Tensor:
    """From ellipses to boxes, half to nine tenths of the side across."""
    shapes = rng.uniform([-0.2, -0.2, 0.5, 0.5, 2], [0.2, 0.2, 0.9, 0.9, 6], (count, 5))
    y, x, height, width, power = upload(shapes, device).float()[..., None, None].split(1, 1)
    across = torch.linspace(-1, 1, side, device=device)
    return (
        ((across[:, None] - y) / height).abs() ** power + ((across - x) / width).abs() ** power < 1
    ).float()
