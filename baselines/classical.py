"""Inpainting without learning, through OpenCV and scikit-image."""

import cv2
import numpy as np

from inkmend.core.arrays import Hole, Image

_RADIUS = 3


def _opencv(image: Image, hole: Hole, algorithm: int) -> Image:
    return np.asarray(cv2.inpaint(image, hole.view(np.uint8), _RADIUS, algorithm), np.uint8)


def telea(image: Image, hole: Hole) -> Image:
    """Fast marching (Telea, 2004)."""
    return _opencv(image, hole, cv2.INPAINT_TELEA)


def navier_stokes(image: Image, hole: Hole) -> Image:
    """Isophotes carried along as in a fluid (Bertalmio, Bertozzi and Sapiro, 2001)."""
    return _opencv(image, hole, cv2.INPAINT_NS)


def biharmonic(image: Image, hole: Hole) -> Image:
    """A thin plate over the hole's rim (Damelin and Hoang, 2018)."""
    from skimage.restoration import inpaint_biharmonic

    return np.rint(255 * inpaint_biharmonic(image, hole, channel_axis=-1)).astype(np.uint8)
