"""Sheets of brush strokes, which training lays over paintings as sound paint: lines, writing and leaves.

Points are complex numbers, in pixels.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from inkmend.core.seeds import rng_for

Path = NDArray[np.complex128]
Stroke = tuple[Path, NDArray[np.float64]]  # its path, and its width along the path
ALONG = np.linspace(0, 1, 48)
FINE = 2  # sheets are drawn this many times as large, and reduced


def wave(rng: Generator, most_turns: float) -> NDArray[np.float64]:
    return np.sin(2 * np.pi * (rng.uniform(0, most_turns) * ALONG + rng.random()))


def curve(start: complex, angles: NDArray[np.float64], length: float) -> Path:
    return start + np.exp(1j * angles).cumsum() * length / len(angles)


def outline_of(path: Path, widths: NDArray[np.float64]) -> Path:
    """Up one side of a stroke, and down the other."""
    heading = np.gradient(path)
    across = 0.5j * widths * heading / np.abs(heading)
    return np.concatenate([path + across, (path - across)[::-1]])


def fine_pixels(points: Path) -> NDArray[np.int32]:
    return np.rint(FINE * np.stack([points.real, points.imag], 1)).astype(np.int32)


def _lines(rng: Generator, side: int) -> Iterator[Stroke]:
    """Bundles of long curves, as in drapery, flames and haloes."""
    width = rng.uniform(1.2, 5.5)
    for _ in range(rng.integers(3, 7)):
        start, gap = complex(*rng.uniform(0, side, 2)), complex(*rng.normal(0, 5 * width**0.5 + 4, 2))
        angles = rng.uniform(0, 7) + rng.normal(0, 1.5) * ALONG + rng.uniform(0, 0.8) * wave(rng, 2)
        for line in range(rng.integers(1, 6)):
            path = curve(start + line * gap, angles + rng.normal(0, 0.12), side * rng.uniform(0.2, 0.9))
            taper = np.sin(np.pi * ALONG).clip(0) ** rng.uniform(0, 0.5)
            yield path, width * taper * (1 + 0.25 * wave(rng, 3))


def _writing(rng: Generator, side: int) -> Iterator[Stroke]:
    """Columns of made-up characters: level, upright and slanting strokes, and dots."""
    pitch, weight = rng.uniform(30, 110), rng.uniform(0.04, 0.11)
    for left in np.arange(0, side, pitch * rng.uniform(1.2, 2)):
        for top in np.arange(0, side, pitch):
            for _ in range(rng.integers(3, 10)):
                angle = rng.choice([0, 0, 0, 1.57, 1.57, 0.6, 2.3]) + rng.normal(0, 0.1)
                length = pitch * rng.uniform(0.1, 0.7)
                centre = complex(left, top) + pitch * complex(*rng.uniform(0.2, 0.8, 2))
                angles = angle + rng.normal(0, 0.35) * wave(rng, 1)
                ends = np.sin(np.pi * ALONG ** rng.uniform(0.5, 2)).clip(0) ** rng.uniform(0.1, 0.5)
                path = curve(centre - length / 2 * np.exp(1j * angle), angles, length)
                yield path, pitch * weight * ends * (1 + 0.45 * wave(rng, 1.2))


def _leaves(rng: Generator, side: int) -> Iterator[Stroke]:
    """Fans of pointed blades, as of bamboo, or of blunt dabs."""
    length, breadth = rng.uniform(15, 80), rng.uniform(0.1, 0.3)
    for _ in range(rng.integers(4, 14)):
        start, angle = complex(*rng.uniform(0, side, 2)), rng.uniform(0, 7)
        for _ in range(rng.integers(2, 8)):
            angles = angle + rng.normal(0, 0.7) + rng.normal(0, 0.3) * ALONG
            path = curve(
                start + length * complex(*rng.normal(0, 0.2, 2)), angles, length * rng.uniform(0.5, 1)
            )
            yield path, length * breadth * np.sin(np.pi * ALONG**0.7).clip(0) ** 0.9


_KINDS = (_lines, _writing, _lines, _writing, _leaves)


def sheet(index: int, side: int) -> NDArray[np.uint8]:
    """White strokes on black."""
    canvas = np.zeros((FINE * side,) * 2, np.uint8)
    for path, widths in _KINDS[index % len(_KINDS)](rng_for("brushwork", index), side):
        cv2.fillPoly(canvas, [fine_pixels(outline_of(path, widths))], (255,))
    return np.asarray(cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
