"""What an expert gives for a loss: colours on a transparent layer, or a place to copy from."""

from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput
from inkmend.datasets.decoding import eight_bit, opened, split_alpha, srgb_values, stored_values
from inkmend.datasets.images import require_same_size
from inkmend.masks.morphology import grown
from inkmend.restore.spreading import spread, surroundings
from inkmend.restore.tiles import box_around

Hints: TypeAlias = NDArray[np.uint8]
"""Height x width x 4: sRGB colours, and an opacity by which they are not multiplied."""

_FLATTENED = 0.95  # of a layer; if more is opaque, the scan itself is in it
_RIM = 3  # pixels each way over which a copy's tone is compared with the rim's
_MOST_MISSING = 0.1  # of a copy, that may itself be damaged or lie outside the picture


def read_hints(path: Path, image: Path) -> Hints:
    """A layer of colours that were drawn over the scan in the file `image`."""
    require_same_size(path, image, "layer of hints")
    with opened(path) as picture:
        colour, alpha = split_alpha(picture)
        opacity = None if alpha is None else eight_bit(stored_values(alpha))
        if opacity is None or (opacity == 255).mean() > _FLATTENED:
            raise BadInput(
                f"{path} has no transparency around your strokes, so they cannot be told from the rest; "
                "hide the other layers, and export it as a PNG or TIFF that keeps its transparency."
            )
        return np.dstack([srgb_values(colour), opacity])


def copy_from(image: Image, unknown: Hole, wanted: Hole, offset: tuple[int, int]) -> None:
    """Paint the `wanted` pixels in place with those `offset` (down, across) from them, in the rim's tone."""
    if not wanted.any():
        return
    box = box_around(wanted, 16)
    rows, columns = (np.arange(span.start, span.stop) + step for span, step in zip(box, offset, strict=True))
    within = np.ix_(rows.clip(0, unknown.shape[0] - 1), columns.clip(0, unknown.shape[1] - 1))
    missing = unknown[within] | (within[0] != rows[:, None]) | (within[1] != columns)
    canvas, lost, wanted = image[box], unknown[box] | wanted[box], wanted[box]
    if missing[wanted].mean() > _MOST_MISSING:
        raise BadInput("the place to copy from is damaged or lies outside the picture; choose sound paint.")
    region = lost & grown(wanted, 12)
    copy = np.asarray(cv2.inpaint(image[within], (missing & region).view(np.uint8), 3, cv2.INPAINT_TELEA))

    points, unseen = np.argwhere(region), lost | missing
    steps, weights = np.zeros((len(points), 3), np.float32), np.zeros(len(points), np.float32)
    differences = canvas.astype(np.int16) - copy
    for some, around, known in surroundings(differences, unseen, points, grown(~unseen, 1), _RIM):
        # The median, so that a line which the copy does not continue leaves no smear.
        steps[some] = np.ma.median(np.ma.array(around, mask=np.dstack([~known] * 3)), axis=1)
        weights[some] = 0.5
    tone, _ = spread(points, steps, weights, max(wanted.shape))
    canvas[wanted] = np.rint(copy[region] + tone).clip(0, 255)[wanted[region]]
