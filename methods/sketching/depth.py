"""The depth in a painting, as Algorithm 2 takes it: larger is nearer, with mean 0 and deviation 1."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.networks.backbones import DINOV2_PATCH, DINOV2_WIDTH, dinov2, standardise
from inkmend.methods.guidance.segmenter import patch_features
from inkmend.methods.guidance.sketch import to_grey
from inkmend.methods.sketching.published import DEPTH_ANYTHING_SIDE, depth_anything

DepthReader = Callable[[Tensor], Tensor]

HEAD_SIDE = 140  # the short side at which the head reads a painting
_LONGEST_SHAPE = 4  # a longer scroll is squeezed to this many squares, since attention grows with the square


def normalised(planes: Tensor) -> Tensor:
    """Line 2 of Algorithm 2, for each image. A flat map becomes zero."""
    deviation, mean = torch.std_mean(planes, (2, 3), correction=0, keepdim=True)
    return (planes - mean) / deviation.clamp_min(1e-3)


def in_patches(images: Tensor, side: int) -> Tensor:
    """Resized to whole patches, with `side` as the short side."""
    shapes = [min(length / min(images.shape[2:]), _LONGEST_SHAPE) for length in images.shape[2:]]
    size = [round(shape * side / DINOV2_PATCH) * DINOV2_PATCH for shape in shapes]
    return F.interpolate(images, size, mode="bilinear", antialias=True)


def _reader(estimate: Callable[[Tensor], Tensor], side: int) -> DepthReader:
    @torch.no_grad()
    def read(images: Tensor) -> Tensor:
        depth = estimate(in_patches(images, side))
        return normalised(F.interpolate(depth, images.shape[2:], mode="bilinear", antialias=True))

    return read


class DepthHead(nn.Module):
    """On frozen DINOv2 features. It is told each row's height, since in these paintings higher is farther."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Dropout(0.2), nn.Conv2d(DINOV2_WIDTH, width, 1), nn.GELU())
        self.layout = nn.Conv2d(width + 1, width, 3, padding=1, padding_mode="replicate")
        self.outlines = nn.Conv2d(1, width, 8, 4, 2, padding_mode="replicate")
        self.merge = nn.Sequential(nn.GELU(), nn.Conv2d(width, width, 1), nn.GELU(), nn.Conv2d(width, 1, 1))

    def forward(self, features: Tensor, images: Tensor) -> Tensor:
        """At a quarter of the images' size."""
        patches = self.embed(features)
        layout = self.layout(torch.cat([patches, height_ramp(patches)], 1))
        outlines = self.outlines(normalised(to_grey(images)))
        return self.merge(outlines + F.interpolate(layout, outlines.shape[2:], mode="bilinear"))


def height_ramp(like: Tensor) -> Tensor:
    """N x 1 x H x W, from -1 in the top row to 1 in the bottom one."""
    return torch.linspace(-1, 1, like.shape[2]).to(like)[:, None].expand_as(like[:, :1])


def depth_reader(head: DepthHead | None, device: torch.device) -> DepthReader:
    """RGB on 0..1 to N x 1 x H x W, by the head, or without one by Depth Anything."""
    if head is not None:
        dinov2(device)  # so that missing weights are reported before any work
        return _reader(lambda images: head(patch_features(images), images), HEAD_SIDE)
    network = depth_anything(device)
    return _reader(lambda images: network(standardise(images)).predicted_depth[:, None], DEPTH_ANYTHING_SIDE)
