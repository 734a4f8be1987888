"""People, animals, birds, buildings, bridges and boats, each in a handful of strokes.

Shapes are given in units of the thing's size, about the middle of its foot.
"""

import numpy as np

from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.brush import EVEN, NAIL, rays, region, segments, solid, strokes, xy
from inkmend.datasets.synthetic.sheet import Pigment, Sheet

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


def _roof(sheet: Sheet, x: float, eaves: float, size: float, ridge: float, curl: float, foot: float) -> None:
    across, down = np.linspace(-1, 1, 13)[:, None], np.linspace(0, 1, 6)
    sag = 0.36 * (1 - down) ** (1 + 4 * curl) + curl * across**4 * down**3
    ribs = xy(x + size * across * (ridge + (0.68 - ridge) * down), eaves - size * sag)
    rim = np.stack([ribs[0], ribs[[0, 2, 5, 7, 10, 12], -1], ribs[-1, ::-1]])
    tint = {Pigment.INK: sheet.rng.uniform(0.12, 0.5), Pigment.OCHRE: sheet.style.ochre}
    solid(sheet, rim.reshape(-1, 2), Class.BUILDING, foot, tint)
    strokes(sheet, ribs, 1, 0.5, EVEN)
    strokes(sheet, np.concatenate([rim, ribs[None, [0, 2, 5, 7, 10, 12], 0]]), 1.8, 1.4, EVEN)


def building(sheet: Sheet, x: float, foot: float, size: float, storeys: int = 1) -> None:
    """A thatched hut, or a pavilion with swept eaves."""
    rng = sheet.rng
    pavilion = storeys > 1 or rng.random() < 0.45
    ridge = rng.choice((0.04, 0.35)) if pavilion else 0.48
    floor = foot
    for _ in range(storeys):
        walls = np.array(((-0.48, 0), (-0.48, -0.44), (0.48, -0.44), (0.48, 0))) * size + (x, floor)
        solid(sheet, walls, Class.BUILDING, foot, {Pigment.INK: 0.05, Pigment.OCHRE: 0.5 * sheet.style.ochre})
        frame = [(post, 0.0, post, -0.44) for post in (-0.48, -0.2, 0.2, 0.48)] + [(-0.58, 0.0, 0.58, 0.0)]
        if pavilion:
            frame += [(-0.48, -0.13, 0.48, -0.13), (-0.62, 0.06, 0.62, 0.06)]
        else:
            frame += [(bar, -0.14, bar, -0.32) for bar in (-0.1, 0, 0.1)] + [(-0.2, -0.14, 0.2, -0.14)]
        strokes(sheet, segments(frame) * size + (x, floor), 1.5, 1.25, EVEN)
        _roof(sheet, x, floor - 0.4 * size, size, ridge, 0.11 if pavilion else 0, foot)
        floor, size = floor - 0.62 * size, 0.85 * size


def bridge(sheet: Sheet, x: float, foot: float, size: float) -> None:
    """A plank bridge on trestles, `size` long."""
    rng = sheet.rng
    across = np.linspace(-0.5, 0.5, 13)
    deck = xy(x + size * across, foot - 7 - size * rng.uniform(0.05, 0.16) * (1 - 4 * across**2))
    under, rail = deck + np.array((0, 5)), deck - np.array((0, 7))
    tops = np.repeat(under[2:-1:4], 2, axis=0)
    legs = rays(tops, np.pi / 2 + np.tile((-0.2, 0.2), 3), foot + 9 - tops[:, 1])
    region(sheet, legs, 4, Class.BRIDGE, foot)
    region(sheet, deck[None], 14, Class.BRIDGE, foot, clear=0.7)
    solid(sheet, np.concatenate([deck, under[::-1]]), Class.BRIDGE, foot, {Pigment.INK: 0.3})
    strokes(sheet, np.stack([deck, under, rail]), (2, 2, 1.2), 1.3, EVEN)
    strokes(sheet, np.concatenate([legs, segments(np.hstack([under, rail]))[::2]]), 1.7, 1.3, EVEN)
    sheet.occupy(np.concatenate([rail, legs[:, -1]]))
    if rng.random() < 0.6:
        place = deck[rng.integers(3, 10)]
        person(sheet, place[0], place[1], 0.26 * size, stands=foot)


def boat(sheet: Sheet, x: float, foot: float, size: float) -> None:
    """A skiff with a boatman, under an awning or a sail."""
    rng = sheet.rng
    scale, place = np.array((size * rng.choice((-1, 1)), size)), np.array((x, foot))
    across = np.linspace(-0.5, 0.5, 9)
    hull = np.stack([xy(across, -0.06 - 0.25 * across**2), xy(across, -2 * across**4)[::-1]]) * scale + place
    if rng.random() < 0.3:
        up = np.linspace(0.16, 0.75, 6)
        battens = segments(np.column_stack([-0.2 + 0.1 * up, -up, 0.14 - 0.1 * up**2, -up - 0.04]))
        cloth = np.concatenate([battens[:, 0], battens[::-1, -1]])
        ribs = np.concatenate([battens, segments([(0, -0.05, 0, -0.86), (*cloth[0], *cloth[5])])])
    else:
        turn = np.linspace(0, np.pi, 7)
        ribs = xy(np.linspace(-0.2, 0.04, 5)[:, None] - 0.06 * np.cos(turn), -0.06 - 0.13 * np.sin(turn))
        cloth = np.concatenate([ribs[0, :4], ribs[-1, 3:]])
    solid(
        sheet, cloth * scale + place, Class.BOAT, foot, {Pigment.INK: 0.25, Pigment.OCHRE: sheet.style.ochre}
    )
    strokes(sheet, ribs * scale + place, 1.1, 0.9, EVEN)
    region(sheet, hull, 3, Class.BOAT, foot)
    solid(sheet, hull.reshape(-1, 2), Class.BOAT, foot, {Pigment.INK: 0.35, Pigment.OCHRE: sheet.style.ochre})
    strokes(sheet, hull, 1.8, 1.4, EVEN)
    strokes(sheet, segments((0.24, -0.28, 0.62, 0.06)) * scale + place, 1.1, 1.1, EVEN)
    person(sheet, x + 0.3 * scale[0], foot - 0.08 * size, 0.28 * size, stands=foot)
    sheet.occupy(np.concatenate([hull.reshape(-1, 2), cloth * scale + place]))
