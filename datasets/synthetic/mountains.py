"""Land: far silhouettes, mountains, sand spits and foreground banks."""

import numpy as np

from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.brush import rays, strokes, xy
from inkmend.datasets.synthetic.noise import Array, wobble
from inkmend.datasets.synthetic.rocks import fold, ridge
from inkmend.datasets.synthetic.sheet import Pigment, Sheet
from inkmend.datasets.synthetic.trees import distant_trees


def far_peaks(sheet: Sheet, x: float, foot: float, width: float, height: float) -> None:
    """Peaks in wash alone, without a contour."""
    rng, style = sheet.rng, sheet.style
    for centre in x + rng.uniform(-0.5, 0.5, rng.integers(3, 6)) * width:
        tall = height * rng.uniform(0.55, 1)
        outline = ridge(
            sheet, centre, foot, rng.uniform(90, 210), tall, rng.uniform(0, 0.3), rng.normal(0, 0.1)
        )
        window = sheet.window(outline, 3)
        up = np.clip((foot - window.heights()) / float(tall), 0, 1)
        cover = window.soften(window.inside(outline), 1) * up**1.4 * (1 + 0.15 * sheet.blotch[window.box])
        sheet.pigments[Pigment.INK][window.box] += cover * float(rng.uniform(0.14, 0.36))
        sheet.pigments[Pigment.BLUE][window.box] += cover * min(3 * style.blue, 0.4)
        sheet.claim(window, cover > 0.1, Class.MOUNTAIN, foot)
        sheet.occupy(outline)


def mountain(sheet: Sheet, x: float, foot: float, width: float, height: float, tone: float) -> None:
    """A summit, and the folds that step down from it towards the viewer."""
    rng = sheet.rng
    blunt, lean = rng.uniform(0.15, 0.9), rng.normal(0, 0.12)
    body = ridge(sheet, x, foot, width * 0.85, height * 0.92, blunt * 0.6, lean)
    fold(sheet, body, Class.MOUNTAIN, tone, 0.3, foot)
    count = int(np.clip(np.sqrt(width * height) / 19, 3, 16))
    spine = wobble(rng, count, 4) * 0.12
    crests = [body]
    for step, drop in enumerate(np.linspace(0, 0.8, count) ** 0.85):
        top = height * (1 - drop) * rng.uniform(0.92, 1.02)
        flank = (-1) ** step * rng.uniform(0.05, 0.45) + spine[step]
        centre = x + lean * top + width * flank * (0.15 + drop)
        tall = min(top, height * rng.uniform(0.3, 0.6))
        wide = width * rng.uniform(0.24, 0.46)
        tilt = lean - 0.35 * flank * min(wide / tall, 1) + rng.normal(0, 0.08)
        outline = ridge(sheet, centre, foot - top + tall, wide, tall, blunt * rng.uniform(0.6, 1.2), tilt)
        fold(sheet, outline, Class.MOUNTAIN, tone * rng.uniform(0.85, 1.15), 0.45, foot)
        crests.append(outline)
        if rng.random() < 0.35:
            roots = outline[np.clip(rng.normal(rng.uniform(22, 42), 5, 10), 8, 55).astype(int)]
            distant_trees(sheet, roots + np.array((0, 2)), 7 + 8 * tone, tone, foot)


def spit(sheet: Sheet, x: float, foot: float, width: float, tone: float, label: Class) -> None:
    """Low ground that runs out into the water in level strokes."""
    rng = sheet.rng
    outline = ridge(sheet, x, foot, width, 5 + width * rng.uniform(0.02, 0.05), 0.1, 0)
    fold(sheet, outline, label, 0.7 * tone, 0, foot)
    starts = xy(x + rng.uniform(-0.75, 0.3, 7) * width, foot + rng.uniform(-2, 9, 7))
    shoals = rays(starts, rng.normal(0, 0.025, 7), rng.uniform(0.2, 0.55, 7) * width, points=8)
    strokes(sheet, shoals + rng.normal(0, 0.5, shoals.shape), 1.8, 0.6 * tone)
    strokes(sheet, shoals, 6, 0.2 * tone * sheet.style.wash, spread=1)


def bank(sheet: Sheet, x: float, foot: float, width: float, height: float) -> Array:
    """The mound of a near shore. Returns its outline, for things to stand on."""
    spit(sheet, x, foot + 3, width * 1.35, 1, Class.ROCK)
    outline = ridge(sheet, x, foot, width, height, 0.35, sheet.rng.normal(0, 0.4))
    fold(sheet, outline, Class.ROCK, 0.9, 0, foot)
    return outline


def boulders(sheet: Sheet, x: float, foot: float, width: float, size: float, count: int) -> None:
    """Large stones behind and small ones in front."""
    rng = sheet.rng
    for step in np.linspace(0, 1, count):
        wide = size * (1.2 - 0.8 * step) * rng.uniform(0.8, 1.3)
        y = foot + (step - 0.5) * 0.4 * size
        centre = x + rng.uniform(-0.5, 0.5) * width
        outline = ridge(sheet, centre, y, wide, wide * rng.uniform(0.4, 0.8), 1, rng.normal(0, 0.35))
        fold(sheet, outline, Class.ROCK, 1.15, 0, y)
