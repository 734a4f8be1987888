"""Inscriptions and seals. The characters are invented from real kinds of stroke and say nothing."""

import numpy as np

from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.brush import EVEN, region, segments, strokes, xy
from inkmend.datasets.synthetic.sheet import SIDE, Array, Pigment, Sheet

# Components, as strokes (x0, y0, x1, y1) in a unit square.
COMPONENTS = (
    ((0, 0.3, 1, 0.3), (0.5, 0, 0.5, 1), (0.5, 0.35, 0, 0.9), (0.5, 0.35, 1, 0.9)),
    ((0.15, 0.1, 0.15, 0.9), (0.15, 0.1, 0.85, 0.1), (0.85, 0.1, 0.85, 1), (0.15, 0.8, 0.85, 0.8)),
    ((0.15, 0.1, 0.85, 0.1), (0.2, 0.5, 0.8, 0.5), (0, 0.95, 1, 0.95), (0.5, 0.1, 0.5, 0.95)),
    ((0.3, 0, 0.7, 0.2), (0.1, 0.35, 0.6, 0.5), (0.2, 1, 0.8, 0.65)),
    ((0.8, 0, 0, 0.5), (0.5, 0.3, 0.5, 1)),
    ((0.1, 0.2, 0.85, 0.2), (0.85, 0.2, 0, 1), (0.2, 0.35, 1, 1)),
    ((0.5, 0, 0.5, 0.9), (0.05, 0.4, 0.05, 0.9), (0.05, 0.9, 0.95, 0.9), (0.95, 0.4, 0.95, 1)),
    ((0.45, 0, 0.6, 0.2), (0, 0.35, 1, 0.35), (0.35, 0.55, 0.1, 0.95), (0.65, 0.55, 0.95, 0.9)),
)
# The boxes (x, y, width, height) that a character's components fill.
LAYOUTS = (
    ((0, 0, 0.38, 1), (0.45, 0, 0.55, 1)),
    ((0.1, 0, 0.8, 0.45), (0, 0.5, 1, 0.5)),
    ((0, 0.05, 0.35, 0.9), (0.42, 0, 0.55, 0.45), (0.42, 0.5, 0.58, 0.5)),
    ((0.05, 0.1, 0.9, 0.8),),
)


def _character(rng: np.random.Generator) -> Array:
    parts = []
    for x, y, width, height in LAYOUTS[rng.integers(len(LAYOUTS))]:
        parts.append(segments(COMPONENTS[rng.integers(len(COMPONENTS))]) * (width, height) + (x, y))
    return np.concatenate(parts)


def _write(sheet: Sheet, right: float, top: float, columns: int, rows: int, pitch: float) -> None:
    rng = sheet.rng
    slant, haste = rng.uniform(0.05, 0.22), rng.uniform(0.015, 0.05)
    written, spines = [], []
    for column in range(columns):
        left = right - (column + 1) * pitch * 1.15
        length = rows if column < columns - 1 else int(rng.integers(2, rows + 1))
        for row in range(length):
            paths = _character(rng)
            paths[..., 1] -= slant * (paths[..., 0] - 0.5)
            paths = (paths - 0.5 + rng.normal(0, haste, paths.shape)) * rng.uniform(0.62, 0.88) + 0.5
            written.append(paths * pitch + (left, top + row * pitch))
        spines.append((left + pitch / 2, top + pitch / 2, left + pitch / 2, top + (length - 0.5) * pitch))
    text = np.concatenate(written)
    region(sheet, segments(spines), 1.2 * pitch, Class.BACKGROUND, sheet.horizon)
    strokes(
        sheet,
        text,
        pitch / 10 * rng.uniform(0.6, 1.4, len(text)),
        rng.uniform(1.3, 2.1),
        (1.1, 0.8, 0.9, 0.4),
        dry=0.4,
    )
    sheet.occupy(text)


def _seal(sheet: Sheet, left: float, top: float, side: float) -> None:
    rng = sheet.rng
    corners = xy((0, 1, 1, 0), (0, 0, 1, 1))
    square = corners * side + (left, top)
    cuts = np.concatenate([_character(rng) * 0.36 + 0.1 + 0.44 * corner for corner in corners])
    window = sheet.window(square, 2)
    face, paste = window.inside(square), rng.uniform(0.4, 0.8)
    in_relief = rng.random() < 0.6
    if in_relief:
        cuts = np.concatenate([cuts, segments(np.hstack([corners, np.roll(corners, 1, axis=0)]))])
    strokes(sheet, cuts * side + (left, top), 1.5, paste, EVEN, dry=0, pigment=Pigment.RED)
    red = sheet.pigments[Pigment.RED][window.box]
    if not in_relief:
        red[:] = face * np.maximum(paste - 1.3 * red, 0)
    red *= 0.6 + 0.6 * sheet.tooth[window.box]
    sheet.labels[window.box][face > 0] = Class.BACKGROUND
    sheet.occupy(square)


def inscribe(sheet: Sheet) -> None:
    """Write in the open sky where there is room, and add the painter's and collectors' seals."""
    rng = sheet.rng
    if rng.random() < 0.6:
        pitch, columns, rows = rng.uniform(13, 21), int(rng.integers(2, 9)), int(rng.integers(5, 11))
        for _ in range(14):
            width, top = columns * pitch * 1.15, rng.uniform(10, 28)
            margin = rng.uniform(28, 60)
            left = margin if rng.random() < 0.5 else SIDE - margin - width + 16
            if sheet.is_free(left - 22, top, left + width, top + rows * pitch):
                _write(sheet, left + width, top, columns, rows, pitch)
                _seal(sheet, left - 19, top + (rows - 1.5) * pitch, rng.uniform(13, 17))
                break
            columns, rows = max(columns - 1, 1), max(rows - int(rng.integers(2)), 4)
    for _ in range(rng.integers(1, 5)):
        side, margin = rng.uniform(16, 32), rng.uniform(4, 12)
        left, top = rng.choice((margin, SIDE - margin - side)), rng.uniform(4, SIDE - 40)
        if sheet.is_free(left, top, left + side, top + side):
            _seal(sheet, left, top, side)
