"""Cracks and specks, found by filters that need no network.

A filter cannot tell a dark crack from a line of ink, so the default tone is light. All is measured nearby: a
window of a scan, with `MARGIN` pixels to spare, gives the mask that the whole scan gives.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.errors import BadInput, unknown_name
from inkmend.detect.regions import Regions, in_tiles, with_neighbours

Tone = Literal["light", "dark"]
WIDTH, WIDEST = 5, 32  # the default, and the limit
MARGIN = 64

_LEAST_CONTRAST = 9.0  # grey levels, at the default strength
_GRAIN_WEIGHT = 6.0  # it rises with the nearby marks of the other tone, which are grain and brushwork
_SHORTEST_CRACK = 10  # pixels


def find_cracks(
    image: Image, tone: Tone = "light", width: int = WIDTH, strength: float = 0.5, region: Hole | None = None
) -> Hole:
    """Lines up to `width` pixels wide. A higher `strength`, between 0 and 1, marks fainter ones."""
    return _find(_cracks, image, tone, width, strength, region)


def find_specks(
    image: Image, tone: Tone = "light", width: int = WIDTH, strength: float = 0.5, region: Hole | None = None
) -> Hole:
    """Spots up to `width` pixels wide, and at most about twice as long."""
    return _find(_specks, image, tone, width, strength, region)


def _find(
    kind: Callable[..., Hole], image: Image, tone: Tone, width: int, strength: float, region: Hole | None
) -> Hole:
    if tone not in get_args(Tone):
        raise unknown_name("tone", tone, get_args(Tone))
    if not (1 <= width <= WIDEST and 0 <= strength <= 1):
        raise BadInput(f"width is {width} and strength {strength}; expected 1 to {WIDEST}, and 0 to 1.")
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    wanted = np.broadcast_to(True, grey.shape) if region is None else region
    work = partial(kind, width=width, strength=strength)
    return in_tiles(work, wanted, bool, grey if tone == "light" else 255 - grey) & wanted


def _contrast(grey: NDArray[np.uint8], width: int, strength: float) -> tuple[Floats, Floats]:
    """By how much each pixel of a thin light mark stands out, and by how much it must."""
    side = width + 1 | 1
    top_hat = cv2.morphologyEx(
        grey, cv2.MORPH_TOPHAT, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side,) * 2)
    )
    # The paper between two strokes has a top-hat too, but is no lighter than the ground.
    ground = cv2.medianBlur(grey, 2 * side + 7)
    darker = cv2.subtract(ground, grey).astype(np.float32)
    grain = np.maximum(*(cv2.blur(darker, (span, span)) for span in (2 * side + 1, 2 * side + 17)))
    needed = 4 ** (0.5 - strength) * (_LEAST_CONTRAST + _GRAIN_WEIGHT * grain)
    return np.minimum(top_hat, cv2.subtract(grey, ground)).astype(np.float32), np.asarray(needed, np.float32)


def _ridges(grey: NDArray[np.uint8], width: int) -> Floats:
    """About the height of a light line, from the Hessian's eigenvalues (Sato et al. 1998)."""
    levels, best = grey.astype(np.float32), np.zeros(grey.shape, np.float32)
    for sigma in np.geomspace(0.7, max(width / 2.5, 0.7), 1 + int(np.log2(width))):
        smooth = cv2.GaussianBlur(levels, (0, 0), sigma)
        xx, yy, xy = (cv2.Sobel(smooth, cv2.CV_32F, *order, scale=0.25) for order in ((2, 0), (0, 2), (1, 1)))
        mean, spread = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
        across, along = spread - mean, np.abs(spread + mean)
        np.maximum(best, float(3 * (sigma**2 + 0.5)) * (across - along / 2), out=best)
    return best


def _cracks(grey: NDArray[np.uint8], width: int, strength: float) -> Hole:
    contrast, needed = _contrast(grey, width, strength)
    height = np.minimum(_ridges(grey, width), 1.5 * contrast)
    lines = Regions(height > 0.5 * needed)
    long = lines.lengths >= max(_SHORTEST_CRACK, 2 * width)
    spines = lines.chosen(long & (lines.sums(height > needed) >= 2))
    return with_neighbours(spines | (with_neighbours(spines) & (contrast > 0.5 * needed)))


def _specks(grey: NDArray[np.uint8], width: int, strength: float) -> Hole:
    contrast, needed = _contrast(grey, width, strength)
    spots = Regions(contrast > 0.6 * needed)
    short = spots.lengths <= 2.5 * width
    return with_neighbours(spots.chosen(short & (spots.sums(contrast > 1.2 * needed) > 0)))
