"""People, animals and birds, each in a handful of strokes."""

import numpy as np

from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.brush import EVEN, NAIL, rays, region, segments, solid, strokes, xy
from inkmend.datasets.synthetic.sheet import Pigment, Sheet

# Outlines in units of the figure's height, about the middle of its foot.
ROBE = np.array(
    [
        [(0.02, -0.8), (-0.12, -0.68), (-0.15, -0.4), (-0.14, -0.2), (-0.22, 0)],
        [(0.17, 0), (0.12, -0.35), (0.25, -0.42), (0.2, -0.62), (0.07, -0.79)],
    ]
)
BEAST = np.array(
    [
        [(-0.6, -0.4), (-0.62, -0.75), (-0.3, -0.8), (0.3, -0.8), (0.65, -0.98), (0.95, -0.7)],
        [(0.88, -0.62), (0.6, -0.68), (0.38, -0.4), (0.1, -0.36), (-0.25, -0.36), (-0.6, -0.4)],
    ]
)


def person(sheet: Sheet, x: float, foot: float, height: float, stands: float) -> None:
    """A robed figure, at the depth of the foot `stands`."""
    rng = sheet.rng
    scale, place = np.array((height * rng.choice((-1, 1)), height)), np.array((x, foot))
    robe = (ROBE + rng.normal(0, 0.015, ROBE.shape)) * scale + place
    region(sheet, segments((0, -0.15, 0.05, -0.88)) * scale + place, 0.3 * height, Class.PERSON, stands, 0.8)
    dye = (Pigment.RED, Pigment.BLUE, Pigment.OCHRE)[rng.integers(3)]
    solid(sheet, robe.reshape(-1, 2), Class.PERSON, stands, {dye: 0.9 * sheet.style.ochre})
    strokes(sheet, robe, 1.3, 1.5, EVEN, dry=0.3)
    # Head, sleeve, hem and staff.
    marks = [
        (0.02, -0.98, 0.08, -0.82),
        (-0.05, -0.62, 0.16, -0.45),
        (-0.2, 0, 0.17, 0),
        (0.25, -0.6, 0.34, 0),
    ]
    strokes(sheet, segments(marks) * scale + place, (0.17 * height, 1, 1, 1), 1.6, EVEN, dry=0.3)


def animal(sheet: Sheet, x: float, foot: float, height: float) -> None:
    """A donkey or, when dark, a buffalo."""
    rng = sheet.rng
    scale, place = np.array((height * rng.choice((-1, 1)), height)), np.array((x, foot))
    body = (BEAST + rng.normal(0, 0.025, BEAST.shape)) * scale + place
    legs = [(hip, -0.45, hip + rng.normal(0, 0.08), 0) for hip in (-0.53, -0.38, 0.2, 0.33)]
    ears_and_tail = [(0.64, -0.95, 0.52, -1.15), (0.68, -0.95, 0.72, -1.15), (-0.62, -0.72, -0.76, -0.3)]
    limbs = segments(legs + ears_and_tail) * scale + place
    region(sheet, np.concatenate([limbs, body[:, :4], body[:, 2:]]), 4, Class.ANIMALS, foot, clear=0.8)
    solid(sheet, body.reshape(-1, 2), Class.ANIMALS, foot, {Pigment.INK: rng.uniform(0.4, 1.3)})
    strokes(sheet, body, 1.4, 1.2, EVEN)
    strokes(sheet, limbs, 0.15 * height, 1.6, NAIL, dry=0.3)


def birds(sheet: Sheet, x: float, y: float) -> None:
    """A skein of geese within 45 units of (x, y)."""
    rng = sheet.rng
    count = int(rng.integers(4, 10))
    across = np.linspace(-38, 38, count)
    bodies = xy(x + across, y + rng.uniform(-0.35, 0.35) * across) + rng.normal(0, 4, (count, 2))
    side = np.tile((-1, 1), count)
    lift = -np.pi / 2 + side * rng.uniform(0.4, 1.2, 2 * count)
    wings = rays(np.repeat(bodies, 2, axis=0), lift, rng.uniform(4, 7, 2 * count), side)
    region(sheet, wings, 5, Class.BIRDS, sheet.horizon + 30)
    strokes(sheet, wings, 2, 1.2, NAIL, dry=0.3)
    sheet.occupy(wings)
