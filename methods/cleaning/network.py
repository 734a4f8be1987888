"""A small U-Net that reads what a stain absorbs. Dividing that out leaves the paint that is under it.

It uses no statistic of the whole image, so a scan can be read in tiles.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.methods.networks.layers import ConvPair, same_conv

STRIDE = 16  # an image's sides are multiples of this
_LEAST, _MOST = -0.4, 3.0  # absorbance: only the lit flank of a crease is brighter than the paint


def _opponent(images: Tensor) -> Tensor:
    """Logarithmic tone, yellowness and greenness, to which a stain adds the same on any paint."""
    red, green, blue = (images + 0.02).log().split(1, 1)
    return torch.cat([(red + green + blue) / 3, 2 * (red - blue), 2 * (2 * green - red - blue)], 1)


def _rgb(opponent: Tensor) -> Tensor:
    tone, yellowness, greenness = opponent.split(1, 1)
    rest = tone - greenness / 12
    return torch.cat([rest + yellowness / 4, tone + greenness / 6, rest - yellowness / 4], 1)


def _surroundings(colour: Tensor, region: Tensor) -> Tensor:
    """The colour of the nearest unmarked paint, or of all the paint nearby where none is unmarked."""
    weight = 1.001 - region
    cells = F.avg_pool2d(torch.cat([colour * weight, weight], 1), 4)
    sums = F.avg_pool2d(cells, 3, 1, 1) + 0.1 * F.avg_pool2d(cells, 11, 1, 5)
    return F.interpolate(sums[:, :3] / sums[:, 3:], scale_factor=4, mode="bilinear")


class Cleaner(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        """`widths` are the channels at a half, a quarter, an eighth and a sixteenth of the image's size."""
        super().__init__()
        self.down = nn.ModuleList([nn.Sequential(same_conv(20, widths[0]), ConvPair(widths[0]))])
        self.down.extend(nn.Sequential(nn.Conv2d(a, b, 3, 2, 1), ConvPair(b)) for a, b in pairwise(widths))
        self.middle = ConvPair(widths[-1], dilation=2)
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(ConvPair(width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 16, 1)

    def absorbance(self, images: Tensor, region: Tensor) -> Tensor:
        """From RGB on 0..1, and a region that is 1 where a stain may be."""
        opponent, marked = _opponent(images), F.avg_pool2d(region, 2)
        colour = F.avg_pool2d(opponent, 2)
        local = F.interpolate(F.avg_pool2d(colour, 4), scale_factor=4, mode="bilinear")
        detail = F.pixel_unshuffle(opponent, 2) - local.repeat_interleave(4, 1)
        contrast = colour - _surroundings(colour, marked)
        cues = [(8 * detail).asinh(), 3 * contrast, colour, marked, torch.ones_like(marked)]
        features = torch.cat(cues, 1).contiguous(memory_format=torch.channels_last)
        skips = []
        for level in self.down:
            features = level(features)
            skips.append(features)
        features = self.middle(skips.pop())
        for narrow, level in zip(reversed(self.narrow), reversed(self.up), strict=True):
            features = level(skips.pop() + F.interpolate(narrow(features), scale_factor=2))
        base, share, presence = self.head(features).float().contiguous().split([12, 3, 1], 1)
        # The stain's own grain is a share of the picture's, and `presence` lets clean paint be left exactly.
        found = (0.2 * base + 0.5 * share.repeat_interleave(4, 1) * detail) * presence.sigmoid()
        return _rgb(F.pixel_shuffle(found, 2)).clamp(_LEAST, _MOST)

    def forward(self, images: Tensor, region: Tensor) -> Tensor:
        return images * self.absorbance(images, region).exp()
