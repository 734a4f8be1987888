"""The comparison grid: a row for each case, a column for each method, and a magnified inset on the damage."""

import textwrap
from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput
from inkmend.datasets.images import resize_image
from inkmend.reports.figures.drawing import Box, FigureLayout, Fonts
from inkmend.reports.leaderboard import percent
from inkmend.reports.pictures import PicturedCase, Square, detail
from inkmend.runs.record import ALL_RATIOS, MethodRecord

Zoom = Square | Literal["auto", "none"]

_POINTS, _LINE_INCHES, _LETTER_INCHES = 7, 0.12, 0.058
_GAP = 0.03  # in tiles
_INSET = 0.44
_MOST_DPI = 600
_FRAME = "#d7301f"


def comparison_grid(
    rows: Sequence[tuple[PicturedCase, Zoom]], methods: Sequence[MethodRecord], fonts: Fonts, inches: float
) -> FigureLayout:
    """The axes are in inches from the top left. Rows are labelled where their damage differs."""
    has_holes = any(shown.has_hole for shown, _ in rows)
    margin = 2.2 * _LINE_INCHES if len({shown.case[:2] for shown, _ in rows}) > 1 else 0
    columns = len(methods) + (2 if has_holes else 1)
    tile = (inches - margin) / (columns * (1 + _GAP))
    lefts = margin + tile * (_GAP / 2 + np.arange(columns) * (1 + _GAP))
    letters = max(8, int(tile / _LETTER_INCHES))
    real_damage = rows[0][0].results.record.protocol.real_damage
    names = [fonts.label(method.name, letters) for method in methods]
    titles = ["Stained" if rows[0][0].is_stained else "Damaged", *names, "Original"][-columns:]
    if real_damage:
        titles = [textwrap.fill("Damaged scan", letters), "Mask", *names]
    top = 0.05 + _LINE_INCHES * max(title.count("\n") + 1 for title in titles)
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    points = min(_POINTS, tile / 7 / _LETTER_INCHES * _POINTS * 0.85)  # "Damaged" must fit
    for left, title in zip(lefts, titles, strict=True):
        axes.text(left + tile / 2, top - 0.03, title, ha="center", va="bottom", size=points)

    frames = []
    for shown, zoom in rows:
        original, hole = shown.original, shown.hole
        square = _square(zoom, shown, original, hole)
        height = tile * float(np.clip(original.shape[0] / original.shape[1], 0.5, 1))
        images = [shown.damaged]
        images += [shown.read(method) if method in shown.methods else None for method in methods]
        images = [original, *images] if real_damage else [*images, original][-columns:]
        for left, image in zip(lefts, images, strict=True):
            if image is not None:
                frames += _tile(axes, (left, top, tile, height), image, square)
        if margin:
            kind, ratio, _ = shown.case
            label = fonts.label(kind, 48)[:letters] + ("" if ratio == ALL_RATIOS else f"\n{percent(ratio)}")
            place = {"rotation": 90, "ha": "right", "va": "center", "ma": "center"}
            axes.text(margin - 0.02, top + height / 2, label, place, size=points)
        top += height + tile * _GAP
    corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in frames]
    axes.add_collection(
        PolyCollection(corners, facecolor="none", edgecolor=_FRAME, linewidth=min(0.8, tile * 0.7))
    )
    axes.set(xlim=(0, inches), ylim=(top, 0))
    figure.set_size_inches(inches, top)
    return FigureLayout(figure)


def _square(zoom: Zoom, shown: PicturedCase, original: Image, hole: np.ndarray | None) -> Square | None:
    if isinstance(zoom, str):
        return detail(original, hole) if zoom == "auto" else None
    (top, left, side), (height, width) = zoom, original.shape[:2]
    if top + side > height or left + side > width:
        raise BadInput(
            f"--zoom {left}:{top}:{side} reaches outside {shown.case[2]}, scored at {width}x{height}"
        )
    return zoom


def _tile(axes: Axes, box: Box, image: Image, square: Square | None) -> list[Box]:
    """Returns the frames to draw: around what is magnified, and around the inset."""
    (x, y, across, down), (height, width) = box, image.shape[:2]
    scale = min(across / width, down / height)
    x0, y0 = x + (across - width * scale) / 2, y + (down - height * scale) / 2
    _show(axes, image, (x0, y0, width * scale, height * scale))
    if square is None:
        return []
    top, left, side = square
    x1, y1, reach, length = x0 + left * scale, y0 + top * scale, side * scale, _INSET * across
    # The inset takes the corner farthest from what it magnifies.
    x2 = x + across - length if x1 + reach / 2 < x + across / 2 else x
    y2 = y + down - length if y1 + reach / 2 < y + down / 2 else y
    _show(axes, image[top : top + side, left : left + side], (x2, y2, length, length))
    return [(x1, y1, reach, reach), (x2, y2, length, length)]


def _show(axes: Axes, image: Image, box: Box) -> None:
    x, y, width, height = box
    if (excess := image.shape[1] / width / _MOST_DPI) > 1:
        image = resize_image(image, *np.ceil(np.array(image.shape[:2]) / excess).astype(int))
    axes.imshow(image, extent=(x, x + width, y + height, y), aspect="auto")
