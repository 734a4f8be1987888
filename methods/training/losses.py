"""Losses that several recipes share."""

import torch
from torch import Tensor
from torch.nn import functional as F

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


def total_variation(images: Tensor) -> Tensor:
    """The mean absolute difference between neighbours across, plus that down."""
    return images.diff(dim=3).abs().mean() + images.diff(dim=2).abs().mean()
