"""Flaking: paint lifts in angular plates, around a few large losses."""

import numpy as np

from inkmend.core.arrays import Floats
from inkmend.masks.canvas import Canvas, blur
from inkmend.masks.onset import overlay, split


def flake(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    canvas = Canvas(rng, shape)
    grain = float(np.exp(rng.uniform(-0.35, 0.35)))
    weakness = canvas.noise(rng.uniform(50, 110), 32, 16, falloff=0.65, grain=grain)
    plates = canvas.plates(rng.uniform(5, 10), grain)
    adhesion = rng.standard_normal(plates.max() + 1, np.float32)[plates]
    losses = blur(rng.uniform(0.3, 0.6) * adhesion, 0.8) - weakness
    chips = canvas.noise(4.5, grain=grain) - 0.6 * weakness
    onset = overlay([losses, chips], split(fraction, [1, rng.uniform(0.08, 0.3)]))
    return canvas.finish(canvas.roughen(onset, 0.8, 4))
