"""The body of the cleaner and of the detector. It uses no statistic of the whole image, so a scan can be read
in tiles."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.methods.networks.layers import same_conv

STRIDE = 16  # an image's sides are multiples of this


class _ConvPair(nn.Module):
    def __init__(self, width: int, dilation: int = 1, relu_first: bool = False) -> None:
        super().__init__()
        self.relu_first = relu_first
        self.first = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.second = same_conv(width, width)

    def forward(self, features: Tensor) -> Tensor:
        inputs = features.relu() if self.relu_first else features
        return features + self.second(self.first(inputs).relu_())


class SmallUNet(nn.Module):
    def __init__(self, stem: nn.Module, widths: Sequence[int], relu_first: bool = False) -> None:
        """`widths` are the channels at a half, a quarter, an eighth and a sixteenth of the image's size."""
        super().__init__()
        block = partial(_ConvPair, relu_first=relu_first)
        self.down = nn.ModuleList([nn.Sequential(stem, block(widths[0]))])
        self.down.extend(nn.Sequential(nn.Conv2d(a, b, 3, 2, 1), block(b)) for a, b in pairwise(widths))
        self.middle = block(widths[-1], dilation=2)
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(block(width) for width in widths[:-1])

    def features(self, cues: Tensor) -> Tensor:
        """At half the image's size."""
        features, skips = cues.contiguous(memory_format=torch.channels_last), []
        for level in self.down:
            features = level(features)
            skips.append(features)
        features = self.middle(skips.pop())
        for narrow, level in zip(reversed(self.narrow), reversed(self.up), strict=True):
            features = level(skips.pop() + F.interpolate(narrow(features), scale_factor=2))
        return features
