"""Edge-SSIM and HFEN: how well lines and fine texture survive, both on unrounded luma."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.metrics.family import Measurement, PlainFamily, Plane
from inkmend.metrics.ssim import GAUSSIAN, SsimReference

_REFLECT = cv2.BORDER_REFLECT  # repeats the edge pixel, as SciPy's "reflect" does
_LUMA_PER_MILLE = np.array([[299, 587, 114]], np.float32)

# The Laplacian of Gaussian is curve(x) bell(y) + bell(x) curve(y), less its mean: three separable filters.
_SIDE, _SIGMA = 15, 1.5
_BELL = cv2.getGaussianKernel(_SIDE, _SIGMA).ravel()
_CURVE = _BELL * ((np.arange(_SIDE) - _SIDE // 2) ** 2 - _SIGMA**2) / _SIGMA**4


@dataclass(frozen=True)
class _EdgeReference:
    luma: Plane
    edges: SsimReference | None
    detail: float  # the norm of its Laplacian of Gaussian; NaN if it is flat


class EdgeFidelity(PlainFamily):
    def prepare(self, image: Image) -> _EdgeReference:
        luma = _luma(image)
        edges = SsimReference(_sobel(luma), GAUSSIAN, peak=1) if "edge-ssim" in self._names else None
        # Filtering a constant leaves rounding noise, not zero, so flatness is read from the pixels.
        detail = _detail(luma) if "hfen" in self._names and luma.min() < luma.max() else math.nan
        return _EdgeReference(luma, edges, detail)

    def measure(self, prepared: _EdgeReference, restored: Image, hole: Hole | None) -> Measurement:
        luma = _luma(restored)
        values = {}
        if prepared.edges is not None:
            values["edge-ssim"] = GAUSSIAN.valid_mean(prepared.edges.similarity(_sobel(luma)))
        if "hfen" in self._names:
            values["hfen"] = _detail(luma - prepared.luma) / prepared.detail
        return Measurement(values)


def _luma(image: Image) -> Plane:
    """On 0..1. Whole-number weights keep the sum exact, so equal lumas compare equal."""
    return np.divide(cv2.transform(image.astype(np.float32), _LUMA_PER_MILLE), 255_000, dtype=np.float64)


def _sobel(luma: Plane) -> Plane:
    """sqrt((gx^2 + gy^2) / 2), with kernels divided by 4."""
    across: Plane = np.asarray(cv2.Sobel(luma, -1, 1, 0, borderType=_REFLECT))
    down = cv2.Sobel(luma, -1, 0, 1, borderType=_REFLECT)
    across *= across
    across += np.square(down, out=down)
    across /= 32
    return np.sqrt(across, out=across)


def _detail(plane: Plane) -> float:
    """The L2 norm of the Laplacian of Gaussian."""
    response: Plane = np.asarray(cv2.sepFilter2D(plane, -1, _CURVE, _BELL, borderType=_REFLECT))
    response += cv2.sepFilter2D(plane, -1, _BELL, _CURVE, borderType=_REFLECT)
    response -= 2 * _CURVE.sum() * cv2.blur(plane, (_SIDE, _SIDE), borderType=_REFLECT)
    return cv2.norm(response)
