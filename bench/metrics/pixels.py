"""PSNR and L1, from integer differences."""

import math

import cv2
import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.metrics.family import Measurement, PlainFamily


class PixelErrors(PlainFamily):
    def measure(self, prepared: Image, restored: Image, hole: Hole | None) -> Measurement:
        error = cv2.absdiff(prepared, restored)
        values = {"psnr": _psnr(error), "l1": int(error.sum(dtype=np.int64)) / error.size / 255}
        if "psnr-hole" in self._names:
            values["psnr-hole"] = math.nan if hole is None else _psnr(error[hole])
        return Measurement(values)


def _psnr(error: np.ndarray) -> float:
    squares = int(np.square(error, dtype=np.uint16).sum(dtype=np.int64))
    return 10 * math.log10(255**2 * error.size / squares) if squares else math.inf
