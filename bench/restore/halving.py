"""A picture with holes at half its size, and back."""

import cv2
import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.datasets.scans import strips

_ENLARGING_REACH = 2  # of the bicubic filter, in the smaller picture's pixels


def enlarge_into(smaller: Image, image: Image, where: Hole) -> None:
    """Put `smaller`, at twice its size, into `image`."""
    for rows in strips(smaller.shape):
        top, below = max(rows.start - _ENLARGING_REACH, 0), slice(2 * rows.start, 2 * rows.stop)
        part = smaller[top : rows.stop + _ENLARGING_REACH]
        larger = cv2.resize(part, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)[2 * (rows.start - top) :]
        height, width = where[below].shape
        np.copyto(image[below], larger[:height, :width], where=where[below, :, None])


def quarters(plane: np.ndarray) -> np.ndarray:
    """The four pixels of each 2x2 block, along a new first axis. An odd edge is repeated."""
    even = np.pad(plane, [(0, side % 2) for side in plane.shape], mode="edge")
    return np.stack([even[y::2, x::2] for y in (0, 1) for x in (0, 1)])


def halved(image: Image, unknown: Hole) -> tuple[Image, Hole]:
    """Each block's mean over its known pixels alone, and the blocks that have none."""
    height, width = unknown.shape
    even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    means = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    lost = quarters(unknown)
    empty: Hole = lost.min(axis=0)
    y, x = np.nonzero(lost.any(axis=0) & ~empty)
    known = ~lost[:, y, x, None]
    pixels = np.stack([even[2 * y + down, 2 * x + across] for down in (0, 1) for across in (0, 1)])
    count = known.sum(axis=0)
    means[y, x], means[empty] = ((pixels * known).sum(axis=0) + count // 2) // count, 0
    return means, empty
