"""Two or three kinds of damage on one painting."""

from pkgutil import resolve_name

import numpy as np

from inkmend.core.arrays import Floats
from inkmend.masks.kinds import KINDS
from inkmend.masks.onset import cut, split

# Named here, so that registering another kind does not change the masks of this one.
_ODDS = {"stroke": 2, "box": 1, "crack": 3, "crease": 3, "flake": 3, "mould": 2}


def mixed(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    odds = np.array(list(_ODDS.values()))
    kinds = rng.choice(list(_ODDS), rng.integers(2, 4), replace=False, p=odds / odds.sum())
    lost = np.zeros(shape, bool)
    intact = 1.0
    for kind, part in zip(kinds, split(fraction, rng.uniform(1, 2.5, len(kinds)).tolist()), strict=True):
        onset: Floats = resolve_name(KINDS[kind].path)(rng, shape, part)
        # What the earlier kinds took stays lost, and this one makes up the running total.
        onset[lost] = -np.inf
        intact *= 1 - part
        lost = cut(onset, int((1 - intact) * lost.size))
    return onset
