"""The network's log-odds of damage for a scan of any size, read in tiles and at several scales."""

import math

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.special import expit
from torch import Tensor

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.networks.tensors import image_batch
from inkmend.core.progress import Bar
from inkmend.datasets.scans import strips
from inkmend.methods.detection.network import STRIDE, Detector
from inkmend.methods.networks.batching import padded
from inkmend.restore.tiles import Tile, overlap, tiles_over

_TILE = 1024
_LEARNED_SIDE = 300  # about the short side of the paintings that the network learned from
_BINS = (43, 64, 64)  # of tone, and of two axes of hue
_SIZE = int(np.prod(_BINS))


def tiles_of(shape: tuple[int, ...]) -> list[Tile]:
    return tiles_over(np.broadcast_to(True, shape), _TILE)


def kept_part(tile: Tile, planes: Tensor) -> Floats:
    """From a batch of one that covers `tile.shown`, as height x width x channels."""
    return planes[0].permute(1, 2, 0).cpu().numpy()[overlap(tile.shown, tile.kept)]


def _sizes(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """Widths and heights, by half octaves down to half the scan's or less. A small scan is enlarged too."""
    steps = 2 * math.log2(min(shape[:2]) / _LEARNED_SIDE)
    factors = [0.5 ** (step / 2) for step in range(-1 if steps < 0 else 0, max(2, int(steps)) + 1)]
    return [(math.ceil(shape[1] * factor), math.ceil(shape[0] * factor)) for factor in factors]


def _resized(array: np.ndarray, size: tuple[int, ...], sampling: int) -> np.ndarray:
    """No copy is made at the scan's own size, where memory is tightest."""
    return array if array.shape[1::-1] == size else cv2.resize(array, size, interpolation=sampling)


@torch.inference_mode()
def log_odds(network: Detector, image: Image, title: str) -> Floats:
    """The mean over several sizes, at which the network seldom makes the same mistake."""
    device, sizes, done = next(network.parameters()).device, _sizes(image.shape), 0
    layouts, mean = [tiles_of(size[::-1]) for size in sizes], np.zeros(image.shape[:2], np.float32)
    with Bar(title, sum(tile.pixels for tiles in layouts for tile in tiles)) as bar:
        for size, tiles in zip(sizes, layouts, strict=True):
            sampling = cv2.INTER_CUBIC if size[0] > image.shape[1] else cv2.INTER_AREA
            level = _resized(image, size, sampling)
            scores = np.zeros(level.shape[:2], np.float32)
            for tile in tiles:
                batch = padded(image_batch([level[tile.shown]], device), STRIDE)
                new = kept_part(tile, network(batch))[..., 0]
                scores[tile.kept] += tile.opacity() * (new - scores[tile.kept])
                done += tile.pixels
                bar.update(done)
            mean += _resized(scores, mean.shape[::-1], cv2.INTER_LINEAR)
    mean /= len(sizes)
    _calibrate(image, mean)
    return mean


def marked(scores: Floats, sensitivity: float) -> Hole:
    """Where the log-odds, read as a probability, are above 1 - `sensitivity`."""
    return scores > math.log((1 - sensitivity) / sensitivity)


def _bins(image: Image) -> NDArray[np.int32]:
    tone, red, blue = cv2.split(cv2.cvtColor(cv2.GaussianBlur(image, (0, 0), 0.7), cv2.COLOR_RGB2YCrCb))
    bins = (tone // 6).astype(np.int32)
    for hue in (red, blue):
        bins = bins * 64 + (hue.clip(64, 191) // 2 - 32)
    return bins


def _damaged_shares(bins: NDArray[np.int32], scores: Floats) -> NDArray[np.float64]:
    """For each colour, the share of its pixels that the network is fairly sure of."""
    counts = np.zeros((2, _SIZE))
    for rows in strips(scores.shape):
        for count, weights in zip(counts, (expit(scores[rows].ravel() - 1), None), strict=True):
            count += np.bincount(bins[rows].ravel(), weights, _SIZE)
    damaged, everywhere = (gaussian_filter(count.reshape(_BINS), 0.7).ravel() for count in counts)
    return damaged / (everywhere + 10)


def _calibrate(image: Image, scores: Floats) -> None:
    """Adjust the log-odds, in place, by what only the whole scan shows."""
    bins = _bins(image)
    # Losses on one scan tend to look alike, so a colour that is often damage counts as evidence.
    evidence = 1.5 * np.log1p(_damaged_shares(bins, scores) / 0.03)
    # In a style that it never learned, the network suspects everything, and its median pixel shows it.
    suspicion = 0.75 * np.clip(np.median(scores[::4, ::4]) + 6, 0, 5)
    shift = evidence - suspicion - 0.5
    for rows in strips(scores.shape):
        scores[rows] += shift[bins[rows]]
