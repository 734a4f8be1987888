"""Losses that several recipes share."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from inkmend.core.backbones import standardise, vgg16

_FIRST_RELUS = (1, 6, 11, 18, 25)  # of each stage of VGG-16


def hole_mean(values: Tensor, hole: Tensor) -> Tensor:
    """The mean over each image's hole."""
    return (values * hole).mean((1, 2, 3)) / hole.mean((1, 2, 3))


def difficulty(images: Tensor, fill: Tensor, hole: Tensor) -> Tensor:
    """The squared error that the smooth fill leaves in each hole, with a floor for blank paper.

    Dividing by it makes faint and bold paintings count alike, as they do in a mean of PSNRs.
    """
    return hole_mean((images - fill).square(), hole) + 0.04**2


def vgg_features(images: Tensor, stages: int) -> list[Tensor]:
    features, kept = standardise(images).contiguous(memory_format=torch.channels_last), []
    for index, layer in enumerate(vgg16(images.device)[: _FIRST_RELUS[stages - 1] + 1]):
        features = layer(features)
        if index in _FIRST_RELUS:
            kept.append(features.float())
    return kept


def _gram(features: Tensor) -> Tensor:
    flat = features.flatten(2)
    return flat @ flat.mT / flat[0].numel()


def perceptual_and_style(output: Tensor, target: Tensor, stages: int) -> tuple[Tensor, Tensor]:
    """L1 between VGG-16 features, and between their Gram matrices, summed over the first `stages` stages."""
    pairs = list(zip(vgg_features(output, stages), vgg_features(target, stages), strict=True))
    perceptual = torch.stack([F.l1_loss(ours, theirs) for ours, theirs in pairs]).sum()
    style = torch.stack([F.l1_loss(_gram(ours), _gram(theirs)) for ours, theirs in pairs[1:]]).sum()
    return perceptual, style


class PatchDiscriminator(nn.Module):
    """Five spectrally normalised 4x4 convolutions, with the non-saturating cross-entropy losses."""

    def __init__(self, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for index, (inputs, outputs) in enumerate(pairwise([3, width, 2 * width, 4 * width, 8 * width, 1])):
            conv = nn.Conv2d(inputs, outputs, 4, 2 if index < 3 else 1, 1, bias=False)
            layers += [spectral_norm(conv), nn.LeakyReLU(0.2)]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(2 * images - 1).float()

    def own_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        return (F.softplus(-self(real)).mean() + F.softplus(self(fake.detach())).mean()) / 2

    def generator_loss(self, fake: Tensor) -> Tensor:
        return F.softplus(-self(fake)).mean()


def total_variation(images: Tensor) -> Tensor:
    """The mean absolute difference between neighbours across, plus that down."""
    return images.diff(dim=3).abs().mean() + images.diff(dim=2).abs().mean()
