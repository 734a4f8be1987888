"""Random crops of the training paintings, with holes. The host chooses them, and the device cuts them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from inkmend.core.arrays import Image, Labels
from inkmend.core.networks.tensors import upload
from inkmend.datasets.classes import Class
from inkmend.methods.training.holes import DEFAULT_MASKS, open_holes
from inkmend.methods.training.job import MaskOptions
from inkmend.methods.training.plan import SCORED_SIDE, Batches

_TRIES = 6  # windows looked at for one that shows a wanted class


@dataclass(frozen=True)
class Batch:
    images: Tensor  # N x 3 x H x W on 0..1
    hole: Tensor  # N x 1 x H x W
    sources: list[int]  # which painting each crop is from
    labels: Tensor | None  # N x H x W class ids


class Square(NamedTuple):
    """A window on one painting."""

    source: int
    top: int
    left: int
    span: int

    @property
    def box(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.span), slice(self.left, self.left + self.span)


class Crops:
    def __init__(
        self, images: Sequence[Image], labels: Sequence[Labels] | None, masks: MaskOptions = DEFAULT_MASKS
    ) -> None:
        self.images, self.labels, self._holes = images, labels, open_holes(masks)
        self._planes: dict[torch.device, tuple[list[Tensor], list[Tensor]]] = {}

    def draw(self, plan: Batches, rng: np.random.Generator, device: torch.device) -> Batch:
        windows = [self.any_window(rng, plan.side) for _ in range(plan.count)]
        images, labels = self.cut(windows, plan, rng, device)
        if device.type != "cpu":  # a GPU would wait for each new mask
            self._holes.make_all()
        holes = np.stack([self._holes.draw(rng, plan.side) for _ in windows])
        return Batch(images, upload(holes, device)[:, None].float(), [w.source for w in windows], labels)

    def any_window(self, rng: np.random.Generator, side: int, source: int | None = None) -> Square:
        source = int(rng.integers(len(self.images))) if source is None else source
        shape, (zoom, *places) = self.images[source].shape[:2], rng.random(3).tolist()
        # Shrinking a little also hides the JPEG artefacts that the network would otherwise learn to paint.
        span = max(1, min(min(shape), round(side * min(shape) / SCORED_SIDE * (0.9 + 0.6 * zoom))))
        # Uniform crops would hardly ever touch an edge, where mounts and frames are.
        top, left = (
            round((length - span) * min(max(1.2 * place - 0.1, 0), 1))
            for length, place in zip(shape, places, strict=True)
        )
        return Square(source, top, left, span)

    def class_window(self, rng: np.random.Generator, side: int) -> Square:
        """Seeks out a class, chosen by the root of its area, so that a short training meets the rare ones."""
        areas = self._shares.sum(0)
        wanted = rng.choice(len(Class), p=areas**0.5 / (areas**0.5).sum())
        source = int(rng.choice(len(self.images), p=self._shares[:, wanted] / areas[wanted]))

        def shown(window: Square) -> float:
            assert self.labels is not None
            rim = window.span // 4
            middle = self.labels[source][window.box][rim : window.span - rim : 4, rim : window.span - rim : 4]
            # Any window that it half fills will do: the fullest would seldom hold a border.
            return min(np.count_nonzero(middle == wanted) / middle.size, 0.5)

        return max((self.any_window(rng, side, source) for _ in range(_TRIES)), key=shown)

    @cached_property
    def _shares(self) -> np.ndarray:
        """Of each class in each painting."""
        assert self.labels is not None
        counts = [np.bincount(each.ravel(), minlength=len(Class))[: len(Class)] for each in self.labels]
        return np.stack([count / each.size for count, each in zip(counts, self.labels, strict=True)])

    def cut(
        self, windows: Sequence[Square], plan: Batches, rng: np.random.Generator, device: torch.device
    ) -> tuple[Tensor, Tensor | None]:
        """The windows' pixels and labels at the plan's size, each mirrored with a chance of a half."""
        if device not in self._planes:  # on the CPU these share the arrays' memory
            images = [torch.as_tensor(image, device=device) for image in self.images]
            maps = [torch.as_tensor(labels, device=device) for labels in self.labels or ()]
            self._planes[device] = images, maps
        images, maps = self._planes[device]
        spans = upload(np.array([window.span for window in windows], np.float32), device).view(-1, 1)
        steps = (torch.arange(plan.side, device=device) + 0.5) / plan.side
        mirrored = upload(rng.random((len(windows), 1)) < 0.5, device)
        rows, columns = steps * spans, torch.where(mirrored, 1 - steps, steps) * spans
        squares = _stacked(images, windows).permute(0, 3, 1, 2).float() / 255
        down, across = (
            _area_weights(centres, spans, squares.shape[2])[:, None] for centres in (rows, columns)
        )
        pixels = (down @ squares @ across.mT).contiguous(memory_format=torch.channels_last)
        pixels = _recolour(rng, pixels) if plan.recolour else pixels.clamp(0, 1)
        if not maps:
            return pixels, None
        each = torch.arange(len(windows), device=device).view(-1, 1, 1)
        return pixels, _stacked(maps, windows)[each, rows.long()[:, :, None], columns.long()[:, None]].long()


def _stacked(planes: Sequence[Tensor], windows: Sequence[Square]) -> Tensor:
    """Each window in the top left corner of a square of the largest one's size."""
    most = max(window.span for window in windows)
    squares = planes[0].new_zeros(len(windows), most, most, *planes[0].shape[2:])
    for square, window in zip(squares, windows, strict=True):
        square[: window.span, : window.span] = planes[window.source][window.box]
    return squares


def _area_weights(centres: Tensor, spans: Tensor, length: int) -> Tensor:
    """N x side x length: how much of each new pixel each old one covers. Enlarging is linear."""
    half = (spans / centres.shape[1]).clamp(min=1)[..., None] / 2
    edges = torch.arange(length + 1, device=centres.device).minimum(spans)[:, None]
    weights = edges.clamp(centres[..., None] - half, centres[..., None] + half).diff()
    return weights / weights.sum(2, keepdim=True)


def _recolour(rng: np.random.Generator, images: Tensor) -> Tensor:
    factors = rng.uniform([0.4, 0.6, 0.7, *[0.94] * 3], [1.1, 1.2, 1.1, *[1.06] * 3], (len(images), 6))
    saturation, contrast, light, cast = (
        upload(factors, images.device).float()[..., None, None].split([1, 1, 1, 3], 1)
    )
    images = torch.lerp(images.mean(1, keepdim=True), images, saturation)
    images = torch.lerp(images.mean((2, 3), keepdim=True), images, contrast)
    return (images * light * cast).clamp(0, 1)
