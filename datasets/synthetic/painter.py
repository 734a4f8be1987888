"""From a seed to a finished painting."""

import cv2
import numpy as np

from inkmend.core.errors import BadInput
from inkmend.core.seeds import rng_for
from inkmend.datasets.dataset import Painting
from inkmend.datasets.synthetic.composition import compose
from inkmend.datasets.synthetic.ground import develop, mount
from inkmend.datasets.synthetic.inscription import inscribe
from inkmend.datasets.synthetic.sheet import SIDE, Sheet
from inkmend.datasets.synthetic.styles import choose_style

DEFAULT_SIZE = 256
MIN_SIZE = 16
MAX_SIZE = 4096


def paint(seed: int, size: int = DEFAULT_SIZE) -> Painting:
    """A square landscape with its labels and depth. The composition follows from `seed` alone."""
    if not MIN_SIZE <= size <= MAX_SIZE:
        raise BadInput(f"cannot paint at {size} pixels; choose a size from {MIN_SIZE} to {MAX_SIZE}.")
    rng = rng_for("synthetic-painting", int(seed))
    sheet = Sheet(rng, choose_style(rng), pixels=max(SIDE, size))
    compose(sheet)
    inscribe(sheet)
    mount(sheet)
    image = cv2.resize(develop(sheet), (size, size), interpolation=cv2.INTER_AREA)
    # Sampling, not averaging: a mean of two classes or of two depths describes nothing in the picture.
    centres = ((np.arange(size) + 0.5) * sheet.pixels / size).astype(int)
    grid = np.ix_(centres, centres)
    return Painting(np.asarray(image, np.uint8), sheet.labels[grid], sheet.depth[grid])
