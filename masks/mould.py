"""Mould: round colonies, dense at the heart, that thin out into specks."""

import cv2
import numpy as np

from inkmend.core.arrays import Floats
from inkmend.masks.canvas import Canvas, blur


def mould(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    canvas = Canvas(rng, shape)
    sheet = np.zeros((canvas.height, canvas.width), np.uint8)
    wanted = fraction * sheet.size
    typical_reach = rng.uniform(0.7, 1.4) * (6 + 26 * fraction**0.5)
    speck = rng.uniform(0.8, 1.4) * (1.0 + 3.2 * fraction)
    while cv2.countNonZero(sheet) < wanted:
        reach = typical_reach * rng.lognormal(0, 0.45)
        count = int(rng.uniform(0.3, 0.7) * (reach / speck) ** 2) + 3
        distance = rng.gamma(2, 0.5, count)
        spots = canvas.points(1) + reach * distance * np.exp(2j * np.pi * rng.random(count))
        radii = speck * rng.lognormal(0, 0.45, count) * (0.5 + 1.2 * np.exp(-2 * distance))
        # In sixteenths of a pixel, which `shift` undoes.
        discs = (16 * np.stack([spots.real, spots.imag, radii], 1)).astype(int).tolist()
        for number, (x, y, radius) in enumerate(discs):
            cv2.circle(sheet, (x, y), radius, (1,), cv2.FILLED, shift=4)
            if number % 32 == 0 and cv2.countNonZero(sheet) >= wanted:
                break
    growth = sheet.astype(np.float32)
    onset = -(blur(growth, 0.7) + 0.3 * blur(growth, 2.5) + 0.01) * np.exp(0.25 * canvas.noise(3))
    return canvas.finish(canvas.roughen(onset, 0.5, 4))
