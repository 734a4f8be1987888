"""Random values, noise and crops for a whole batch, made on its device without waiting for it."""

import math
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.networks.tensors import channel_values


def grey(images: Tensor) -> Tensor:
    return images.mean(1, keepdim=True)


def blur(images: Tensor, sigma: Tensor, radius: int = 4) -> Tensor:
    """A Gaussian blur with a `sigma` for each image."""
    count, channels, height, width = images.shape
    taps = torch.arange(-radius, radius + 1, device=images.device)
    kernels = (-0.5 * (taps / sigma.clamp_min(0.1)) ** 2).softmax(3).repeat_interleave(channels, 0)
    planes = F.pad(images, [radius] * 4, mode="replicate").reshape(
        1, count * channels, -1, width + 2 * radius
    )
    for kernel in (kernels, kernels.mT):
        planes = F.conv2d(planes, kernel, groups=count * channels)
    return planes.reshape(count, channels, height, width)


class Sampler:
    """A value is count x channels x 1 x 1, one for each image; a plane is count x 1 x side x side."""

    def __init__(self, count: int, side: int, device: torch.device) -> None:
        self.count, self.side, self.device = count, side, device
        self.x = torch.arange(side, device=device).view(1, 1, 1, side) - (side - 1) / 2
        self.y = self.x.mT

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def chance(self, probability: float) -> Tensor:
        return self.uniform(0, 1) < probability

    def choice(self, *options: tuple[float, Tensor]) -> Tensor:
        """One of the (probability, value) `options` for each image."""
        drawn, chosen = self.uniform(0, 1), options[0][1]
        for start, (_, value) in zip(accumulate(share for share, _ in options), options[1:], strict=False):
            chosen = torch.where(drawn >= start, value, chosen)
        return chosen

    def colour(self, red: float, green: float, blue: float) -> Tensor:
        return channel_values((red, green, blue), self.device, torch.float)

    def noise(self, cell: int = 1, channels: int = 1) -> Tensor:
        """Of about unit variance, with features `cell` pixels across."""
        cells = -(-self.side // cell) + 1
        coarse = torch.randn(self.count, channels, cells, cells, device=self.device)
        if cell == 1:
            return coarse[..., 1:, 1:]
        return 1.4 * F.interpolate(coarse, (self.side, self.side), mode="bilinear")

    def texture(self) -> Tensor:
        """Of about unit variance: a random blend of grain, mottling, threads and weave."""
        threads = torch.randn(self.count, 2, self.side, 1, device=self.device)
        pitch = 2 * math.pi / self.log_uniform(2.5, 9)
        weave = 1.4 * (pitch * self.x + threads[:, :1]).sin() * (pitch * self.y).sin()
        parts = [self.noise(cell) for cell in (1, 2, 4, 9, 24)]
        parts += [threads[:, :1] * (0.4 + 0.5 * parts[4]), threads[:, 1:].mT * (0.4 - 0.5 * parts[4]), weave]
        weights = self.uniform(0, 1, len(parts)) ** 3 + 1e-3
        return (torch.cat(parts, 1) * weights / weights.norm(dim=1, keepdim=True)).sum(1, keepdim=True)

    def crops(self, squares: Tensor, zoom: Tensor, tilt: float, stretch: float) -> Tensor:
        """Windows on 0..1 on random 8-bit `squares`, enlarged by `zoom`, mirrored, turned and stretched."""
        chosen = squares[torch.randint(len(squares), (self.count,), device=self.device)] / 255
        step, aspect = 2 / (squares.shape[2] * zoom), self.log_uniform(1 / stretch, stretch)
        angle = self.uniform(-tilt, tilt) * self.chance(0.5) + math.pi / 2 * self.chance(0.2)
        x, y = self.x * step * aspect * self.uniform(-1, 1).sign(), self.y * step / aspect
        centre = self.uniform(-1.2, 1.2, 2).clamp(-1, 1) * (1 - step * self.side / 2).clamp_min(0.05)
        grid = torch.cat([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()], 1) + centre
        return F.grid_sample(chosen, grid.permute(0, 2, 3, 1), "bicubic", "reflection", False).clamp(0, 1)
