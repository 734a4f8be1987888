"""The ImageNet-era and self-supervised networks that metrics, losses and guidance share.

Each is loaded strictly, frozen, and kept once a device.
"""

from functools import cache
from itertools import pairwise
from typing import TypeVar

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from inkmend.core.networks import vit
from inkmend.core.networks.pretrained import DINOV2, RESNET50, VGG16, fetch
from inkmend.core.networks.tensors import channel_values

DINOV2_WIDTH = vit.WIDTH
DINOV2_PATCH = vit.PATCH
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


@cache
def dinov2(device: torch.device) -> vit.Dinov2:
    with torch.device("meta"):
        network = vit.Dinov2()
    network.load_state_dict(vit.renamed(load_file(fetch(DINOV2))), assign=True)
    return frozen(network, device)
