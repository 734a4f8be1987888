"""Widening a hole."""

import cv2
import numpy as np

from inkmend.core.arrays import Hole


def greatest_within(plane: np.ndarray, pixels: int) -> np.ndarray:
    """The maximum over a square about each pixel."""
    return cv2.dilate(plane, np.ones((2 * pixels + 1,) * 2, np.uint8))


def grown(marked: Hole, pixels: int) -> Hole:
    return greatest_within(marked.view(np.uint8), pixels).view(np.bool_)


def grown_evenly(marked: Hole, pixels: int) -> Hole:
    """By a disc and not a square, which is slower. One pixel takes in all eight neighbours."""
    y, x = np.ogrid[-pixels : pixels + 1, -pixels : pixels + 1]
    disc = np.hypot(y, x) <= pixels + 0.5
    return cv2.dilate(marked.view(np.uint8), disc.view(np.uint8)).view(np.bool_)
