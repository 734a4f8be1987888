"""What a sketch extractor is, and the classical one: XDoG (Winnemöller et al., 2012)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.networks.tensors import channel_values

_LINE_SIGMA = 0.6
_SURROUND_SIGMA = 2.0
_THRESHOLD = 0.004  # darkening below this is the grain of the paper
_STEEPNESS = 8.0
_RADIUS = 6


@dataclass(frozen=True)
class Extractor:
    """Depth is a step of its own: a large scan is drawn tile by tile, but its depth is read whole."""

    draw: Callable[[Tensor], Tensor]  # RGB on 0..1, then the depth if any, to N x 1 x H x W, dark on white
    depth: Callable[[Tensor], Tensor] | None = None  # RGB to N x 1 x H x W

    @torch.no_grad()
    def __call__(self, images: Tensor) -> Tensor:
        return self.draw(images if self.depth is None else torch.cat([images, self.depth(images)], 1))


def _gaussian(grey: Tensor, sigma: float) -> Tensor:
    taps = torch.exp(-((torch.arange(-_RADIUS, _RADIUS + 1, device=grey.device).to(grey) / sigma) ** 2) / 2)
    taps = taps / taps.sum()
    # One channel an image: a grouped convolution is many times faster than a batch of single planes.
    count = len(grey)
    planes = F.pad(grey, (_RADIUS,) * 4, mode="replicate").transpose(0, 1)
    planes = F.conv2d(planes, taps.expand(count, 1, 1, -1), groups=count)
    return F.conv2d(planes, taps[:, None].expand(count, 1, -1, 1), groups=count).transpose(0, 1)


def to_grey(images: Tensor) -> Tensor:
    return (images * channel_values((0.299, 0.587, 0.114), images.device, images.dtype)).sum(1, keepdim=True)


def darkening(grey: Tensor) -> Tensor:
    """Taken relative to the surround, so that ink on browned silk is drawn as ink on paper is."""
    surround = _gaussian(grey, _SURROUND_SIGMA)
    return (surround - _gaussian(grey, _LINE_SIGMA)) / (surround + 0.3)


def xdog(images: Tensor) -> Tensor:
    """RGB on 0..1 to an N x 1 x H x W sketch on 0..1: dark where a line is darker than its surround."""
    return 1 - torch.tanh(_STEEPNESS * F.relu(darkening(to_grey(images)) - _THRESHOLD))


def load_xdog(weights: None, device: str) -> Extractor:
    return Extractor(xdog)
