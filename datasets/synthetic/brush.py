"""Brush marks. Each call lays down a batch of paths, shaped strokes x points x (x, y)."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.sheet import SHIFT, Array, Pigment, Sheet

# Pressure at the start, the first third, the second third and the end of a stroke.
Pressure = tuple[float, float, float, float]
SWELL: Pressure = (0.25, 1.0, 0.85, 0.1)
NAIL: Pressure = (1.0, 0.8, 0.45, 0.05)
EVEN: Pressure = (0.9, 1.0, 0.9, 0.8)


def xy(x: ArrayLike, y: ArrayLike) -> Array:
    points = np.empty((*np.broadcast(x, y).shape, 2))
    points[..., 0], points[..., 1] = x, y
    return points


def normals(paths: Array) -> Array:
    # As complex numbers, a quarter turn is one multiplication.
    points = np.ascontiguousarray(paths, dtype=float).view(complex)
    steps = points[..., 1:, :] - points[..., :-1, :]
    steps = np.concatenate([steps, steps[..., -1:, :]], axis=-2)
    return (steps * (-1j / (np.abs(steps) + 1e-6))).view(float)


def rays(starts: Array, angle: ArrayLike, length: ArrayLike, bend: ArrayLike = 0.0, points: int = 4) -> Array:
    """Arcs that leave `starts` at `angle` (0 rightwards, pi/2 downwards) and turn by `bend` on their way."""
    along = np.linspace(0, 1, points)
    heading = np.reshape(angle, (-1, 1)) + np.reshape(bend, (-1, 1)) * along / 2
    reach = np.reshape(length, (-1, 1)) * along
    return starts[:, None] + xy(np.cos(heading) * reach, np.sin(heading) * reach)


def segments(ends: ArrayLike) -> Array:
    """Straight paths from rows of (x0, y0, x1, y1)."""
    pairs = np.reshape(ends, (-1, 2, 2))
    return pairs[:, :1] + (pairs[:, 1:] - pairs[:, :1]) * np.linspace(0, 1, 4)[:, None]


def strokes(
    sheet: Sheet,
    paths: Array,
    width: ArrayLike,
    tone: float,
    pressure: Pressure = SWELL,
    dry: float = 1.0,
    spread: float = 0.0,
    pigment: Pigment = Pigment.INK,
) -> None:
    """Strokes of uneven width and load. `dry` scales the style's dryness; `spread` blurs them into a wash."""
    count, points, _ = paths.shape
    if tone <= 0:
        return
    profile = np.interp(np.linspace(0, 3, points), range(4), pressure)
    half = np.reshape(width, (-1, 1)) * profile * sheet.rng.uniform(0.3, 0.7, (count, points))
    # OpenCV fills a polygon's outline too, which adds about a pixel to its width.
    offset = normals(paths) * np.maximum(half - 0.5 / sheet.scale, 0)[..., None]
    outlines = np.concatenate([paths + offset, (paths - offset)[:, ::-1]], axis=1)
    window = sheet.window(outlines, 2 + 2 * spread)
    marks = window.blank()
    polygons = window.fixed(outlines)
    # Polygons filled in one call cancel where they overlap, which shows only in broad strokes.
    batches = count if half.max() > 3 else min(count, 6)
    for batch, load in enumerate(np.sort(sheet.rng.integers(120, 256, batches)).tolist()):
        cv2.fillPoly(marks, list(polygons[batch::batches]), load, cv2.LINE_8, SHIFT)
    laid = marks * np.float32(tone / 255)
    if spread:
        laid = window.soften(laid, spread)
    dryness = min(sheet.style.dryness * dry, 0.9)
    if dryness:
        laid *= 1 - 0.75 * dryness + dryness * sheet.tooth[window.box]
    sheet.pigments[pigment][window.box] += laid


def dots(
    sheet: Sheet,
    centres: Array,
    length: float,
    width: float,
    tone: float,
    angle: float = 0.0,
    scatter: float = 0.3,
) -> None:
    """Dabs of the brush tip, turned by `angle` give or take `scatter`."""
    count = len(centres)
    sizes = sheet.rng.uniform(0.6, 1.3, count)
    paths = rays(centres, sheet.rng.normal(angle, scatter, count), length * sizes)
    paths -= (paths[:, -1:] - paths[:, :1]) / 2
    strokes(sheet, paths, width * sizes, tone, dry=0.4)


def solid(sheet: Sheet, polygon: Array, label: Class, foot: float, tint: dict[Pigment, float]) -> None:
    """A flat shape that hides what is behind it."""
    window = sheet.window(polygon, 1)
    inside = window.inside(polygon)
    sheet.pigments[:, window.rows, window.columns] *= 1 - inside
    for pigment, amount in tint.items():
        sheet.pigments[pigment][window.box] += amount * inside * (0.6 + 0.6 * sheet.tooth[window.box])
    sheet.claim(window, inside > 0, label, foot)


def region(sheet: Sheet, paths: Array, width: float, label: Class, foot: float, clear: float = 0.0) -> None:
    """Label the area that `paths` cover when drawn `width` wide, and lighten it by the share `clear`."""
    window = sheet.window(paths, width + 4)
    thickness = max(round(width * sheet.scale), 1)
    mask = cv2.polylines(window.blank(), list(window.fixed(paths)), False, 1, thickness, cv2.LINE_8, SHIFT)
    if clear:
        sheet.pigments[:, window.rows, window.columns] *= 1 - window.soften(mask * np.float32(clear), 2)
    sheet.claim(window, mask > 0, label, foot)
