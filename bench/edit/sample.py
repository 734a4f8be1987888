"""A damaged painting to try the editor on, with some of each kind of damage that it has a tool for."""

from pathlib import Path

import numpy as np

from inkmend.core.seeds import rng_for
from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import paint
from inkmend.masks.kinds import generate
from inkmend.masks.morphology import grown
from inkmend.masks.ratio import RatioBin
from inkmend.masks.stains import foxing, stained

_SEED = 3
_SIDE = 1024
_CRACKED = np.s_[20:280, 600:900]
_LINING = (238, 231, 214)


def write_sample(path: Path, seed: int = _SEED) -> None:
    rng, shape = rng_for("sample", seed), (_SIDE, _SIDE)
    image = stained(paint(seed, _SIDE).image, foxing(rng, shape, 0.015))
    flakes, cracks = generate("flake", RatioBin(1, 2), shape, seed, "sample"), np.zeros(shape, bool)
    # Damage is drawn to the scale of its picture, so cracks are fine only in a part of this one.
    cracks[_CRACKED] = generate("crack", RatioBin(2, 3), cracks[_CRACKED].shape, seed, "sample")
    image[grown(flakes, 1)] = image[grown(flakes, 1)] * 0.85
    lost = flakes | cracks
    image[lost] = np.clip(_LINING + rng.normal(0, 2.5, (np.count_nonzero(lost), 1)), 0, 255)
    write_image(path, image)
