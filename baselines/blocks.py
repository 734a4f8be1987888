"""Layers that several of the inpainting networks use."""

from torch import Tensor, nn
from torch.nn import functional as F


def reflected(inputs: int, outputs: int, side: int = 3, dilation: int = 1) -> list[nn.Module]:
    """A convolution that keeps the size. The padding is a layer, because checkpoints' keys count it."""
    return [nn.ReflectionPad2d(dilation * (side // 2)), nn.Conv2d(inputs, outputs, side, dilation=dilation)]


def halving(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 4, stride=2, padding=1)


def doubled(features: Tensor, align_corners: bool) -> Tensor:
    return F.interpolate(features, scale_factor=2, mode="bilinear", align_corners=align_corners)
