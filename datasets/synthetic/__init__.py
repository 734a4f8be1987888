"""The built-in data set: a seeded painter of synthetic ink landscapes, with labels and depth."""

from collections.abc import Sequence

import cv2
import numpy as np

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.seeds import derive_seed, rng_for
from inkmend.datasets.dataset import Painting, Split
from inkmend.datasets.synthetic.composition import compose
from inkmend.datasets.synthetic.ground import develop, mount
from inkmend.datasets.synthetic.inscription import inscribe
from inkmend.datasets.synthetic.sheet import SIDE, Sheet, choose_style

DEFAULT_SIZE = 256
MIN_SIZE = 16
MAX_SIZE = 4096

COUNTS = {"train": 600, "val": 32, "test": 32}
SECONDS_A_PAINTING = 0.13  # roughly, at any size up to 512 pixels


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


class SyntheticDataset:
    """One split. Pictures are painted when they are loaded; nothing is stored."""

    title = "synthetic"
    has_labels = True

    def __init__(self, split: Split) -> None:
        if split not in COUNTS:
            raise unknown_name("split", split, COUNTS)
        self.names: Sequence[str] = tuple(f"{split}-{index:04d}" for index in range(COUNTS[split]))

    def group(self, name: str) -> str:
        return name

    def load(self, name: str, size: int | None) -> Painting:
        if name not in self.names:
            raise BadInput(
                f"no synthetic painting {name!r} in this split; use {self.names[0]} to {self.names[-1]}."
            )
        return paint(derive_seed("synthetic", name), DEFAULT_SIZE if size is None else size)
