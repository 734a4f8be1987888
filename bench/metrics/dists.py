"""DISTS (Ding et al. 2020), with its authors' learned weights as torchmetrics ships them.

It compares each channel's mean and variance over the whole image. Those follow from sums, so a restoration
adds only the positions that differ from the original's, and a large image is summed tile by tile.
"""

from collections.abc import Iterator, Sequence
from importlib.metadata import distribution
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from inkmend.core.arrays import Image
from inkmend.core.networks.backbones import vgg16
from inkmend.core.networks.tensors import image_batch
from inkmend.core.networks.torch_files import load_tensors
from inkmend.metrics import tiles
from inkmend.metrics.family import Features, Measurement, Original, Restoration
from inkmend.metrics.network import NetworkFamily
from inkmend.metrics.trunks import VGG_STRIDES, L2Pool, dense_pass, sparse_pass
from inkmend.metrics.winograd import Activation, as_activation

_WEIGHTS = "torchmetrics/functional/image/dists_models/weights.pt"
_PIXELS = -1  # the index of the image itself, which is compared as a layer is
_STRIDES = {_PIXELS: 1} | VGG_STRIDES
_STABILISER = 1e-6  # the paper's c1 and c2
_MARGIN = 112
_VALUES_AT_ONCE = {"cpu": 1 << 15, "cuda": 1 << 23}

Slices = tuple[slice, slice]


class _Reading(NamedTuple):
    """An original, or a tile of one with its margins."""

    image: Image
    window: Slices  # the part that counts
    layers: dict[int, Activation]
    sums: Tensor  # over the window, of 1, x and x^2, for each channel


class Dists(NetworkFamily):
    def __init__(self, names: Sequence[str], device: str) -> None:
        super().__init__(names, device)
        state = load_tensors(Path(str(distribution("torchmetrics").locate_file(_WEIGHTS))))
        weights = torch.stack([state[key].detach().flatten().double() for key in ("alpha", "beta")])
        self._weights = weights / weights.sum()
        layers = list(vgg16(self._device))[: max(_STRIDES) + 1]
        self._trunk = nn.Sequential(*(L2Pool() if isinstance(own, nn.MaxPool2d) else own for own in layers))

    def _prepare(self, batch: Sequence[Original]) -> list[tuple[_Reading | Image, Features]]:
        whole = (slice(0, 2**31),) * 2
        return [(self._read(image, whole) if tiles.fits(image) else image, {}) for image, _ in batch]

    def _measure(self, batch: Sequence[Restoration]) -> list[Measurement]:
        return [self._measurement(prepared, restored) for prepared, restored, _ in batch]

    def _measurement(self, original: _Reading | Image, restored: Image) -> Measurement:
        """In terms of the original x and the difference d, so that equal images give exactly 0."""
        total = torch.stack(list(self._sums_by_tile(original, restored))).cpu().sum(dim=0)
        x, xx, d, dd, xd = total[1:] / total[0]
        d_variance = dd - d**2
        both_variances = 2 * (xx - x**2) + 2 * (xd - x * d) + d_variance
        texture = d**2 / (x**2 + (x + d) ** 2 + _STABILISER)
        structure = d_variance / (both_variances + _STABILISER)
        return Measurement({"dists": float((self._weights * torch.stack([texture, structure])).sum())})

    def _sums_by_tile(self, original: _Reading | Image, restored: Image) -> Iterator[Tensor]:
        if isinstance(original, _Reading):
            yield self._sums(original, restored)
            return
        for (rows, high), (columns, wide) in product(*(tiles.spans(n, _MARGIN) for n in original.shape[:2])):
            yield self._sums(self._read(original[rows, columns], (high, wide)), restored[rows, columns])

    def _read(self, image: Image, window: Slices) -> _Reading:
        layers, sums = dict(self._layers(image, np.ones(image.shape[:2], bool), {})), []
        for index, stride in _STRIDES.items():
            total = _zeros(layers[index])
            for (x,) in _vectors([layers[index]], window, stride):
                total += torch.stack([x.new_full(x.shape[1:], len(x)), x.sum(0), x.square_().sum(0)])
            sums.append(total)
        return _Reading(image, window, layers, torch.cat(sums, dim=1))

    def _sums(self, original: _Reading, restored: Image) -> Tensor:
        """The original's, and then those of d, d^2 and xd."""
        sums = []
        for index, layer in self._layers(restored, (original.image != restored).any(axis=2), original.layers):
            if index in _STRIDES:
                total = _zeros(layer)
                for d, x in _vectors([layer, original.layers[index]], original.window, _STRIDES[index]):
                    d -= x
                    total += torch.stack([d.sum(0), (d * d).sum(0), x.mul_(d).sum(0)])
                sums.append(total)
        return torch.cat([original.sums, torch.cat(sums, dim=1)])

    def _layers(
        self, image: Image, changed: np.ndarray, original: dict[int, Activation]
    ) -> Iterator[tuple[int, Activation]]:
        yield _PIXELS, as_activation(image_batch([image], self._device)[0].permute(1, 2, 0), changed)
        if self._device.type == "cpu":
            yield from sparse_pass(self._trunk, image, changed, original)
            return
        for index, batch in dense_pass(self._trunk, [image], self._device):
            if index in _STRIDES:
                yield index, as_activation(batch[0], np.ones(batch.shape[1:3], bool))


def _zeros(layer: Activation) -> Tensor:
    return layer.rows.new_zeros((3, layer.rows.shape[1]), dtype=torch.float64)


def _vectors(layers: Sequence[Activation], window: Slices, stride: int) -> Iterator[list[Tensor]]:
    """Those of each layer, a few at a time, where the first has changed within the window.

    They are float64: on flat paper, float32 would lose more of E[x^2] - E[x]^2 than the stabiliser adds.
    """
    inner = tuple(tiles.strided(side, stride) for side in window)
    rows = [layer.index[inner][layers[0].changed[inner]] for layer in layers]
    step = _VALUES_AT_ONCE[layers[0].rows.device.type] // layers[0].rows.shape[1]
    for start in range(0, len(rows[0]), step):
        yield [layer.at(own[start : start + step]).double() for layer, own in zip(layers, rows, strict=True)]
