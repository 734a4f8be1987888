"""Creases: a scroll breaks parallel to its roller, and sheds paint along the breaks."""

import numpy as np

from inkmend.core.arrays import Floats
from inkmend.masks.canvas import Canvas, blur
from inkmend.masks.lines import Lines, draw, wander
from inkmend.masks.onset import overlay, split

_HAIRLINES = 14  # for each fold


def crease(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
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
