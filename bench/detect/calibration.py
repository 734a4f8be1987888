"""Correcting the detector, which sees a small window, by the colours of the whole scan."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.datasets.scans import strips
from inkmend.detect.regions import Regions, with_neighbours

_BINS = (43, 64, 64)  # of tone, and of two axes of hue
_SIZE = int(np.prod(_BINS))
_COLOURS = (np.indices(_BINS).reshape(3, -1).T * [6, 2, 2] + [2.5, -63.5, -63.5]).astype(np.float32)
_INK_TINT = 3.0  # levels by which the hue of ink may stray
# Log-odds that are taken off.
_DOUBT = 1.2  # everywhere
_INK_DOUBT, _INK_PIXEL_DOUBT = 4.0, 3.0  # from a region in the colour of ink, and from any pixel in it
_DRAWING_DOUBT = 4.0  # from a region that holds light and dark, since a loss takes the drawing away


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


def _ground(colours: Floats) -> Floats:
    return np.median(colours[colours[:, 0] >= np.median(colours[:, 0])], axis=0)


def _ink(ground: Floats, sound: Floats) -> Floats:
    """For each colour, from 0 to 1: whether it is that of ink on this scan.

    Ink is darker than the ground. It has no hue but some of the ground's, or it lies between the ground and
    the darkest of the `sound` colours, which is brown or pale in some paintings.
    """
    limit = np.percentile(sound[:, 0], 3)
    darkest = np.median(sound[sound[:, 0] <= limit], axis=0)
    tone, hue = _COLOURS[:, 0] / ground[0], _COLOURS[:, 1:]
    showing = np.clip(hue @ ground[1:] / (ground[1:] @ ground[1:] + 1), 0, np.minimum(tone + 0.3, 1))
    dilution = np.clip((_COLOURS[:, 0] - darkest[0]) / max(ground[0] - darkest[0], 6), 0, 1)
    hues = showing[:, None] * ground[1:], darkest[1:] + dilution[:, None] * (ground - darkest)[1:]
    tint = np.linalg.norm(hue - hues, axis=2).min(axis=0)
    dark = np.clip(1 + (np.clip(limit / ground[0], 0.65, 0.8) - tone) / 0.15, 0, 1)
    return dark * np.clip((_INK_TINT + 1 - tint) / 2, 0, 1)


def _deviations(regions: Regions, values: NDArray[np.uint16], within: Hole) -> NDArray[np.float64]:
    count, total, squares = (regions.sums(within * values**power) for power in (0, 1, 2))
    return np.sqrt(np.maximum(count * squares - total**2, 0)) / np.maximum(count, 1)


def calibrate(image: Image, scores: Floats) -> None:
    """Adjust the log-odds in place."""
    bins = _bins(image)
    sample, sample_scores = _COLOURS[bins[::4, ::4]].reshape(-1, 3), scores[::4, ::4].ravel()
    ground, usual = _ground(sample), float(np.median(sample_scores))
    ink = _ink(ground, sample[sample_scores <= max(usual, -2)])
    # Losses on one scan tend to look alike, so a colour that is often damage counts as evidence.
    evidence = (2 * np.log1p(_damaged_shares(bins, scores) / 0.03)).astype(np.float32)
    # In a style that it never learned, the network suspects everything, and its median pixel shows it.
    suspicion = 0.75 * np.clip(usual + 6, 0, 5)
    shift = evidence - suspicion - _DOUBT
    for rows in strips(scores.shape):
        scores[rows] += shift[bins[rows]]
    # A region is judged as a whole: the black heart of a brown loss is no ink, and a tinted spot in ink is.
    suspects = Regions(scores > -1.5)
    inked = np.clip((suspects.means(ink.astype(np.float16)[bins]) - 0.35) / 0.25, 0, 1)
    inner = ~with_neighbours(scores < -0.6, 2)
    contrast = _deviations(suspects, _COLOURS[:, 0].astype(np.uint16)[bins], inner) / ground[0]
    drawn = np.clip((contrast - 0.1) / 0.05, 0, 1)
    for rows in strips(scores.shape):
        colours, labels = bins[rows], suspects.labels[rows]
        # All ink looks alike too, so one mistake in it would be evidence for the next.
        doubt = (_INK_DOUBT + evidence[colours]) * np.where(suspects.mask[rows], inked[labels], ink[colours])
        scores[rows] -= doubt + _INK_PIXEL_DOUBT * ink[colours] + _DRAWING_DOUBT * drawn[labels]
