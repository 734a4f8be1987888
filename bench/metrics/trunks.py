"""LPIPS's distance maps (Eq. 1 before its spatial mean), by two routes that give the same values."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from inkmend.core.arrays import Image
from inkmend.core.backbones import standardise
from inkmend.core.tensors import image_batch
from inkmend.metrics.winograd import Activation, Convolution, Pooling, first_activation

_VALUES_AT_ONCE = 1 << 16  # so that the several passes over them find them in the cache


class Trunk(Protocol):
    def __init__(self, network: nn.Sequential, heads: dict[int, Tensor], device: torch.device) -> None:
        """`heads` holds the channels' weights for each layer that is compared, by its index in `network`."""

    def read(self, images: Sequence[Image]) -> list[Any]:
        """Whatever `maps` needs of each original. All have one shape."""

    def maps(self, originals: Sequence[Any], restored: Sequence[Image]) -> list[list[Tensor]]:
        """For each restoration, a map a compared layer."""


class BatchedTrunk:
    """The network as it is, on whole batches."""

    def __init__(self, network: nn.Sequential, heads: dict[int, Tensor], device: torch.device) -> None:
        self._network, self._heads, self._device = list(network)[: max(heads) + 1], heads, device

    def read(self, images: Sequence[Image]) -> list[tuple[Tensor, ...]]:
        return list(zip(*self._layers(images), strict=True))

    def maps(self, originals: Sequence[tuple[Tensor, ...]], restored: Sequence[Image]) -> list[list[Tensor]]:
        maps = []
        for place, (batch, head) in enumerate(zip(self._layers(restored), self._heads.values(), strict=True)):
            for vectors, original in zip(batch, originals, strict=True):
                vectors.sub_(original[place])
            maps.append((batch.square_() @ head).cpu())
        return [list(own) for own in zip(*maps, strict=True)]

    def _layers(self, images: Sequence[Image]) -> Iterator[Tensor]:
        activation = _input(images, self._device)
        for index, layer in enumerate(self._network):
            activation = layer(activation)
            if index in self._heads:
                vectors = activation.permute(0, 2, 3, 1)
                yield vectors / _length(vectors)


class SparseTrunk:
    """VGG on a CPU, which computes of a restoration only what its changed pixels reach."""

    def __init__(self, network: nn.Sequential, heads: dict[int, Tensor], device: torch.device) -> None:
        self._layers = {index: layer for index, layer in _tiled(network).items() if index <= max(heads)}
        self._heads, self._device = heads, device

    def read(self, images: Sequence[Image]) -> list[tuple[Image, dict[int, Activation]]]:
        return [(image, dict(self._pass(image, np.ones(image.shape[:2], bool), {}))) for image in images]

    def maps(
        self, originals: Sequence[tuple[Image, dict[int, Activation]]], restored: Sequence[Image]
    ) -> list[list[Tensor]]:
        return [
            [
                _distances(activation, known[index], self._heads[index])
                for index, activation in self._pass(other, (image != other).any(axis=2), known)
                if index in self._heads
            ]
            for (image, known), other in zip(originals, restored, strict=True)
        ]

    def _pass(
        self, image: Image, changed: np.ndarray, original: dict[int, Activation]
    ) -> Iterator[tuple[int, Activation]]:
        activation = first_activation(_input([image], self._device)[0].permute(1, 2, 0), changed)
        for index, layer in self._layers.items():
            activation = layer(activation, original.get(index))
            yield index, activation


@cache
def _tiled(vgg: nn.Sequential) -> dict[int, Convolution | Pooling]:
    """Each layer by the index of its output in `vgg`, which for a convolution is that of its ReLU."""
    layers: dict[int, Convolution | Pooling] = {}
    for index, layer in enumerate(vgg):
        if isinstance(layer, nn.Conv2d):
            layers[index + 1], channels = Convolution(layer), layer.out_channels
        elif isinstance(layer, nn.MaxPool2d):
            layers[index] = Pooling(channels)
    return layers


def _distances(activation: Activation, original: Activation, head: Tensor) -> Tensor:
    distances = torch.zeros(activation.changed.shape)
    positions, step = np.flatnonzero(activation.changed), _VALUES_AT_ONCE // len(head)
    for start in range(0, len(positions), step):
        part = positions[start : start + step]
        ours, theirs = (side.at(side.index.take(part)) for side in (activation, original))
        ours.div_(_length(ours)).addcdiv_(theirs, _length(theirs), value=-1)
        distances.numpy().put(part, (ours.square_() @ head).numpy())
    return distances


def _input(images: Sequence[Image], device: torch.device) -> Tensor:
    # LPIPS's own shift and scale on -1..1 are ImageNet's mean and deviation on 0..1.
    return standardise(image_batch(images, device))


def _length(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=-1, keepdim=True) + 1e-10
