"""Extending a selection to the damage that looks like it.

Pixels are counted by tone, hue and roughness. A look is the selection's if the selection holds much more of
it than the picture does, so the ground that a hasty stroke takes in counts for little. The detector has a
say too: paint that it suspects much less than the selection is left, whatever its colour.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.datasets.scans import strips
from inkmend.detect.losses import log_odds
from inkmend.detect.pyramid import OnProgress
from inkmend.detect.regions import Regions, in_tiles, touching, with_soft_edge
from inkmend.methods.detection.network import Detector

_BINS = (52, 48, 48, 6)  # of tone, of two axes of hue, and of roughness
_SIZE = int(np.prod(_BINS))
_PICTURE_SPREAD = (1.0, 0.7, 0.7, 0.8)  # bins over which counts are smoothed
_SELECTION_SPREAD = (2.0, 1.2, 1.2, 1.5)  # wider, since a few dabs show only part of a look
_TYPICAL = 60  # the percentile of the selection's pixels from which likeness is full
_DETECTOR_WEIGHT = 0.5
_SURE, _MOST_CREDIT = -1.0, 2.0  # log-odds: the most that the selection asks of a pixel, and its reward
_MOST_DOUBT = 6.0  # log-odds that the detector may hold against a look
_COMMON = 0.1  # share of the picture; against a rarer look it may hold less
_EDGE, _BODY = -1.2, -0.5  # the evidence that a pixel needs, and that a region needs on average
_ABOVE_USUAL = 2.2  # log-odds over the median of the picture, from which credit is given
_SMALLEST = 8  # pixels


def select_similar(
    image: Image,
    selected: Hole,
    strength: float = 0.5,
    on_progress: OnProgress | None = None,
    network: Detector | None = None,
) -> Hole:
    """`selected`, which may be dabs or whole losses, with all that is like it, and their soft edges.

    A higher `strength`, between 0 and 1, asks for less likeness.
    """
    if not selected.any():
        return selected.copy()
    picture = Picture(image, log_odds(image, on_progress, network))
    found = picture.alike(picture.look_of_damage(selected), selected, strength)
    return selected | with_soft_edge(image, found)


class Look(NamedTuple):
    selection: Floats  # the share of its pixels in each bin
    picture: Floats  # the same for the picture that it was made on
    typical: float  # ratio of the two, in the selection
    suspicion: float  # the detector's log-odds there


class Picture:
    def __init__(self, image: Image, scores: Floats) -> None:
        """`scores` are the detector's log-odds."""
        self.scores, self.usual_score = scores, float(np.median(scores[::4, ::4]))
        self.bins = in_tiles(_bins, np.broadcast_to(True, scores.shape), np.int32, image)
        counts = sum(np.bincount(self.bins[rows].ravel(), minlength=_SIZE) for rows in strips(scores.shape))
        self.shares = _shares(np.asarray(counts), _PICTURE_SPREAD)

    def look_of(self, selected: Hole) -> Look:
        bins = self.bins[selected]
        selection = _shares(np.bincount(bins, minlength=_SIZE), _SELECTION_SPREAD)
        # With this floor, a colour is not taken for the selection's merely because it is rare.
        picture = self.shares + np.float32(0.02 * np.percentile(self.shares[bins], 25))
        typical = np.percentile(selection[bins] / picture[bins], _TYPICAL)
        return Look(selection, picture, float(typical), float(np.median(self.scores[selected])))

    def look_of_damage(self, selected: Hole) -> Look:
        """Learnt from the whole of the losses that `selected` touches."""
        look = self.look_of(selected)
        whole = touching(self._evidence(look) > _EDGE, selected) | selected
        return self.look_of(whole)._replace(suspicion=look.suspicion)

    def likeness(self, look: Look) -> Floats:
        """From 0 to 1. A look that is common in this picture, or in its own, counts for less."""
        table = look.selection / (look.typical * (look.picture + self.shares) / 2)
        return np.asarray(cv2.GaussianBlur(table.clip(0, 1)[self.bins], (0, 0), 1), np.float32)

    def alike(self, look: Look, selected: Hole, strength: float = 0.5) -> Hole:
        """The regions with that look. One that touches `selected` needs less of it."""
        evidence = self._evidence(look)
        evidence += 2 * (strength - 0.5)
        regions = Regions(evidence > _EDGE)
        like = (regions.means(evidence) > _BODY) & (regions.areas >= _SMALLEST)
        return regions.chosen(like | (regions.sums(selected) > 0))

    def _evidence(self, look: Look) -> Floats:
        evidence = self.likeness(look)
        # The ground earns no credit, however little the detector suspects the selection.
        asked = max(min(look.suspicion, _SURE), self.usual_score + _ABOVE_USUAL)
        doubt = _MOST_DOUBT * min(float(evidence.mean()) / _COMMON, 1) ** 2
        for rows in strips(evidence.shape):
            credit = np.clip(self.scores[rows] - asked, -doubt, _MOST_CREDIT)
            evidence[rows] = np.log(evidence[rows] + 0.02) + _DETECTOR_WEIGHT * credit
        return evidence


def _bins(image: Image) -> NDArray[np.intp]:
    tone, red, blue = cv2.split(cv2.cvtColor(cv2.GaussianBlur(image, (0, 0), 0.8), cv2.COLOR_RGB2YCrCb))
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    grain = cv2.convertScaleAbs(cv2.absdiff(grey, cv2.medianBlur(grey, 3)), alpha=8)
    # Medians, so that the edge of a loss does not make it rough.
    roughness = np.log2(1 + cv2.medianBlur(cv2.blur(grain, (2, 2)), 7) / np.float32(4)).astype(np.uint8)
    hues = ((hue.clip(80, 175) - 80) // 2 for hue in (red, blue))
    axes: list[np.ndarray] = [tone // 5, *hues, roughness]
    return np.asarray(np.ravel_multi_index(axes, _BINS, mode="clip"))


def _shares(counts: NDArray[np.intp], spread: tuple[float, ...]) -> Floats:
    shares = (counts / counts.sum()).astype(np.float32).reshape(_BINS)
    return gaussian_filter(shares, spread, mode="constant", truncate=3).ravel()
