"""The frame in which compact networks work: the difference from a smooth fill, over the local contrast.

A small network spends most of a short training on learning to copy the paper's tone and to treat faint and
bold ink alike. Here both are given. The frame follows from the known pixels alone, and from those nearby, so
a network trained on crops behaves the same on a whole scan.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.arrays import Hole, Image
from inkmend.core.networks.tensors import channel_values, image_batch, plane_batch, to_images

CONTEXT_CHANNELS = 8

# What stands in when nothing is known, as in synthesis: aged paper, and a typical painting's deviation.
_PAPER = (0.62, 0.55, 0.44)
_BLANK_CONTRAST = 0.15
_LEAST_CONTRAST = 0.012

# Rows: lightness, red-blue, green-magenta. Colour varies far less than lightness in ink painting; magnifying
# it here shrinks it on the way out, so that noise and error do not show as coloured speckle.
_OPPONENT = (1 / 3, 1 / 3, 1 / 3, 1.0, 0.0, -1.0, -0.75, 1.5, -0.75)
_RGB = tuple(torch.tensor(_OPPONENT).view(3, 3).inverse().flatten().tolist())


def _mix(matrix: tuple[float, ...], images: Tensor) -> Tensor:
    weights = channel_values(matrix, images.device, images.dtype)
    return F.conv2d(images, weights.view(3, 3, 1, 1))


def _halve(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 2, ceil_mode=True)


def _enlarge(maps: Tensor, factor: int, like: Tensor) -> Tensor:
    return F.interpolate(maps, scale_factor=factor, mode="bilinear")[..., : like.shape[2], : like.shape[3]]


def _blur(maps: Tensor, side: int = 3) -> Tensor:
    return F.avg_pool2d(maps, side, 1, side // 2, count_include_pad=False)


def _pull_push(values: Tensor, known: Tensor, default: Tensor) -> Tensor:
    """Average the known values down a pyramid, and relax the unknown ones on the way back up."""
    if values.shape[2:] == (1, 1):
        return torch.where(known > 0, values, default)
    share = _halve(known)
    coarse = _halve(values * known) / share.clamp_min(1e-8)
    filled = _enlarge(_pull_push(coarse, (2 * share).clamp(max=1), default), 2, values)
    for _ in range(2):
        filled = _blur(torch.lerp(filled, values, known))
    return known * values + (1 - known) * filled


def smooth_fill(images: Tensor, hole: Tensor) -> Tensor:
    """`images` with the hole replaced by a membrane over its rim. What lay under the hole has no effect."""
    known = 1 - hole
    return _pull_push(images * known, known, channel_values(_PAPER, images.device, images.dtype))


def smooth(image: Image, hole: Hole) -> Image:
    """The smooth fill as a method, which shows how much the networks have learnt."""
    return to_images(smooth_fill(image_batch([image], "cpu"), plane_batch([hole], "cpu")))[0]


@dataclass(frozen=True)
class Frame:
    hole: Tensor  # N x 1 x H x W, 1 where the paint is lost
    fill: Tensor  # the smooth fill, RGB on 0..1
    tone: Tensor  # the fill, blurred over about 16 pixels
    contrast: Tensor  # N x 1 x H x W: the deviation of the known paint from the tone, nearby

    @classmethod
    @torch.no_grad()
    def around(cls, images: Tensor, hole: Tensor) -> "Frame":
        fill = smooth_fill(images, hole)
        tone = _enlarge(_blur(F.avg_pool2d(fill, 4, ceil_mode=True), 5), 4, fill)
        known = F.avg_pool2d(1 - hole, 8, ceil_mode=True)
        energy = (fill - tone).square().mean(1, keepdim=True) * (1 - hole)
        energy = F.avg_pool2d(energy, 8, ceil_mode=True) / known.clamp_min(1e-8)
        energy = _blur(_pull_push(energy, known, energy.new_full((), _BLANK_CONTRAST**2)), 5)
        return cls(hole, fill, tone, _enlarge((energy + _LEAST_CONTRAST**2).sqrt(), 8, fill))

    @cached_property
    def detail(self) -> Tensor:
        """The brushwork of the fill, in the frame's units."""
        return -self.encode(self.tone)

    @cached_property
    def context(self) -> Tensor:
        """All that a network needs to know of the damaged image, each channel of about unit size."""
        level = self.contrast.log() + 3
        return torch.cat([self.detail, 2 * self.hole - 1, 3 * (self.tone - 0.5), level], 1)

    def encode(self, images: Tensor) -> Tensor:
        return _mix(_OPPONENT, images - self.fill) / self.contrast

    def decode(self, residual: Tensor) -> Tensor:
        return self.fill + _mix(_RGB, residual.float() * self.contrast)
