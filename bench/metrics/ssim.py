"""Structural similarity (Wang et al. 2004), on separable filters.

Everything is float64. A local variance is E[x^2] - E[x]^2, and on flat bright paper float32 loses
enough of that difference to move the fourth decimal of the score.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.metrics.family import Measurement, PlainFamily, Plane

_K1, _K2 = 0.01, 0.03
_SCALE_WEIGHTS = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])
_MATLAB_LUMA = np.array([0.298936, 0.587043, 0.114021])


@dataclass(frozen=True)
class SsimWindow:
    taps: np.ndarray  # along one axis, summing to 1
    correction: float = 1.0  # turns a population covariance into a sample covariance

    def average(self, plane: Plane) -> Plane:
        return np.asarray(cv2.sepFilter2D(plane, -1, self.taps, self.taps, borderType=cv2.BORDER_REFLECT))

    def valid_mean(self, similarity: Plane) -> float:
        """The mean over the pixels whose window lies inside the image."""
        border = len(self.taps) // 2
        return float(similarity[border:-border, border:-border].mean())


GAUSSIAN = SsimWindow(cv2.getGaussianKernel(11, 1.5))
UNIFORM = SsimWindow(np.full(7, 1 / 7), correction=49 / 48)


class SsimReference:
    """One plane of an original, with its local mean."""

    def __init__(self, plane: Plane, window: SsimWindow, peak: float) -> None:
        self._plane = plane
        self._window = window
        self._c1 = (_K1 * peak) ** 2
        # Scaling every covariance by the correction is the same as dividing this constant by it.
        self._c2 = (_K2 * peak) ** 2 / window.correction
        self._mean = window.average(plane)

    def similarity(self, other: Plane, luminance: bool = True) -> Plane:
        """Eq. 13 at every pixel, or its contrast and structure terms alone.

        It works in place, because new arrays cost as much as filters do.
        """
        average = self._window.average
        work = self._plane * other
        covariance = average(work)
        # Only the sum of the two variances is needed, so one filter serves both.
        np.square(other, out=work)
        variances = average(np.asarray(cv2.accumulateSquare(self._plane, work)))
        mean = average(other)
        product = np.multiply(self._mean, mean, out=work)
        squares: Plane = np.asarray(cv2.accumulateSquare(self._mean, np.square(mean, out=mean)))
        covariance -= product
        variances -= squares

        covariance += self._c2 / 2
        variances += self._c2
        if not luminance:
            return np.asarray(cv2.divide(covariance, variances, covariance, scale=2))
        product += self._c1 / 2
        product *= covariance
        squares += self._c1
        variances *= squares
        return np.asarray(cv2.divide(product, variances, product, scale=4))


class StructuralSimilarity(PlainFamily):
    def __init__(self, names: Sequence[str], device: str) -> None:
        super().__init__(names, device)
        # ssim-hole reads the same maps as ssim.
        self._variants = {name.removesuffix("-hole"): _VARIANTS[name.removesuffix("-hole")] for name in names}

    def prepare(self, image: Image) -> dict[str, list[SsimReference]]:
        return {
            name: [SsimReference(plane, window, peak=255) for plane in planes_of(image)]
            for name, (planes_of, window) in self._variants.items()
        }

    def measure(
        self, prepared: dict[str, list[SsimReference]], restored: Image, hole: Hole | None
    ) -> Measurement:
        values = {}
        for name, (planes_of, window) in self._variants.items():
            similarity = np.zeros(restored.shape[:2])
            for reference, plane in zip(prepared[name], planes_of(restored), strict=True):
                similarity += reference.similarity(plane)
            similarity /= len(prepared[name])
            values[name] = window.valid_mean(similarity)
            if f"{name}-hole" in self._names:
                values[f"{name}-hole"] = math.nan if hole is None else float(similarity[hole].mean())
        return Measurement(values)


class MultiScale(PlainFamily):
    """MS-SSIM (Wang, Simoncelli and Bovik 2003) of each channel."""

    def prepare(self, image: Image) -> list[list[SsimReference]]:
        return [[SsimReference(each, GAUSSIAN, peak=255) for each in _pyramid(of)] for of in _channels(image)]

    def measure(self, prepared: list[list[SsimReference]], restored: Image, hole: Hole | None) -> Measurement:
        terms = [
            [
                GAUSSIAN.valid_mean(reference.similarity(plane, luminance=reference is references[-1]))
                for reference, plane in zip(references, _pyramid(channel), strict=True)
            ]
            for references, channel in zip(prepared, _channels(restored), strict=True)
        ]
        # A negative term has no real power, and counts as 0.
        return Measurement({"ms-ssim": float((np.maximum(terms, 0) ** _SCALE_WEIGHTS).prod(axis=1).mean())})


def _pyramid(plane: Plane) -> list[Plane]:
    """Means of 2x2 blocks. An odd side repeats its last pixel."""
    planes = [plane]
    for _ in _SCALE_WEIGHTS[1:]:
        height, width = planes[-1].shape
        even = cv2.copyMakeBorder(planes[-1], 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        planes.append(np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)))
    return planes


def _channels(image: Image) -> list[Plane]:
    return [channel.astype(np.float64) for channel in cv2.split(image)]


def _rounded_luma(image: Image) -> list[Plane]:
    return [np.floor(image @ _MATLAB_LUMA + 0.5)]


_VARIANTS = {
    "ssim": (_channels, GAUSSIAN),
    "ssim-luma": (_rounded_luma, GAUSSIAN),
    "ssim-uniform": (_channels, UNIFORM),
}
