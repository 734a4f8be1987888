"""Sheets of flower painting: branches, leaves and blossoms, which training colours and lays on bare ground.

Most training paintings are landscapes. A network that knows only those takes a lone branch for a crack, and
a leaf for a flake. Points are complex numbers, in pixels.
"""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from inkmend.core.seeds import rng_for
from inkmend.masks.canvas import blur
from inkmend.methods.detection.brushwork import ALONG, FINE, Path, curve, fine_pixels, outline_of, wave

WOOD, LEAF, PETAL, INK = range(4)  # the planes of a sheet


class _Painter:
    """One manner for a whole sheet: fine outlines that are filled with colour, or wet strokes without any."""

    def __init__(self, rng: Generator, side: int) -> None:
        self.rng, self.side = rng, side
        self.planes = np.zeros((4, FINE * side, FINE * side), np.float32)
        self.outlined = rng.random(3) < rng.choice([0, 0, 0.6, 1])
        self.line, self.shading, self.dryness = rng.uniform(0.3, 1), rng.uniform(0, 0.5), rng.random() ** 2
        self.leaf_length, self.leaf_breadth = side * rng.uniform(0.06, 0.3), 0.11 * 6 ** rng.random() ** 1.5
        self.leaf_spread, self.veins = rng.uniform(0.3, 0.9), rng.random() < 0.5
        self.petals, self.petal_length = int(rng.choice([5, 5, 6, 9, 18])), 5 * 8 ** rng.random() ** 1.5
        self.leafiness, self.bloom = rng.choice([0, 0.5, 0.8, 1]), rng.choice([0, 0, 0.3, 0.7])

    def stroke(self, plane: int, path: Path, widths: NDArray[np.float64]) -> None:
        rng, edge = self.rng, fine_pixels(outline_of(path, widths))
        left, top = np.maximum(edge.min(0) - 4, 0)
        window = self.planes[:, top : max(edge[:, 1].max() + 4, 0), left : max(edge[:, 0].max() + 4, 0)]
        if not window.size:
            return
        body, lines = np.zeros((2, *window.shape[1:]), np.float32)
        cv2.fillPoly(body, [edge - (left, top)], (1,))
        shade = cv2.resize(rng.standard_normal((2, 2), np.float32), body.shape[::-1])
        tone = np.clip(rng.uniform(1 - 1.5 * self.shading, 1) + self.shading * shade, 0.1, 1)
        outlined = plane != INK and self.outlined[plane]
        if outlined:
            window *= 1 - body
            cv2.polylines(lines, [edge - (left, top)], False, (self.line,), int(rng.integers(1, 3)))
        streaks = int(self.dryness * widths.max()) if plane == WOOD else int(plane == LEAF and self.veins)
        for _ in range(streaks):
            start, stop = np.sort(rng.integers(len(path), size=2)) if plane == WOOD else (0, -6)
            offset = rng.uniform(-1, 1) if plane == WOOD else 0
            streak = fine_pixels(outline_of(path, offset * widths)[: len(path)][start:stop]) - (left, top)
            if outlined or plane == LEAF:
                cv2.polylines(lines, [streak], False, (self.line,), int(rng.integers(1, 3)))
            else:  # where a dry brush skips
                cv2.polylines(body, [streak], False, (rng.uniform(0, 0.7),), int(rng.integers(1, 5)))
        window[plane] += (1 - window[plane]) * body * tone
        np.maximum(window[INK], lines, out=window[INK])

    def blade(self, plane: int, start: complex, angle: float, length: float, breadth: float) -> None:
        """A leaf is pointed, and a petal blunt."""
        rng = self.rng
        path = curve(start, angle + rng.normal(0, 0.45) * ALONG, length)
        widest, point = (rng.uniform(1, 1.6), 0.5) if plane == PETAL else (rng.uniform(0.55, 1), 0.9)
        shape = np.sin(np.pi * ALONG**widest).clip(0) ** point
        self.stroke(plane, path, length * breadth * shape * (1 + 0.1 * wave(rng, 4)))

    def leaves(self, start: complex, angle: float) -> None:
        rng = self.rng
        for _ in range(rng.integers(1, 6)):
            place = start + 0.12 * self.leaf_length * complex(*rng.normal(size=2))
            length = self.leaf_length * rng.uniform(0.5, 1)
            self.blade(LEAF, place, angle + rng.normal(0, self.leaf_spread), length, self.leaf_breadth)

    def blossom(self, centre: complex) -> None:
        rng, length = self.rng, self.petal_length * self.rng.uniform(0.6, 1)
        for angle in np.linspace(0, 2 * np.pi, self.petals + 1)[rng.choice([1, 1, 3]) :] + rng.uniform(0, 7):
            self.blade(PETAL, centre, angle, length * rng.uniform(0.7, 1), 4 / self.petals)
        for _ in range(rng.integers(0, 7)):
            self.blade(INK, centre + 0.2 * length * complex(*rng.normal(size=2)), rng.uniform(0, 7), 3, 0.6)

    def branch(self, start: complex, angle: float, length: float, width: float, forks: int) -> None:
        """Stroke by stroke, with a joint after each, from which a twig, leaves or a blossom may grow."""
        rng, joints = self.rng, []
        crookedness, count = rng.choice([0.04, 0.3, 0.5]), int(rng.integers(2, 5))
        for _ in range(count):
            angle += rng.normal(0, crookedness)
            path = curve(start, angle + crookedness * wave(rng, 1.5), length / count * rng.uniform(0.6, 1.4))
            knots = rng.uniform(0, 0.4) * (2 * ALONG - 1) ** 8 + 0.3 * crookedness * wave(rng, 5)
            self.stroke(WOOD, path, np.maximum(width * (1 - 0.2 * ALONG + knots), 1))
            start, width = path[-1], 0.8 * width
            joints.append((start, angle, width))
        for place, heading, thickness in joints:
            if forks and rng.random() < 0.7:
                turn = rng.choice([-1, 1]) * rng.uniform(0.3, 1.2)
                self.branch(place, heading + turn, length * rng.uniform(0.3, 0.6), 0.5 * thickness, forks - 1)
            if rng.random() < 0.6 * self.leafiness:
                self.leaves(place, heading + rng.normal())
            if rng.random() < self.bloom * min(1, 12 / self.petal_length):
                self.blossom(place)
            if rng.random() < self.dryness:  # a dot of moss
                self.blade(INK, place + thickness / 2, rng.uniform(0, 7), rng.uniform(3, 9), 0.6)


def plant_sheet(index: int, side: int) -> NDArray[np.uint8]:
    """How densely each of the four planes is painted."""
    rng = rng_for("plants", index)
    painter = _Painter(rng, side)
    for _ in range(rng.integers(1, 4)):
        angle, through = rng.uniform(0, 7), side * complex(*rng.uniform(0.25, 0.75, 2))
        length = side * rng.uniform(0.7, 1.3)
        painter.branch(through - length / 2 * np.exp(1j * angle), angle, length, 3 * 12 ** rng.random(), 2)
    # Ink runs into the paper along its fibres, so no edge is as smooth as it was drawn.
    run = np.stack(
        [blur(each, rng.uniform(0.8, 2.5)) for each in rng.standard_normal((2, side, side), np.float32)]
    )
    rows, columns = np.indices((side, side), np.float32) + rng.uniform(0, 0.7) * run / run.std()
    planes = cv2.resize(painter.planes.transpose(1, 2, 0), (side, side), interpolation=cv2.INTER_AREA)
    planes = cv2.remap(planes, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return np.rint(255 * planes.transpose(2, 0, 1)).astype(np.uint8)
