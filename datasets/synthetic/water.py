"""Ripples, waterfalls and mist, all of which are mostly ground left bare."""

import numpy as np

from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.brush import dots, region, strokes, xy
from inkmend.datasets.synthetic.sheet import SIDE, Pigment, Sheet, wobble


def river(sheet: Sheet) -> None:
    """Level washes and patches of ripples from the horizon down."""
    rng, style = sheet.rng, sheet.style
    along = np.linspace(0, 1, 14)
    bands = xy(rng.uniform(-150, SIDE, (9, 1)) + 260 * along, rng.uniform(sheet.horizon + 15, SIDE, (9, 1)))
    strokes(sheet, bands, 16, 0.08 * style.wash, dry=0, spread=4)
    strokes(sheet, bands, 70, 0.25 * style.green, dry=0, spread=14, pigment=Pigment.GREEN)
    patches = xy(rng.uniform(0, SIDE, 12), rng.uniform(sheet.horizon + 30, SIDE, 12))
    starts = np.repeat(patches, rng.integers(3, 22), axis=0)
    starts += rng.normal(0, (30, 8), starts.shape)
    nearness = (starts[:, 1:] / SIDE) ** 2
    swell = np.sin(along * rng.uniform(5, 14) + rng.uniform(0, 6, nearness.shape)) * rng.uniform(0.4, 2)
    strokes(sheet, starts[:, None] + xy((20 + 36 * nearness) * along, swell * nearness), 1.1, 0.3)


def waterfall(sheet: Sheet, x: float, top: float, foot: float) -> None:
    """Two or three pale drops between darkened walls."""
    rng = sheet.rng
    ledges = np.linspace(top, foot, rng.integers(3, 5))
    for step in range(len(ledges) - 1):
        width = 6 + 3 * step + rng.uniform(0, 3)
        ys = np.linspace(ledges[step], ledges[step + 1], 10)
        path = xy(x + wobble(rng, 10, 4) * 1.5 + rng.normal(0, 6) * np.sqrt(np.linspace(0, 1, 10)), ys)
        strokes(sheet, path[None], 4 * width, 0.7, dry=1.5, spread=3)
        region(sheet, path[None], width, Class.WATERFALL, foot, clear=1)
        threads = path + xy(np.linspace(-0.5, 0.5, 4)[:, None] * width, rng.normal(0, 3, (4, 1)))
        strokes(sheet, threads, 1.2, 0.45)
        dots(sheet, path[0] + rng.normal(0, (width, 2), (7, 2)), 7, 4, 1.1, scatter=0.7)
        x = path[-1, 0] + rng.normal(0, 4)


def mist(sheet: Sheet, x: float, y: float, width: float, height: float) -> None:
    """A band that dissolves what has been painted so far. It is cloud where it hides land or trees."""
    window = sheet.window(xy((x - width, x + width), (y - 3 * height, y + 3 * height)), 0)
    across = np.arange(window.columns.start, window.columns.stop, dtype=np.float32) / sheet.scale
    drift = np.interp(across, np.linspace(0, SIDE, 64), wobble(sheet.rng, 64, 6, 3)).astype(np.float32)
    off = (window.heights() - float(y)) / float(height) + 0.35 * drift + 0.16 * sheet.blotch[window.box]
    thickness = np.clip(
        1.3 * np.exp(-(off**2) - ((across - float(x)) / float(0.6 * width)) ** 4) - 0.03, 0, 1
    )
    sheet.pigments[:, window.rows, window.columns] *= 1 - thickness
    hidden = ~np.isin(sheet.labels[window.box], (Class.SKY, Class.RIVER))
    sheet.labels[window.box][hidden & (thickness > 0.7)] = Class.CLOUDS
