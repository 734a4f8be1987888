"""A small U-Net that gives each pixel the log-odds that it is damaged."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.methods.networks.checkpoint import load_checkpoint
from inkmend.methods.networks.layers import same_conv
from inkmend.methods.networks.small_unet import STRIDE, SmallUNet
from inkmend.methods.registry import shipped_weights


def local_mean(images: Tensor, cell: int = STRIDE) -> Tensor:
    return F.interpolate(F.avg_pool2d(images, cell), images.shape[2:], mode="bilinear")


def cues(images: Tensor) -> Tensor:
    """Tone and hue, how they differ from the surroundings, and the amount of fine detail.

    A short training does not find these by itself. Differences are relative to their own spread, since
    darkened silk has a tenth of the contrast of ink on paper, and hue varies far less than tone.
    """
    red, green, blue = (images + 0.1).log().split(1, 1)
    tone = (red + green + blue) / 3
    colour = torch.cat([tone + 0.5, 2 * (red - blue) - 0.5, 2 * (red + blue) - 4 * green], 1)

    def around(planes: Tensor) -> Tensor:
        wide = F.avg_pool2d(F.avg_pool2d(planes, STRIDE), 5, 1, 2, count_include_pad=False)
        return F.interpolate(wide, planes.shape[2:], mode="bilinear")

    fine = tone - local_mean(tone, 4)
    detail = local_mean(fine.abs(), 4).add(0.004).log()
    differences = torch.cat([colour - around(colour), fine], 1)
    differences = differences / (1.5 * around(differences.abs()) + 0.02)
    return torch.cat([2 * colour, differences, 2 * (detail - around(detail))], 1)


class Detector(SmallUNet):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(nn.Conv2d(8, widths[0], 4, 2, 1), widths, relu_first=True)
        self.head = same_conv(widths[0], 4)
        nn.init.constant_(self.head.bias, -2.5)  # type: ignore[arg-type]

    def forward(self, images: Tensor) -> Tensor:
        """From RGB on 0..1."""
        return F.pixel_shuffle(self.head(self.features(cues(images))), 2)


def load_network(device: torch.device, weights: Path | None = None) -> Detector:
    path = weights or shipped_weights("detector")
    return load_checkpoint(path, "detector", lambda card: Detector(card.settings["widths"]), device)[0]
