"""The colours of a sketch: those drawn in it, and those of the painted lines that its grey ones continue."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.datasets.decoding import eight_bit, opened, split_alpha, srgb_values, stored_values
from inkmend.datasets.images import read_sketch
from inkmend.masks.morphology import greatest_within, grown
from inkmend.restore.hints import Hints
from inkmend.restore.spreading import likeness, spread, surroundings, weighted_mean

_COLOURED = 24  # levels between a pixel's highest and lowest channel
_FAINT = 200  # a lighter level in a sketch is no line
_BOLD = 0.995  # of black, which a line that is read from a painting hardly ever reaches
_RIM = 4  # pixels within which a sketched line meets the painted one
_GROUND_STEP = 4  # times as far, its ground is looked for
_GRAIN_DEPTH = 2.5  # times the usual step between pixels: how dark the grain alone may be
_STANDS_OUT = 10  # levels by which the faintest painted line is darker than the grain of its ground
_REACH = 200  # pixels along a line
_HUE_REACH = 64  # pixels
_INK = (35, 32, 28)  # for a line that continues none


def read_drawing(path: Path) -> NDArray[np.uint8]:
    """A sketch as `read_sketch` gives it. One that holds colour keeps it, as RGB on white."""
    sketch = read_sketch(path)
    with opened(path) as picture:
        colour, alpha = split_alpha(picture)
        ink = 255 - srgb_values(colour)
        if alpha is not None:
            ink = (ink * eight_bit(stored_values(alpha)).astype(np.uint16) // 255).astype(np.uint8)
    return 255 - ink if _coloured(255 - ink).any() else sketch


def separated(drawing: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], Hints | None]:
    """The grey lines of what `read_drawing` gives, and its colours as hints."""
    if drawing.ndim == 2:
        return drawing, None
    coloured, sketch = _coloured(drawing), drawing.min(axis=2)
    # The soft edge of a stroke is its colour mixed with white.
    ink, edge = (255 - sketch) * coloured, coloured & grown(~coloured, 1)
    opacity = np.maximum(ink[edge], 1) / np.maximum(greatest_within(ink, 1)[edge], 1)
    hints = np.dstack([drawing, coloured * np.uint8(255)])
    hints[edge] = np.column_stack([255 - (255 - drawing[edge]) / opacity[:, None], 255 * opacity]).clip(
        0, 255
    )
    return np.where(coloured, np.uint8(255), sketch), hints


def continued_lines(sketch: NDArray[np.uint8], image: Image, unknown: Hole, every: bool) -> Hints:
    """The sketch's lines within the losses, each in the colour of the painted line that it meets at the rim.

    With `every`, one that meets none is in ink. Without, there are only the black ones that continue paint
    lighter than ink, which a guided method would draw too dark.
    """
    layer = np.zeros((*unknown.shape, 4), np.uint8)
    points = np.argwhere(unknown & (sketch < _FAINT))
    if not len(points):
        return layer
    darkness = 1 - sketch[*points.T] / np.float32(255)
    boldest = 1 - cv2.erode(sketch, np.ones((5, 5), np.uint8))[*points.T] / np.float32(255)
    met, weights = np.zeros((len(points), 4), np.float32), np.zeros(len(points), np.float32)
    squares = partial(surroundings, image, unknown, points, grown(~unknown, _RIM - 1), _RIM)
    for (some, near, known), (_, wide, wide_known) in zip(squares(), squares(_GROUND_STEP), strict=True):
        colour, clear = _darkest_line(near, known, wide, wide_known)
        met[some], weights[some] = (
            np.hstack([colour, clear.clip(0, 1)]),
            darkness[some] ** 2 * clear[:, 0] ** 2,
        )
    met, reached = spread(points, met, weights / np.float32(16), _REACH)
    colours, sure = met[:, :3], met[:, 3:] * np.minimum(reached * 4, 1)[:, None]
    opacity = np.minimum(1.25 * darkness / boldest, 1)[:, None]
    if every:
        colours = sure * colours + (1 - sure) * _INK
        opacity = sure * opacity + (1 - sure) * darkness[:, None] ** 3
    else:
        opacity *= sure * ((boldest >= _BOLD) & (colours.max(axis=1) > 2 * max(_INK)))[:, None]
    layer[*points.T] = np.rint(np.hstack([colours, 255 * opacity]))
    return layer


def _darkest_line(near: Floats, known: Hole, wide: Floats, wide_known: Hole) -> tuple[Floats, Floats]:
    """The colour of the darkest paint `near` each point, and how clearly it is a line: surely, from 1 up."""
    lightness = np.ma.array(near.mean(axis=2), mask=~known)
    limit = (2 * lightness.min(axis=1) + lightness.max(axis=1)).filled(0) / 3
    colour = weighted_mean(near, (lightness <= limit[:, None] + 0.01).filled(False))
    grounds = np.ma.array(wide.mean(axis=2), mask=~wide_known)
    ground = np.ma.masked_less(grounds, grounds.mean(axis=1, keepdims=True) - 0.01).mean(axis=1)
    grain = np.ma.median(np.abs(np.diff(lightness)), axis=1)
    clear = (ground - colour.mean(axis=1) - _GRAIN_DEPTH * grain) / _STANDS_OUT - 0.5
    return colour, clear.filled(0).clip(0, 4)[:, None]


def recoloured(fill: Image, hole: Hole, sketch: Floats) -> Image:
    """The fill's light and dark, in the hues of the rim: carried along the lines, and between them.

    Our networks draw what a sketch shows, but in the greys and browns of ink painting.
    """
    result, lines, rim = fill.copy(), sketch < _FAINT / 255, grown(~hole, 1)
    for region in filter(np.any, (hole & lines, hole & ~lines)):
        points, colours = np.argwhere(region), fill[region].astype(np.float32)
        lightness = colours.mean(axis=1, keepdims=True)
        hues, weights = np.zeros_like(colours), np.zeros(len(points), np.float32)
        for some, around, known in surroundings(fill, hole, points, rim, 2):
            greys = around.mean(axis=2, keepdims=True)
            like = known * likeness(greys, lightness[some, None], _STANDS_OUT)
            hues[some], weights[some] = weighted_mean(around - greys, like), like.mean(axis=1)
        hues, reached = spread(points, hues, weights, _HUE_REACH, lightness)
        change = np.minimum(2 * reached, 1)[:, None] * (lightness + hues - colours)
        result[region] = np.rint(colours + change).clip(0, 255)
    return result


def _coloured(drawing: Image) -> Hole:
    """Beside its paper, which in a scanned drawing is not quite white."""
    paper = np.median(drawing[::8, ::8], axis=(0, 1))
    red, green, blue = (cv2.convertScaleAbs(drawing[..., n], alpha=255 / max(paper[n], 1)) for n in range(3))
    return np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue) > _COLOURED
