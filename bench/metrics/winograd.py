"""VGG's layers for a CPU: a quarter of the multiplications, and only where an image has changed.

A 3x3 convolution is Winograd's F(4x4, 3x3) (Lavin and Gray 2016), an identity that changes only the rounding.
It works on 4x4 tiles that are gathered by index, so leaving out the tiles that did not change costs nothing.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from torch.nn import functional

from inkmend.core.networks.tensors import upload
from inkmend.masks.morphology import grown

_TILE = 4
_TILES_AT_ONCE = 160  # enough for a matrix product to run at full speed, few enough to stay in the cache


def _powers(count: int) -> Tensor:
    """Evaluates a polynomial of `count` coefficients at five points and at infinity."""
    # These points round less than the paper's 0, +-1 and +-2.
    finite = np.vander([1, 0, -1, 0.5, -2], count, increasing=True)
    return torch.from_numpy(np.vstack([finite, np.eye(count)[-1]]))


_INPUT = _powers(6).inverse().T.float().contiguous()  # the paper's B transposed
_KERNEL = _powers(3).float()  # G
_OUTPUT = _powers(_TILE).T.float().contiguous()  # A transposed
HANN_TAPS = torch.tensor([0.25, 0.5, 0.25])
L2_FLOOR = 1e-12
_HANN = torch.stack([functional.pad(HANN_TAPS, (2 * row, 7 - 2 * row)) for row in range(_TILE)])


@dataclass(frozen=True)
class Activation:
    """One layer's output. That of a restoration is known only at and around the positions that changed."""

    rows: Tensor  # a vector of channels each; the first is zero, and serves as padding
    index: np.ndarray  # height x width: the row of each position
    changed: np.ndarray  # height x width: where it may differ from the original's; all, in the original

    def at(self, rows: np.ndarray, out: Tensor | None = None) -> Tensor:
        return torch.index_select(self.rows, 0, upload(rows.ravel(), self.rows.device), out=out)


def as_activation(vectors: Tensor, changed: np.ndarray) -> Activation:
    """From height x width x channels."""
    rows = torch.cat([vectors.new_zeros(1, vectors.shape[2]), vectors.flatten(0, 1)])
    return Activation(rows, np.arange(1, len(rows)).reshape(changed.shape), changed)


class _Layer:
    _stride: int
    _padding: int

    def _width(self, source: Activation) -> int:
        """The output's channels."""
        return source.rows.shape[1]

    def _spread(self, changed: np.ndarray) -> np.ndarray:
        """The outputs that a changed input reaches."""
        raise NotImplementedError

    def _compute(self, windows: Tensor, out: Tensor) -> None:
        """From side x side x tiles x channels, into 4 x 4 x tiles x channels."""
        raise NotImplementedError

    def __call__(self, source: Activation, original: Activation | None) -> Activation:
        """`original` is what this layer returned for the original image."""
        changed = self._spread(source.changed)
        height, width = changed.shape
        active = _blocks(np.pad(changed, ((0, -height % _TILE), (0, -width % _TILE))), _TILE)
        step = _TILE * self._stride
        side = step + 2 * self._padding
        padded = np.pad(source.index, (self._padding, side))
        windows = sliding_window_view(padded, (side, side))[::step, ::step][np.nonzero(active)]

        # The next layer's changed outputs depend on nothing further out, so zero can stand in there.
        border = grown(changed, 2) & ~changed
        rows = torch.empty(1 + _TILE**2 * len(windows) + int(border.sum()), self._width(source))
        rows[0] = 0
        start, places = 1, []
        parts = np.array_split(windows, len(windows) // _TILES_AT_ONCE + 1) if len(windows) else []
        for part in parts:
            stop = start + _TILE**2 * len(part)
            self._compute(
                source.at(part.transpose(1, 2, 0)).view(side, side, len(part), -1),
                rows[start:stop].view(_TILE, _TILE, len(part), -1),
            )
            places.append(np.arange(start, stop).reshape(_TILE, _TILE, -1).transpose(2, 0, 1))
            start = stop

        tiles = np.zeros((*active.shape, _TILE, _TILE), np.int64)
        if places:
            tiles[active] = np.concatenate(places)
        index = tiles.swapaxes(1, 2).reshape(_TILE * len(active), -1)[:height, :width] * changed
        if original is not None:
            original.at(original.index[border], out=rows[start:])
            index[border] = np.arange(start, len(rows))
        return Activation(rows, index, changed)


class Convolution(_Layer):
    """3x3 with zero padding, then ReLU."""

    _stride, _padding = 1, 1

    def __init__(self, convolution: nn.Conv2d) -> None:
        assert convolution.bias is not None
        self._bias = convolution.bias
        weight = convolution.weight.permute(2, 3, 1, 0).contiguous()
        self._kernels = _transform(_KERNEL, weight).flatten(0, 1)

    def _width(self, source: Activation) -> int:
        return len(self._bias)

    def _spread(self, changed: np.ndarray) -> np.ndarray:
        return grown(changed, 1)

    def _compute(self, windows: Tensor, out: Tensor) -> None:
        products = torch.bmm(_transform(_INPUT, windows).flatten(0, 1), self._kernels)
        products[0] += self._bias  # the value at the point 1 enters every output once
        _transform(_OUTPUT, products.unflatten(0, (6, 6)), out).relu_()


class Pooling(_Layer):
    """The maximum of each 2x2."""

    _stride, _padding = 2, 0

    def _spread(self, changed: np.ndarray) -> np.ndarray:
        return _blocks(changed, 2)

    def _compute(self, windows: Tensor, out: Tensor) -> None:
        halved = torch.maximum(windows[::2], windows[1::2])
        torch.maximum(halved[:, ::2], halved[:, 1::2], out=out)


class L2Pooling(_Layer):
    """The root mean square under a 3x3 Hann window, at every other position."""

    _stride, _padding = 2, 1

    def _spread(self, changed: np.ndarray) -> np.ndarray:
        return grown(changed, 1)[::2, ::2].copy()

    def _compute(self, windows: Tensor, out: Tensor) -> None:
        _transform(_HANN, windows.square_(), out).add_(L2_FLOOR).sqrt_()


def _transform(matrix: Tensor, squares: Tensor, out: Tensor | None = None) -> Tensor:
    """M X M', where the first two axes of `squares` are those of X."""
    new, old = matrix.shape
    if out is None:
        out = squares.new_empty(new, new, *squares.shape[2:])
    half = (matrix @ squares.flatten(1)).view(new, old, -1)
    torch.bmm(matrix.expand(new, -1, -1), half, out=out.view(new, new, -1))
    return out


def _blocks(mask: np.ndarray, side: int) -> np.ndarray:
    """Whether each whole block holds anything."""
    height, width = (length // side * side for length in mask.shape)
    bands = np.logical_or.reduce([mask[row:height:side] for row in range(side)])
    return np.logical_or.reduce([bands[:, column:width:side] for column in range(side)])
