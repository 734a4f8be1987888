"""Cracks and creases: lines that swell and taper, drawn until they cover a given area."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats
from inkmend.masks.canvas import Canvas, blur, distance_to, overlay, split

KNOTS = 24
_OVERSAMPLING = 2  # so that a line can be thinner than a pixel
_TAPER_END, _TAPER_BOTH = ((1 - np.linspace(start, 1, KNOTS) ** 2) ** 0.7 for start in (0, -1))

_HAIRLINES = 14  # for each fold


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


def crack(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Cracks that run and branch, and craquelure: the network left where paint shrinks into plates."""
    canvas = Canvas(rng, shape)
    # Real damage that covers much of a painting is nearly always a network.
    crazed = rng.random() < 2 * fraction
    fractions = split(fraction, [1, rng.uniform(1, 6)] if crazed else [1])
    width = rng.uniform(0.7, 1.5) * (1.4 + 16 * fractions[0])
    layers = [draw(canvas, fractions[0], lambda: _tree(canvas, width))]
    if crazed:
        layers.append(_craquelure(canvas, fractions[1]))
    return canvas.finish(canvas.roughen(overlay(layers, fractions), 0.6, 5))


def _tree(canvas: Canvas, width: float) -> Lines:
    """One long crack, its branches and their twigs, and then stray hairlines."""
    rng = canvas.rng
    start, heading = canvas.points(1), rng.uniform(0, 2 * np.pi, 1)
    length, widths = rng.uniform(110, 330, 1), width * rng.uniform(0.6, 1.4, 1)
    family = [wander(rng, start, heading, length, widths, bend=0.075, jag=0.25, centred=True)]
    for count, longest in ((rng.integers(2, 5), 110), (rng.integers(2, 5), 45)):
        parents = family[-1]
        fork = rng.integers(len(parents.path), size=count), rng.integers(3, KNOTS - 3, size=count)
        heading = parents.heading[fork] + rng.choice([-1, 1], count) * rng.uniform(0.5, 1.6, count)
        length, widths = longest * rng.uniform(0.2, 1, count), parents.width[fork] * rng.uniform(0.5, 0.9)
        family.append(wander(rng, parents.path[fork], heading, length, widths, bend=0.12, jag=0.25))
    heading, length, widths = rng.uniform(0, np.pi, 5), rng.uniform(5, 35, 5), rng.uniform(0.6, 2.5, 5)
    family.append(wander(rng, canvas.points(5), heading, length, widths, bend=0.1, jag=0.2, centred=True))
    return Lines._make(map(np.concatenate, zip(*family, strict=True)))


def _craquelure(canvas: Canvas, fraction: float) -> Floats:
    rng = canvas.rng
    grain = float(np.exp(rng.uniform(-0.5, 0.5)))
    plates = canvas.plates(rng.uniform(13, 23) * (1.3 - 0.5 * fraction), grain)
    seams = np.zeros(plates.shape, bool)
    seams[1:] = plates[1:] != plates[:-1]
    seams[:, 1:] |= plates[:, 1:] != plates[:, :-1]
    # Seams open wide in some regions and stay shut in others.
    opening = 0.45 * canvas.noise(110, 45) + 0.35 * canvas.noise(12, 5, grain=grain)
    return canvas.roughen(np.log(blur(distance_to(seams), 0.5) + 0.6) - opening, 1.6, 16, 8)


def crease(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """A scroll breaks parallel to its roller, and sheds paint along the breaks."""
    canvas = Canvas(rng, shape)
    hanging = rng.random() < 0.5  # a hanging scroll creases from side to side, a hand scroll from top to foot
    fractions = split(fraction, [1, rng.uniform(0.3, 1.2)])
    heading = (0 if hanging else np.pi / 2) + rng.normal(0, 0.025)
    span = canvas.width if hanging else canvas.height
    width = rng.uniform(0.7, 1.4) * (1.4 + 11 * fractions[0])
    folds = draw(canvas, fractions[0], lambda: _fold(canvas, heading, span, width))
    nearness = np.log(blur(-folds, 3.0) + 0.04)
    grain = 1.7 if hanging else 1 / 1.7
    losses = -(0.75 * nearness + canvas.noise(36, 12, 4, falloff=0.8, grain=grain))
    return canvas.finish(canvas.roughen(overlay([folds, losses], fractions), 0.4, 5))


def _fold(canvas: Canvas, heading: float, span: int, width: float) -> Lines:
    """One long fold, the hairlines beside it, and a few short breaks that cross them."""
    rng = canvas.rng
    centre = canvas.points(1)
    length, widths = span * rng.uniform(0.7, 2.2, 1), width * rng.lognormal(0, 0.35, 1)
    fold = wander(rng, centre, rng.normal(heading, 0.015, 1), length, widths, 0.008, 0.05, centred=True)

    offsets = rng.normal(0, span / 3, _HAIRLINES) + 1j * rng.laplace(0, 20, _HAIRLINES)
    crossing = rng.random(_HAIRLINES) < 0.25
    headings = heading + np.where(crossing, rng.normal(np.pi / 2, 0.12), rng.normal(0, 0.05, _HAIRLINES))
    length = rng.lognormal(np.where(crossing, 3.4, 3.6), 0.65)
    widths = width * rng.uniform(0.2, 0.6, _HAIRLINES)
    starts = centre + offsets * np.exp(1j * heading)
    hairlines = wander(rng, starts, headings, length, widths, 0.025, 0.12, centred=True)
    return Lines._make(map(np.concatenate, zip(fold, hairlines, strict=True)))
