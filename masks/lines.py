"""Lines that swell and taper, drawn until they cover a given area: the stuff of cracks and creases."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats
from inkmend.masks.canvas import Canvas, blur

KNOTS = 24
_OVERSAMPLING = 2  # so that a line can be thinner than a pixel
_TAPER_END, _TAPER_BOTH = ((1 - np.linspace(start, 1, KNOTS) ** 2) ** 0.7 for start in (0, -1))


class Lines(NamedTuple):
    path: NDArray[np.complex128]  # lines x KNOTS, as x + iy
    heading: NDArray[np.float64]  # lines x KNOTS, in radians
    width: NDArray[np.float64]  # lines x KNOTS


def wander(
    rng: np.random.Generator,
    start: NDArray[np.complex128],
    heading: NDArray[np.float64],
    length: NDArray[np.float64],
    width: NDArray[np.float64],
    bend: float,
    jag: float,
    centred: bool = False,
) -> Lines:
    """Lines that leave `start`, or are `centred` on it. Turns of `bend` add up; those of `jag` do not."""
    size = (len(start), KNOTS)
    course = heading[:, None] + rng.normal(0, bend, size).cumsum(1)
    path = (np.exp(1j * (course + rng.normal(0, jag, size))) * length[:, None] / KNOTS).cumsum(1)
    path += start[:, None] - path[:, [KNOTS // 2 if centred else 0]]
    drift = rng.normal(0, 0.16, size).cumsum(1)
    swell = np.exp(drift - drift.mean(1, keepdims=True) + rng.normal(0, 0.2, size))
    return Lines(path, course, width[:, None] * swell * (_TAPER_BOTH if centred else _TAPER_END))


def draw(canvas: Canvas, fraction: float, more: Callable[[], Lines]) -> Floats:
    """The onset field of as many lines from `more` as cover `fraction` of the canvas."""
    sheet = np.zeros((canvas.height * _OVERSAMPLING, canvas.width * _OVERSAMPLING), np.uint8)
    wanted = fraction * sheet.size
    while cv2.countNonZero(sheet) < wanted:
        lines = more()
        side = 0.5j * lines.width * np.exp(1j * lines.heading)
        outlines = np.hstack([lines.path + side, (lines.path - side)[:, ::-1]]) * _OVERSAMPLING
        for outline in np.stack([outlines.real, outlines.imag], -1).round().astype(np.int32):
            cv2.fillPoly(sheet, [outline], (255,))
            if cv2.countNonZero(sheet) >= wanted:
                break
    cover = cv2.resize(sheet, (canvas.width, canvas.height), interpolation=cv2.INTER_AREA)
    ink = np.divide(cover, 255, dtype=np.float32)
    # The wider blur fills the forks where lines meet, and gives the cut a slope to move along.
    # The floor keeps bare ground from being one great tie.
    return -(blur(ink, 0.5) + 0.6 * blur(ink, 2.0) + 0.01) * np.exp(0.16 * canvas.noise(3))
