"""The discriminators of the synthesis networks, each with its losses.

Images are RGB on 0..1, and labels N x H x W class ids.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from inkmend.core.records import Record
from inkmend.datasets.classes import Class
from inkmend.methods.networks.layers import Resample, resampled, same_conv
from inkmend.methods.training.losses import balanced_cross_entropy

_LABEL_MIX = 10


class PatchSettings(Record):
    width: int = 64  # of the first layer


class Segments(Record):
    widths: tuple[int, ...] = (128, 128, 256, 256, 512, 512)  # of the down blocks
    fold: int = 1  # it gives one verdict on fold x fold pixels


class MultiScalePatches(nn.Module):
    """SPADE's and CLADE's: two patch networks on the labels and the image, the second at half size."""

    def __init__(self, plan: PatchSettings) -> None:
        super().__init__()
        self.scales = nn.ModuleList(self._layers(plan.width) for _ in range(2))

    @staticmethod
    def _layers(width: int) -> nn.ModuleList:
        layers = nn.ModuleList([nn.Sequential(nn.Conv2d(len(Class) + 3, width, 4, 2, 2), nn.LeakyReLU(0.2))])
        for factor, stride in ((1, 2), (2, 2), (4, 1)):
            outputs = 2 * factor * width
            conv = spectral_norm(nn.Conv2d(factor * width, outputs, 4, stride, 2, bias=False))
            layers.append(nn.Sequential(conv, nn.InstanceNorm2d(outputs), nn.LeakyReLU(0.2)))
        return layers.append(nn.Conv2d(8 * width, 1, 4, 1, 2))

    def forward(self, images: Tensor, labels: Tensor) -> list[list[Tensor]]:
        """For each scale, the four hidden activations and then the scores."""
        classes = F.one_hot(labels, len(Class)).to(images)
        inputs = torch.cat([classes, 2 * images.permute(0, 2, 3, 1) - 1], 3).permute(0, 3, 1, 2)
        halved = F.avg_pool2d(inputs, 3, 2, 1, count_include_pad=False)
        results: list[list[Tensor]] = [[], []]
        for scale, features, result in zip(self.scales, (inputs, halved), results, strict=True):
            for layer in scale.children():
                features = layer(features)
                result.append(features.float())
        return results

    def own_loss(self, real: Tensor, fake: Tensor, labels: Tensor) -> Tensor:
        """The hinge."""
        scores = [scale[-1].chunk(2) for scale in self(torch.cat([real, fake]), labels.repeat(2, 1, 1))]
        return torch.stack(
            [F.relu(1 - true).mean() + F.relu(1 + false).mean() for true, false in scores]
        ).mean()

    def generator_terms(self, real: Tensor, fake: Tensor, labels: Tensor) -> dict[str, Tensor]:
        with torch.no_grad():
            targets = self(real, labels)
        results = self(fake, labels)
        gaps = [
            F.l1_loss(ours, theirs)
            for result, target in zip(results, targets, strict=True)
            for ours, theirs in zip(result[:-1], target[:-1], strict=True)
        ]
        return {
            "adversarial": -torch.stack([result[-1].mean() for result in results]).mean(),
            "matching": torch.stack(gaps).sum() / len(results),
        }


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, resample: Resample, first: bool = False) -> None:
        super().__init__()
        self.resample = resample
        self.branch = nn.Sequential(
            nn.Identity() if first else nn.LeakyReLU(0.2),
            spectral_norm(same_conv(inputs, outputs)),
            nn.LeakyReLU(0.2),
            spectral_norm(same_conv(outputs, outputs)),
        )
        self.shortcut = nn.Identity() if inputs == outputs else spectral_norm(nn.Conv2d(inputs, outputs, 1))

    def forward(self, features: Tensor) -> Tensor:
        if self.resample == "up":
            return self.branch(resampled(features, "up")) + resampled(self.shortcut(features), "up")
        return resampled(self.branch(features) + self.shortcut(features), "down")


class Segmenting(nn.Module):
    """OASIS's: a U-Net that sees the image alone, and says "fake" (0) or a class (from 1) at each pixel."""

    def __init__(self, plan: Segments) -> None:
        super().__init__()
        self.fold = plan.fold
        self.down = nn.ModuleList(
            _Block(inputs, outputs, "down", first=index == 0)
            for index, (inputs, outputs) in enumerate(pairwise([3 * plan.fold**2, *plan.widths]))
        )
        *skips, deepest = plan.widths
        inputs = [deepest, *(2 * width for width in reversed(skips))]
        outputs = [*reversed(skips), plan.widths[0] // 2]
        self.up = nn.ModuleList(_Block(*widths, "up") for widths in zip(inputs, outputs, strict=True))
        self.verdict = nn.Conv2d(outputs[-1], len(Class) + 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        features = F.pixel_unshuffle(2 * images - 1, self.fold).contiguous(memory_format=torch.channels_last)
        skips = []
        for block in self.down:
            features = block(features)
            skips.append(features)
        features = self.up[0](skips.pop())
        for block in self.up[1:]:
            features = block(torch.cat([skips.pop(), features], 1))
        return self.verdict(features).float()

    def own_loss(self, real: Tensor, fake: Tensor, labels: Tensor) -> Tensor:
        """Cross-entropy, and LabelMix: mixing the images by class must mix the verdicts in the same way."""
        labels = labels[:, :: self.fold, :: self.fold]
        coins = torch.randint(2, (len(Class),), device=real.device).to(real)[labels][:, None]
        mixture = torch.lerp(fake, real, F.interpolate(coins, real.shape[2:]))
        on_real, on_fake, on_mixture = self(torch.cat([real, fake, mixture])).chunk(3)
        return (
            balanced_cross_entropy(on_real, labels)
            + F.cross_entropy(on_fake, torch.zeros_like(labels))
            + _LABEL_MIX * F.mse_loss(on_mixture, torch.lerp(on_fake, on_real, coins))
        )

    def generator_terms(self, real: Tensor, fake: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"adversarial": balanced_cross_entropy(self(fake), labels[:, :: self.fold, :: self.fold])}
