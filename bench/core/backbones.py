"""The ImageNet-era and self-supervised networks that metrics, losses and guidance share.

Each is loaded strictly, frozen, and kept once a device.
"""

from functools import cache
from typing import Any, TypeVar

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from inkmend.core.parts import DINOV2, RESNET50, VGG16
from inkmend.core.pretrained import fetch

DINOV2_WIDTH = 384
DINOV2_PATCH = 14

Network = TypeVar("Network", bound=nn.Module)


def standardise(images: Tensor) -> Tensor:
    """RGB on 0..1 to ImageNet's mean and deviation."""
    mean = images.new_tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
    deviation = images.new_tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)
    return (images - mean) / deviation


def frozen(network: Network, device: torch.device) -> Network:
    network.eval().requires_grad_(False)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


@cache
def vgg16(device: torch.device) -> nn.Sequential:
    """torchvision's `vgg16().features`: 31 layers that take standardised RGB. The ReLUs work in place."""
    from torchvision import models

    with torch.device("meta"):
        features = models.vgg16().features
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
def dinov2(device: torch.device) -> nn.Module:
    """DINOv2 ViT-S/14. On standardised RGB, `.last_hidden_state` is the class token, then the patches."""
    from transformers import Dinov2Config, Dinov2Model
    from transformers.utils import logging

    state = load_file(fetch(DINOV2))
    config = Dinov2Config(hidden_size=DINOV2_WIDTH, num_attention_heads=6, image_size=518)
    logging.disable_progress_bar()
    # Only from_pretrained knows how this release of transformers renames the published keys.
    loaded: Any = Dinov2Model.from_pretrained(None, config=config, state_dict=state, output_loading_info=True)
    network, report = loaded
    if any(report.values()):
        raise RuntimeError(f"DINOv2's weights do not fit this release of transformers: {report}")
    return frozen(network, device)
