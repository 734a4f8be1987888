"""Free-form strokes, the irregular masks of the inpainting literature."""

import cmath
import math

import cv2
import numpy as np

from inkmend.core.arrays import Floats
from inkmend.masks.canvas import Canvas, blur, distance_to

THINNEST, BROADEST = 4, 40


def stroke(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    canvas = Canvas(rng, shape)
    sheet = np.zeros((canvas.height, canvas.width), np.uint8)
    wanted = fraction * sheet.size
    # A small hole is still several strokes, not one blot.
    broadest = min(max(0.35 * math.sqrt(wanted), THINNEST), BROADEST)
    while cv2.countNonZero(sheet) < wanted:
        width = THINNEST * (broadest / THINNEST) ** rng.random()
        dab = rng.random() < 0.3
        here, heading = complex(canvas.points(1)[0]), rng.uniform(0, 2 * math.pi)
        stride, turn = (width, 0.0) if dab else (rng.uniform(10, 50), rng.uniform(0.3, 1.8))
        for _ in range(1 if dab else rng.integers(2, 9)):
            left = wanted - cv2.countNonZero(sheet)
            if left <= 0:
                break
            heading += rng.normal(0, turn)
            there = here + cmath.rect(min(stride * rng.uniform(0.3, 1.5), left / width + 1), heading)
            ends = [(round(end.real), round(end.imag)) for end in (here, there)]
            cv2.line(sheet, ends[0], ends[1], (1,), round(width) - 1)
            here = there
    painted = sheet > 0
    return canvas.finish(blur(distance_to(painted) - distance_to(~painted), 0.8))
