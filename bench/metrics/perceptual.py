"""LPIPS v0.1 (Zhang et al. 2018), with the linear heads that the `lpips` package ships.

That package runs both images through the trunk on every call. Here the original goes through once,
however many restorations are compared with it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution

import torch
from torch import Tensor, nn
from torch.nn import functional

from inkmend.core.arrays import Hole, Image, Labels
from inkmend.core.backbones import frozen, standardise, vgg16
from inkmend.core.parts import ALEXNET
from inkmend.core.pretrained import fetch
from inkmend.core.tensors import image_batch
from inkmend.metrics.family import Features, Measurement
from inkmend.metrics.precision import full_precision

# VGG's features take about 500 bytes a pixel, so larger images go through in tiles and none are kept.
# Tiles start on multiples of the deepest stride, 16, and their margin covers the widest receptive
# field, so the maps are those of one pass over the whole image.
_WHOLE_PIXELS = 1024 * 1024
_TILE = 768
_MARGIN = 96


@cache
def alexnet(device: torch.device) -> nn.Sequential:
    """torchvision's `alexnet().features`, which take standardised RGB."""
    from torchvision import models

    state = torch.load(fetch(ALEXNET), map_location="cpu", weights_only=True)
    with torch.device("meta"):
        network = models.alexnet()
    network.load_state_dict(state, assign=True)
    return frozen(network.features, device)


@dataclass(frozen=True)
class _Original:
    image: Image
    layers: list[Tensor] | None  # None for an image that goes through in tiles


class _Lpips:
    _metric: str
    _strides: dict[int, int]  # of each layer that is compared, by its index in the trunk

    def __init__(self, names: Sequence[str], device: torch.device, trunk: nn.Sequential, net: str) -> None:
        self._names = names
        self._device = device
        self._trunk = list(trunk)[: max(self._strides) + 1]
        path = distribution("lpips").locate_file(f"lpips/weights/v0.1/{net}.pth")
        heads = torch.load(str(path), map_location=device, weights_only=True)
        self._heads = [heads[f"lin{layer}.model.1.weight"].flatten() for layer in range(len(self._strides))]

    def prepare(self, image: Image, labels: Labels | None) -> tuple[_Original, Features]:
        if image.shape[0] * image.shape[1] > _WHOLE_PIXELS:
            return _Original(image, None), {}
        with full_precision(self._device):
            return _Original(image, list(self._layers(image))), {}

    def measure(self, prepared: _Original, restored: Image, hole: Hole | None) -> Measurement:
        values = {}
        with full_precision(self._device):
            if prepared.layers is None:
                maps = self._tiled_maps(prepared.image, restored)
            else:
                maps = self._maps(prepared.layers, restored)
            if self._metric in self._names:
                values[self._metric] = sum(float(layer.mean(dtype=torch.float64)) for layer in maps)
            if (name := f"{self._metric}-hole") in self._names:
                values[name] = math.nan if hole is None else _hole_mean(maps, hole)
        return Measurement(values)

    def _layers(self, image: Image) -> Iterator[Tensor]:
        """Height x width x channels, of unit length at every position."""
        # LPIPS's own shift and scale on -1..1 are ImageNet's mean and deviation on 0..1.
        activation = standardise(image_batch([image], self._device))
        for index, layer in enumerate(self._trunk):
            activation = layer(activation)
            if index in self._strides:
                vectors = activation[0].permute(1, 2, 0)
                yield vectors / (torch.linalg.vector_norm(vectors, dim=2, keepdim=True) + 1e-10)

    def _maps(self, original: Sequence[Tensor], restored: Image) -> list[Tensor]:
        """Eq. 1 before its spatial mean: a distance map a layer."""
        return [
            layer.sub_(reference).square_() @ head
            for layer, reference, head in zip(self._layers(restored), original, self._heads, strict=True)
        ]

    def _tiled_maps(self, image: Image, restored: Image) -> list[Tensor]:
        bands = []
        for rows, top in _spans(image.shape[0]):
            tiles = []
            for columns, left in _spans(image.shape[1]):
                maps = self._maps(list(self._layers(image[rows, columns])), restored[rows, columns])
                tiles.append(
                    [
                        layer[top // stride :, left // stride :][: _TILE // stride, : _TILE // stride]
                        for layer, stride in zip(maps, self._strides.values(), strict=True)
                    ]
                )
            bands.append([torch.cat(pieces, dim=1) for pieces in zip(*tiles, strict=True)])
        return [torch.cat(pieces) for pieces in zip(*bands, strict=True)]


class VggLpips(_Lpips):
    _metric = "lpips"

    def __init__(self, names: Sequence[str], device: str) -> None:
        self._strides = {3: 1, 8: 2, 15: 4, 22: 8, 29: 16}
        super().__init__(names, torch.device(device), vgg16(torch.device(device)), "vgg")


class AlexLpips(_Lpips):
    _metric = "lpips-alex"

    def __init__(self, names: Sequence[str], device: str) -> None:
        self._strides = {1: 4, 4: 8, 7: 16, 9: 16, 11: 16}
        super().__init__(names, torch.device(device), alexnet(torch.device(device)), "alex")


def _spans(length: int) -> Iterator[tuple[slice, int]]:
    """Along one axis: each tile with its margins, and where the tile itself starts within them."""
    for start in range(0, length, _TILE):
        before = min(start, _MARGIN)
        yield slice(start - before, start + _TILE + _MARGIN), before


def _hole_mean(maps: Sequence[Tensor], hole: Hole) -> float:
    """The mean over the hole of what `lpips.LPIPS(spatial=True)` returns."""
    total = maps[0].new_zeros(hole.shape)
    for layer in maps:
        total += functional.interpolate(layer[None, None], hole.shape, mode="bilinear")[0, 0]
    return float(total.cpu().numpy()[hole].mean(dtype=float))
