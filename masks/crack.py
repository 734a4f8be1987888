"""Cracks that run and branch, and craquelure: the network left where a paint layer shrinks into plates."""

import numpy as np

from inkmend.core.arrays import Floats
from inkmend.masks.canvas import Canvas, blur, distance_to
from inkmend.masks.lines import KNOTS, Lines, draw, wander
from inkmend.masks.onset import overlay, split


def crack(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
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
    return Lines(*map(np.concatenate, zip(*family, strict=True)))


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
