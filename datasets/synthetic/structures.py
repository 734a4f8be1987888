"""Huts, pavilions, bridges and boats. Shapes are given in units of `size` about the middle of the foot."""

import numpy as np

from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.brush import EVEN, rays, region, segments, solid, strokes, xy
from inkmend.datasets.synthetic.figures import person
from inkmend.datasets.synthetic.sheet import Pigment, Sheet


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
