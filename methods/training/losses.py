"""Losses that several recipes share."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.networks.backbones import standardise, vgg16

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


def perceptual_loss(output: Sequence[Tensor], target: Sequence[Tensor]) -> Tensor:
    """L1 between VGG-16 features, summed over the stages."""
    return torch.stack([F.l1_loss(ours, theirs) for ours, theirs in zip(output, target, strict=True)]).sum()


def style_loss(output: Sequence[Tensor], target: Sequence[Tensor]) -> Tensor:
    """Likewise between their Gram matrices, from the second stage."""
    return perceptual_loss(*([_gram(stage) for stage in stages[1:]] for stages in (output, target)))


def total_variation(images: Tensor) -> Tensor:
    """The mean absolute difference between neighbours across, plus that down."""
    return images.diff(dim=3).abs().mean() + images.diff(dim=2).abs().mean()


def balanced_cross_entropy(logits: Tensor, labels: Tensor, where: Tensor | float = 1.0) -> Tensor:
    """Towards "real, of its class" at each pixel, with every class in the batch counting alike.

    Logit 0 stands for "fake". `where` is N x 1 x H x W, and 0 at pixels that do not count.
    """
    classes = torch.arange(logits.shape[1], device=labels.device)[:, None, None]
    targets = (labels[:, None] + 1 == classes) * where
    counts = targets.sum((0, 2, 3))
    losses = -(targets * logits.log_softmax(1)).sum((0, 2, 3)) / counts.clamp_min(1)
    return losses.sum() / counts.count_nonzero().clamp_min(1)
