"""A network's layers and LPIPS's distance maps of them, by two routes that give the same values."""

import threading
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from inkmend.core.arrays import Image
from inkmend.core.networks.backbones import standardise
from inkmend.core.networks.tensors import channel_values, image_batch
from inkmend.metrics.winograd import (
    HANN_TAPS,
    L2_FLOOR,
    Activation,
    Convolution,
    L2Pooling,
    Pooling,
    as_activation,
)

VGG_STRIDES = {3: 1, 8: 2, 15: 4, 22: 8, 29: 16}  # of the layers that are compared, by their index
_VALUES_AT_ONCE = 1 << 16  # so that the several passes over them find them in the cache
_HANN_WINDOW = tuple(torch.outer(HANN_TAPS, HANN_TAPS).flatten().tolist())
_TILING = threading.Lock()  # or each image that is scored in parallel would transform the weights itself


class BatchedTrunk:
    """The network as it is, on whole batches. `heads` has each compared layer's weights, by its index."""

    def __init__(self, network: nn.Sequential, heads: dict[int, Tensor], device: torch.device) -> None:
        self._network, self._heads, self._device = network[: max(heads) + 1], heads, device

    def read(self, images: Sequence[Image]) -> list[tuple[Tensor, ...]]:
        return list(zip(*self._layers(images), strict=True))

    def maps(self, originals: Sequence[tuple[Tensor, ...]], restored: Sequence[Image]) -> list[list[Tensor]]:
        maps = []
        for place, (batch, head) in enumerate(zip(self._layers(restored), self._heads.values(), strict=True)):
            for vectors, original in zip(batch, originals, strict=True):
                vectors.sub_(original[place])
            maps.append(batch.square_() @ head)
        return [list(own) for own in zip(*maps, strict=True)]

    def _layers(self, images: Sequence[Image]) -> Iterator[Tensor]:
        for index, vectors in dense_pass(self._network, images, self._device):
            if index in self._heads:
                yield vectors / _length(vectors)


class SparseTrunk:
    """VGG on a CPU, which computes of a restoration only what its changed pixels reach."""

    def __init__(self, network: nn.Sequential, heads: dict[int, Tensor], device: torch.device) -> None:
        self._network, self._heads = network[: max(heads) + 1], heads

    def read(self, images: Sequence[Image]) -> list[tuple[Image, dict[int, Activation]]]:
        return [
            (image, dict(sparse_pass(self._network, image, np.ones(image.shape[:2], bool), {})))
            for image in images
        ]

    def maps(
        self, originals: Sequence[tuple[Image, dict[int, Activation]]], restored: Sequence[Image]
    ) -> list[list[Tensor]]:
        return [
            [
                _distances(activation, known[index], self._heads[index])
                for index, activation in sparse_pass(
                    self._network, other, (image != other).any(axis=2), known
                )
                if index in self._heads
            ]
            for (image, known), other in zip(originals, restored, strict=True)
        ]


class L2Pool(nn.Module):
    """What DISTS has in place of VGG's max pooling."""

    def forward(self, batch: Tensor) -> Tensor:
        window = channel_values(_HANN_WINDOW, batch.device, batch.dtype).view(3, 3)
        window = window.expand(batch.shape[1], 1, 3, 3)
        squares = functional.conv2d(batch.square(), window, stride=2, padding=1, groups=batch.shape[1])
        return (squares + L2_FLOOR).sqrt()


def dense_pass(
    network: nn.Sequential, images: Sequence[Image], device: torch.device
) -> Iterator[tuple[int, Tensor]]:
    """Each layer's index and its output, N x height x width x channels."""
    activation = _input(images, device)
    for index, layer in enumerate(network):
        activation = layer(activation)
        yield index, activation.permute(0, 2, 3, 1)


def sparse_pass(
    vgg: nn.Sequential, image: Image, changed: np.ndarray, original: dict[int, Activation]
) -> Iterator[tuple[int, Activation]]:
    """As `dense_pass`, given what it yielded for the original. A convolution has its ReLU's index."""
    activation = as_activation(_input([image], torch.device("cpu"))[0].permute(1, 2, 0), changed)
    for place, layer in enumerate(vgg):
        if not isinstance(layer, nn.ReLU):
            index = place + 1 if isinstance(layer, nn.Conv2d) else place
            with _TILING:
                tiled = _tiled(layer)
            activation = tiled(activation, original.get(index))
            yield index, activation


@cache
def _tiled(layer: nn.Module) -> Convolution | Pooling | L2Pooling:
    if isinstance(layer, nn.Conv2d):
        return Convolution(layer)
    return L2Pooling() if isinstance(layer, L2Pool) else Pooling()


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
