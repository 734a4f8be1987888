"""The inpainting networks' discriminators, each with its losses."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm
from torchvision.transforms.functional import gaussian_blur


class PatchDiscriminator(nn.Module):
    """Five spectrally normalised 4x4 convolutions, with the non-saturating cross-entropy losses."""

    def __init__(self, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for index, (inputs, outputs) in enumerate(pairwise([3, width, 2 * width, 4 * width, 8 * width, 1])):
            conv = nn.Conv2d(inputs, outputs, 4, 2 if index < 3 else 1, 1, bias=False)
            layers += [spectral_norm(conv), nn.LeakyReLU(0.2)]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(2 * images - 1).float()

    def own_loss(self, real: Tensor, fake: Tensor, hole: Tensor | None = None) -> Tensor:
        return (F.softplus(-self(real)).mean() + F.softplus(self(fake)).mean()) / 2

    def generator_loss(self, fake: Tensor, hole: Tensor | None = None) -> Tensor:
        return F.softplus(-self(fake)).mean()

    def matching_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        maps, terms = 2 * torch.cat([real, fake]) - 1, []
        for layer in self.layers[:-1]:
            maps = layer(maps)
            if isinstance(layer, nn.LeakyReLU):
                terms.append(F.l1_loss(*maps.float().chunk(2)))
        return torch.stack(terms).sum()


class SoftMaskDiscriminator(PatchDiscriminator):
    """AOT-GAN's: it learns to point at the filled part of a composite, by least squares."""

    def _pointing(self, images: Tensor) -> Tensor:
        return F.interpolate(self(images), images.shape[2:], mode="bilinear", align_corners=True)

    def own_loss(self, real: Tensor, fake: Tensor, hole: Tensor | None = None) -> Tensor:
        assert hole is not None
        blurred = gaussian_blur(gaussian_blur(hole, [71, 1], [10.0]), [1, 71], [10.0])
        return self._pointing(real).square().mean() + F.mse_loss(self._pointing(fake), blurred)

    def generator_loss(self, fake: Tensor, hole: Tensor | None = None) -> Tensor:
        """The target is the label for real. The authors' code has that for fake, which helps its rival."""
        assert hole is not None
        return (self._pointing(fake).square() * hole).mean() / hole.mean()
