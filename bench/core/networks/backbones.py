"""The ImageNet-era and self-supervised networks that metrics, losses and guidance share.

Each is loaded strictly, frozen, and kept once a device.
"""

from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.networks.pretrained import DINOV2, RESNET50, VGG16, fetch
from inkmend.core.networks.tensors import channel_values

DINOV2_WIDTH = 384
DINOV2_PATCH = 14
_DEPTH = 12  # DINOv2's blocks
_HEADS = 6
_GRID = 37  # its patches a side in training
_VGG_STAGES = ((3, 64, 64), (64, 128, 128), (128, 256, 256, 256), (256, 512, 512, 512), (512, 512, 512, 512))

Network = TypeVar("Network", bound=nn.Module)


def standardise(images: Tensor) -> Tensor:
    """RGB on 0..1 to ImageNet's mean and deviation."""
    mean = channel_values((0.485, 0.456, 0.406), images.device, images.dtype)
    deviation = channel_values((0.229, 0.224, 0.225), images.device, images.dtype)
    return (images - mean) / deviation


def frozen(network: Network, device: torch.device) -> Network:
    network.eval().requires_grad_(False)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


@cache
def vgg16(device: torch.device) -> nn.Sequential:
    """torchvision's `vgg16().features`: 31 layers that take standardised RGB. The ReLUs work in place."""
    features = nn.Sequential()  # built here because importing torchvision takes seconds
    for widths in _VGG_STAGES:
        for before, after in pairwise(widths):
            features.extend([nn.Conv2d(before, after, 3, padding=1, device="meta"), nn.ReLU(inplace=True)])
        features.append(nn.MaxPool2d(2, 2))
    with safe_open(fetch(VGG16), "pt") as file:
        state = {key: file.get_tensor(f"features.{key}") for key in features.state_dict()}
    features.load_state_dict(state, assign=True)
    return frozen(features, device)


@cache
def resnet50(device: torch.device) -> nn.Module:
    """Standardised RGB to the 2048 pooled features."""
    from torchvision import models

    with torch.device("meta"):
        network = models.resnet50()
    network.load_state_dict(load_file(fetch(RESNET50)), assign=True)
    network.fc = nn.Identity()
    return frozen(network, device)


class Tokens(NamedTuple):
    last_hidden_state: Tensor  # N x tokens x 384, under the name that transformers gives it


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-6), nn.LayerNorm(width, eps=1e-6)
        self.query, self.key, self.value, self.dense = (nn.Linear(width, width) for _ in range(4))
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.layer_scale1, self.layer_scale2 = (nn.Parameter(torch.empty(width)) for _ in range(2))

    def forward(self, tokens: Tensor, wanted: slice) -> Tensor:
        normed = self.norm1(tokens)
        query, key, value = (
            part.unflatten(2, (_HEADS, -1)).transpose(1, 2)
            for part in (self.query(normed[:, wanted]), self.key(normed), self.value(normed))
        )
        # Written out, because the fused kernels on CUDA do not heed the switch that turns TF32 off.
        attended = ((query * query.shape[3] ** -0.5) @ key.mT).softmax(3) @ value
        tokens = tokens[:, wanted].addcmul(self.layer_scale1, self.dense(attended.transpose(1, 2).flatten(2)))
        return tokens.addcmul(self.layer_scale2, self.fc2(F.gelu(self.fc1(self.norm2(tokens)))))


class Dinov2(nn.Module):
    """ViT-S/14 (Oquab et al. 2024), equal to a library's, whose import takes as long as twenty images."""

    def __init__(self) -> None:
        super().__init__()
        self.projection = nn.Conv2d(3, DINOV2_WIDTH, DINOV2_PATCH, DINOV2_PATCH)
        self.cls_token = nn.Parameter(torch.empty(1, 1, DINOV2_WIDTH))
        self.position_embeddings = nn.Parameter(torch.empty(1, 1 + _GRID**2, DINOV2_WIDTH))
        self.layer = nn.ModuleList(_Block(DINOV2_WIDTH) for _ in range(_DEPTH))
        self.layernorm = nn.LayerNorm(DINOV2_WIDTH, eps=1e-6)

    def forward(self, images: Tensor, wanted: slice = slice(None)) -> Tokens:
        """Standardised RGB to the `wanted` of its tokens, which are the class token and then the patches."""
        patches = self.projection(images)
        grid = self.position_embeddings[:, 1:].unflatten(1, (_GRID, _GRID)).permute(0, 3, 1, 2)
        patches = patches + F.interpolate(grid, patches.shape[2:], mode="bicubic")
        first = (self.cls_token + self.position_embeddings[:, :1]).expand(len(images), -1, -1)
        tokens = torch.cat([first, patches.flatten(2).mT], 1)
        for depth, block in enumerate(self.layer, 1):
            tokens = block(tokens, wanted if depth == _DEPTH else slice(None))
        return Tokens(self.layernorm(tokens))


def _renamed(published: dict[str, Tensor]) -> dict[str, Tensor]:
    """The published weights under this module's names. The mask token serves only in training."""
    wrappers = {"embeddings", "patch_embeddings", "encoder", "attention", "output", "mlp", "lambda1"}
    return {
        ".".join(word for word in key.split(".") if word not in wrappers): value
        for key, value in published.items()
        if key != "embeddings.mask_token"
    }


@cache
def dinov2(device: torch.device) -> Dinov2:
    with torch.device("meta"):
        network = Dinov2()
    network.load_state_dict(_renamed(load_file(fetch(DINOV2))), assign=True)
    return frozen(network, device)
