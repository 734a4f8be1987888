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


def reduced(picture: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each square. An odd edge is repeated."""
    rows, columns = (-side % factor for side in picture.shape[:2])
    even = (
        cv2.copyMakeBorder(picture, 0, rows, 0, columns, cv2.BORDER_REPLICATE) if rows or columns else picture
    )
    return cv2.resize(even, (even.shape[1] // factor, even.shape[0] // factor), interpolation=cv2.INTER_AREA)


def quarters(plane: np.ndarray) -> np.ndarray:
    """The four pixels of each 2x2 block, along a new first axis. An odd edge is repeated."""
    even = np.pad(plane, [(0, side % 2) for side in plane.shape], mode="edge")
    return np.stack([even[y::2, x::2] for y in (0, 1) for x in (0, 1)])


def halved(image: Image, unknown: Hole) -> tuple[Image, Hole]:
    """Each block's mean over its known pixels alone, and the blocks that have none."""
    height, width = unknown.shape
    means = reduced(image, 2)
    lost = quarters(unknown)
    empty: Hole = lost.min(axis=0)
    y, x = np.nonzero(lost.any(axis=0) & ~empty)
    known = ~lost[:, y, x, None]
    rows, columns = (2 * y, np.minimum(2 * y + 1, height - 1)), (2 * x, np.minimum(2 * x + 1, width - 1))
    pixels = np.stack([image[row, column] for row in rows for column in columns])
    count = known.sum(axis=0)
    means[y, x], means[empty] = ((pixels * known).sum(axis=0) + count // 2) // count, 0
    return means, empty
