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
            sheet,
            centre,
            foot,
            rng.uniform(90, 190) + 0.5 * tall,
            tall,
            rng.uniform(0.1, 0.5),
            rng.normal(0, 0.1),
        )
        window = sheet.window(outline, 3)
        up = np.clip((foot - window.heights()) / float(tall), 0, 1)
        cover = window.soften(window.inside(outline), 1) * up**1.4 * (1 + 0.15 * sheet.blotch[window.box])
        ink = sheet.pigments[Pigment.INK][window.box]
        ink += cover * (rng.uniform(0.14, 0.34) - 0.5 * ink)
        blue = sheet.pigments[Pigment.BLUE][window.box]
        np.maximum(blue, cover * min(3 * style.blue, 0.5), out=blue)
        sheet.claim(window, cover > 0.1, Class.MOUNTAIN, foot)
        sheet.occupy(outline)


def mountain(
    sheet: Sheet, x: float, foot: float, width: float, height: float, lean: float, tone: float
) -> None:
    """A summit, and the folds that step down from it towards the viewer."""
    rng = sheet.rng
    craggy = sheet.style.craggy
    blunt = rng.uniform(0.2, 0.7) + 0.4 * craggy
    # The core stays inside the folds, so that they make the skyline.
    fold(
        sheet, ridge(sheet, x, foot, width * 0.7, height * 0.78, 0.3, lean), Class.MOUNTAIN, tone, 0.45, foot
    )
    count = int(np.clip(np.sqrt(width * height) / 22, 3, 15))
    spine = wobble(rng, count, 4) * 0.12
    for step, drop in enumerate(np.linspace(0, 0.8, count)):
        top = height * (1 - drop) * rng.uniform(0.92, 1.02)
        flank = (-1) ** step * rng.uniform(0.05, 0.45) + spine[step]
        centre = x + lean * top + width * flank * (0.2 + 0.25 * craggy + 0.85 * drop)
        tall = min(top, height * (rng.uniform(0.3, 0.55) + 0.25 * craggy))
        wide = width * rng.uniform(0.26, 0.52) * (1 - 0.25 * craggy)
        tilt = lean - 0.35 * flank * min(wide / tall, 1) * (1 - craggy) + rng.normal(0, 0.07)
        outline = ridge(sheet, centre, foot - top + tall, wide, tall, blunt * rng.uniform(0.6, 1.2), tilt)
        fold(sheet, outline, Class.MOUNTAIN, tone * rng.uniform(0.8, 1.2), 0.55, foot)
        if rng.random() < 0.1 + 0.35 * drop:
            roots = outline[np.clip(rng.normal(rng.uniform(26, 38), 4, 9), 18, 46).astype(int)]
            distant_trees(
                sheet, roots + rng.normal((0, 3), 2, (9, 2)), 7 + (9 + 18 * drop) * tone, tone, foot
            )


def spit(sheet: Sheet, x: float, foot: float, width: float, tone: float, label: Class) -> None:
    """Low ground that runs out into the water in level strokes."""
    rng = sheet.rng
    outline = ridge(sheet, x, foot, width, 5 + width * rng.uniform(0.02, 0.05), 0.1, 0)
    fold(sheet, outline, label, 0.7 * tone, 0, foot)
    starts = xy(x + rng.uniform(-0.75, 0.3, 7) * width, foot + rng.uniform(-2, 9, 7))
    shoals = rays(starts, rng.normal(0, 0.025, 7), rng.uniform(0.2, 0.55, 7) * width, points=8)
    strokes(sheet, shoals + rng.normal(0, 0.5, shoals.shape), rng.uniform(1.2, 4, 7), 0.5 * tone)


def bank(sheet: Sheet, x: float, foot: float, width: float, height: float) -> Array:
    """The mound of a near shore. Returns its outline, for things to stand on."""
    spit(sheet, x, foot + 3, width * 1.35, 1, Class.ROCK)
    outline = ridge(sheet, x, foot, width, height, 0.35, sheet.rng.normal(0, 0.4))
    fold(sheet, outline, Class.ROCK, 0.9, 0, foot)
    for step, side in enumerate((-1, 1)):
        centre, toe = x + side * width * sheet.rng.uniform(0.1, 0.3), foot + 3 + 4 * step
        slope = ridge(sheet, centre, toe, 0.6 * width, height * sheet.rng.uniform(0.4, 0.7), 0.3, -side * 0.8)
        fold(sheet, slope, Class.ROCK, 0.9, 0, foot)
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
