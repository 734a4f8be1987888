"""The detector's proposal of losses."""

import math

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.networks.tensors import image_batch
from inkmend.datasets.scans import strips
from inkmend.detect.pyramid import OnProgress, mean_over_sizes
from inkmend.detect.regions import with_soft_edge
from inkmend.methods.detection.network import STRIDE, Detector, load_network
from inkmend.methods.networks.batching import padded

_BINS = (43, 64, 64)  # of tone, and of two axes of hue
_SIZE = int(np.prod(_BINS))


def find_losses(
    image: Image,
    sensitivity: float = 0.5,
    on_progress: OnProgress | None = None,
    network: Detector | None = None,
) -> Hole:
    """With their soft edges. A higher `sensitivity`, between 0 and 1, marks more."""
    return with_soft_edge(image, marked(log_odds(image, on_progress, network), sensitivity))


@torch.inference_mode()
def log_odds(image: Image, on_progress: OnProgress | None = None, network: Detector | None = None) -> Floats:
    """That each pixel is lost. Without a `network`, the shipped one runs on the CPU."""
    detector = network or load_network(torch.device("cpu"))
    device = next(detector.parameters()).device

    def read(tile: Image) -> Floats:
        scores = detector(padded(image_batch([tile], device), STRIDE))
        return scores[0, 0, : tile.shape[0], : tile.shape[1]].cpu().numpy()

    scores = mean_over_sizes(read, image, on_progress)
    _calibrate(image, scores)
    return scores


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
