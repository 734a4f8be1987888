"""The semantic, geometry and cycle losses: lines 5, 6 and 8 of Algorithm 2."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.networks.backbones import DINOV2_PATCH, dinov2, standardise
from inkmend.methods.sketching.presets import Semantic
from inkmend.methods.sketching.published import CLIP_SIDE, clip

Encoder = Callable[[Tensor], Tensor]
"""Square RGB images on 0..1 to one embedding each."""


def encoder(name: Semantic, device: torch.device) -> Encoder:
    network = clip(device) if name == "clip" else dinov2(device)

    def by_clip(images: Tensor) -> Tensor:
        from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

        mean, deviation = images.new_tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD])[..., None, None]
        return network((_resized(images, CLIP_SIDE) - mean) / deviation).image_embeds

    def by_dinov2(images: Tensor) -> Tensor:
        side = max(round(images.shape[2] / DINOV2_PATCH), 1) * DINOV2_PATCH
        return network(standardise(_resized(images, side))).last_hidden_state[:, 0]

    return by_clip if name == "clip" else by_dinov2


def _resized(images: Tensor, side: int) -> Tensor:
    return F.interpolate(images, (side, side), mode="bilinear", antialias=True)


def semantic_loss(encode: Encoder, images: Tensor, sketches: Tensor) -> Tensor:
    return 1 - F.cosine_similarity(encode(images).float(), encode(sketches.expand_as(images)).float()).mean()


def geometry_loss(sketches: Tensor, depth: Tensor) -> Tensor:
    """The squared length of the difference between their gradients, by forward differences."""
    difference = sketches - depth
    return difference.diff(dim=2).square().mean() + difference.diff(dim=3).square().mean()


def cycle_loss(recovered: Tensor, planes: Tensor, centred: bool) -> Tensor:
    error = recovered - planes
    return (error - error.mean((2, 3), keepdim=True) if centred else error).abs().mean()
