"""Telling masks and label maps from paintings. Neither a name nor the pixels alone can tell."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput
from inkmend.datasets.classes import PALETTE, UNLABELLED, Class
from inkmend.datasets.decoding import eight_bit, opened, split_alpha, stored_values

# masks/a, labels-v2/a, a_mask001, mask_a, a.label, val_inst/a; but not scroll_seg1 or art-inst-chicago/a.
# A dot sets off no word of a folder's name: an export names its sub-folders with dots.
MAP_NAME = re.compile(
    r"(?:^|[-_/]|\.(?!.*/))"
    r"(?:(mask|label|annotation|segmentation|instance)s?\d*(?:[-_./]|$)|(inst|seg)s?(?:/|$))",
    re.IGNORECASE,
)

_SAMPLED_SIDE = 256
_SAMPLED_FILES = 8
_MOST_GREYS = 48  # in one label map


def maps_among(paths: Mapping[str, Path]) -> list[str]:
    """The names of those that are masks or label maps by both name and pixels.

    Files of one folder that are named in one way are all taken for maps if a sample of them are.
    """
    families = defaultdict(list)
    for name, path in paths.items():
        if match := MAP_NAME.search(name):
            families[path.parent, (match[1] or match[2]).lower()].append(name)
    maps = []
    for names in families.values():
        if all(_holds_map(paths[name]) for name in names[:: len(names) // _SAMPLED_FILES + 1]):
            maps += names
        else:
            maps += [name for name in names if _holds_map(paths[name])]
    return sorted(maps)


def resembles_map(image: Image) -> bool:
    """Black and white, or in a few flat colours. Rubbings and woodcuts can be so too."""
    grey = cv2.cvtColor(_sample(image), cv2.COLOR_RGB2GRAY)
    if _is_black_and_white(grey):
        return True
    # Compressed bare paper is flat too, but its few levels lie side by side, far from the ids' 0.
    if grey.min() >= _MOST_GREYS and np.ptp(grey) <= _MOST_GREYS:
        return False
    return _is_flat(grey) and 2 <= len(np.unique(grey)) <= _MOST_GREYS


def is_label_map(image: Image) -> bool:
    """Beyond doubt: its colours are all class ids or all class colours, and not just black and white."""
    counted = PIL.Image.fromarray(_sample(image)).getcolors(len(Class) + 1) or []
    colours = {colour for _, colour in counted}
    if len(colours) < 2 or colours == {(0, 0, 0), (255, 255, 255)}:
        return False
    ids = {(level, level, level) for level in (*Class, UNLABELLED)}
    return colours <= ids or colours <= set(map(tuple, PALETTE.tolist()))


def _holds_map(path: Path) -> bool:
    try:
        with opened(path) as picture:
            across, down = (-(-side // _SAMPLED_SIDE) for side in (picture.width, picture.height))
            sample = stored_values(split_alpha(picture)[0].subsample(across, down))
    except BadInput:  # whatever reads it as a painting will say why it cannot
        return False
    grey = eight_bit(sample.max(axis=2))
    return _is_black_and_white(grey) or _is_flat(grey)


def _sample(image: Image) -> Image:
    down, across = (-(-side // _SAMPLED_SIDE) for side in image.shape[:2])
    return np.ascontiguousarray(image[::down, ::across])


def _is_black_and_white(grey: NDArray[np.generic]) -> bool:
    black, white = np.less(grey, 16), np.greater(grey, 239)
    return bool(black.any() and white.any() and (black | white).mean() > 0.85)


def _is_flat(grey: NDArray[np.generic]) -> bool:
    flat = (grey[1:, 1:] == grey[:-1, 1:]) & (grey[1:, 1:] == grey[1:, :-1])
    return bool(flat.sum() > 0.75 * flat.size)
