"""LPIPS v0.1 (Zhang et al. 2018), with the linear heads that the `lpips` package ships.

That package runs both images through the trunk on every call. Here the original goes through once,
however many restorations are compared with it.
"""

import math
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from inkmend.core.arrays import Hole, Image
from inkmend.core.networks.backbones import frozen, vgg16
from inkmend.core.networks.pretrained import ALEXNET, fetch
from inkmend.core.networks.torch_files import load_tensors
from inkmend.metrics import tiles
from inkmend.metrics.family import Features, Measurement, Original, Restoration
from inkmend.metrics.network import NetworkFamily
from inkmend.metrics.trunks import VGG_STRIDES, BatchedTrunk, SparseTrunk

_MARGIN = 96


@cache
def alexnet(device: torch.device) -> nn.Sequential:
    """torchvision's `alexnet().features`, which take standardised RGB."""
    from torchvision import models

    state = load_tensors(fetch(ALEXNET))
    with torch.device("meta"):
        network = models.alexnet()
    network.load_state_dict(state, assign=True)
    return frozen(network.features, device)


class _Lpips(NetworkFamily):
    _metric: str
    _net: str  # as the `lpips` package calls it
    _strides: ClassVar[dict[int, int]]  # of each layer that is compared, by its index in the trunk

    def __init__(self, names: Sequence[str], device: str) -> None:
        super().__init__(names, device)
        path = distribution("lpips").locate_file(f"lpips/weights/v0.1/{self._net}.pth")
        heads = load_tensors(Path(str(path)))
        self._heads = {
            index: heads[f"lin{layer}.model.1.weight"].flatten().to(self._device)
            for layer, index in enumerate(self._strides)
        }
        self._trunk = self._load()

    def _load(self) -> BatchedTrunk | SparseTrunk:
        raise NotImplementedError

    def _prepare(self, batch: Sequence[Original]) -> list[tuple[Any, Features]]:
        """The trunk's reading of each, or the image itself if it has to go through in tiles."""
        images = [original.image for original in batch]
        return [(own, {}) for own in (self._trunk.read(images) if tiles.fits(images[0]) else images)]

    def _measure(self, batch: Sequence[Restoration]) -> list[Measurement]:
        originals, restored, holes = zip(*batch, strict=True)
        if tiles.fits(restored[0]):
            maps = self._trunk.maps(originals, restored)
        else:
            maps = [self._tiled_maps(one, other) for one, other in zip(originals, restored, strict=True)]
        return [self._measurement(own, hole) for own, hole in zip(maps, holes, strict=True)]

    def _measurement(self, maps: Sequence[Tensor], hole: Hole | None) -> Measurement:
        maps = [layer.cpu() for layer in maps]
        values = {self._metric: sum(float(layer.mean(dtype=torch.float64)) for layer in maps)}
        if (name := f"{self._metric}-hole") in self._names:
            values[name] = math.nan if hole is None else _hole_mean(maps, hole)
        return Measurement(values)

    def _tiled_maps(self, image: Image, restored: Image) -> list[Tensor]:
        bands = []
        for rows, high in tiles.spans(image.shape[0], _MARGIN):
            band = []
            for columns, wide in tiles.spans(image.shape[1], _MARGIN):
                maps = self._tile_maps(image[rows, columns], restored[rows, columns])
                band.append(
                    [
                        layer[tiles.strided(high, stride), tiles.strided(wide, stride)]
                        for layer, stride in zip(maps, self._strides.values(), strict=True)
                    ]
                )
            bands.append([torch.cat(parts, dim=1) for parts in zip(*band, strict=True)])
        return [torch.cat(parts) for parts in zip(*bands, strict=True)]

    def _tile_maps(self, image: Image, restored: Image) -> list[Tensor]:
        layers: list[Any] = self._trunk.read([image])
        return self._trunk.maps(layers, [restored])[0]


class VggLpips(_Lpips):
    _metric, _net = "lpips", "vgg"
    _strides: ClassVar = VGG_STRIDES

    def _load(self) -> BatchedTrunk | SparseTrunk:
        route = SparseTrunk if self._device.type == "cpu" else BatchedTrunk
        return route(vgg16(self._device), self._heads, self._device)

    def _tile_maps(self, image: Image, restored: Image) -> list[Tensor]:
        if not np.array_equal(image, restored):
            return super()._tile_maps(image, restored)
        height, width = image.shape[:2]
        return [
            torch.zeros(height // stride, width // stride, device=self._device)
            for stride in self._strides.values()
        ]


class AlexLpips(_Lpips):
    _metric, _net = "lpips-alex", "alex"
    _strides: ClassVar = {1: 4, 4: 8, 7: 16, 9: 16, 11: 16}

    def _load(self) -> BatchedTrunk | SparseTrunk:
        return BatchedTrunk(alexnet(self._device), self._heads, self._device)


def _hole_mean(maps: Sequence[Tensor], hole: Hole) -> float:
    """The mean over the hole of what `lpips.LPIPS(spatial=True)` returns."""
    total = maps[0].new_zeros(hole.shape)
    for layer in maps:
        total += functional.interpolate(layer[None, None], hole.shape, mode="bilinear")[0, 0]
    return float(total.numpy()[hole].mean(dtype=float))
