"""TCSMAF's own blocks. Equation numbers are the paper's."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

TAPS = 9


def predictive_filter(features: Tensor, kernels: Tensor) -> Tensor:
    """Eq. 1: each value becomes a weighted sum of its zero-padded 3x3 neighbourhood, with its own weights.

    `kernels` holds 9 G maps, tap by tap in row-major order; channel n uses kernel n mod G.
    """
    height, width = features.shape[2:]
    groups = kernels.shape[1] // TAPS
    # Nine shifted views cost a ninth of the memory that F.unfold would.
    padded = F.pad(features, (1, 1, 1, 1)).unflatten(1, (-1, groups))
    terms = (
        padded[..., tap // 3 : tap // 3 + height, tap % 3 : tap % 3 + width] * weight
        for tap, weight in enumerate(kernels.unflatten(1, (TAPS, 1, groups)).unbind(1))
    )
    return sum(terms, next(terms)).flatten(1, 2)


class SpatialKernel(nn.Module):
    """SKM, Eq. 9-10: non-negative filter kernels from features and their coordinates."""

    def __init__(self, inputs: int, kernels: int, coordinates: bool) -> None:
        super().__init__()
        self.coordinates = coordinates
        self.conv = nn.Conv2d(inputs + 2 if coordinates else inputs, TAPS * kernels, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        if self.coordinates:
            count, _, height, width = features.shape
            axes = (torch.linspace(-1, 1, side, device=features.device) for side in (height, width))
            grid = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1).to(features.dtype)
            features = torch.cat([features, grid.repeat(count, 1, 1, 1).permute(0, 3, 1, 2)], 1)
        return F.relu(self.conv(features))


class SpatialChannelAttention(nn.Module):
    """SCA, Eq. 12-15: a convolution, then channel attention, then spatial attention."""

    def __init__(self, width: int, side: int) -> None:
        super().__init__()
        hidden = max(width // 16, 4)
        self.conv = nn.Conv2d(width, width, side, padding=side // 2)
        self.channel = nn.Sequential(
            nn.Linear(width, hidden, bias=False), nn.ReLU(), nn.Linear(hidden, width, bias=False)
        )
        self.spatial = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv(features)
        gate = self.channel(features.mean((2, 3))) + self.channel(features.amax((2, 3)))
        features = features * gate.sigmoid()[:, :, None, None]
        pooled = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        return features * self.spatial(pooled).sigmoid()


class MultiScaleAttention(nn.Module):
    """MSCA, Eq. 11: the channels are split among SCA branches with kernels of different sizes."""

    def __init__(self, width: int, sides: tuple[int, ...]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(SpatialChannelAttention(width // len(sides), side) for side in sides)

    def forward(self, features: Tensor) -> Tensor:
        groups = features.chunk(len(self.branches), 1)
        return torch.cat([branch(group) for branch, group in zip(self.branches, groups, strict=True)], 1)
