"""A small U-Net that reads what a stain absorbs. Dividing that out leaves the paint that is under it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.methods.networks.layers import same_conv
from inkmend.methods.networks.small_unet import SmallUNet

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


class Cleaner(SmallUNet):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(same_conv(20, widths[0]), widths)
        self.head = nn.Conv2d(widths[0], 16, 1)

    def absorbance(self, images: Tensor, region: Tensor) -> Tensor:
        """From RGB on 0..1, and a region that is 1 where a stain may be."""
        opponent, marked = _opponent(images), F.avg_pool2d(region, 2)
        colour = F.avg_pool2d(opponent, 2)
        local = F.interpolate(F.avg_pool2d(colour, 4), scale_factor=4, mode="bilinear")
        detail = F.pixel_unshuffle(opponent, 2) - local.repeat_interleave(4, 1)
        contrast = colour - _surroundings(colour, marked)
        cues = [(8 * detail).asinh(), 3 * contrast, colour, marked, torch.ones_like(marked)]
        features = self.features(torch.cat(cues, 1))
        base, share, presence = self.head(features).float().contiguous().split([12, 3, 1], 1)
        # The stain's own grain is a share of the picture's, and `presence` lets clean paint be left exactly.
        found = (0.2 * base + 0.5 * share.repeat_interleave(4, 1) * detail) * presence.sigmoid()
        return _rgb(F.pixel_shuffle(found, 2)).clamp(_LEAST, _MOST)

    def forward(self, images: Tensor, region: Tensor) -> Tensor:
        return images * self.absorbance(images, region).exp()
