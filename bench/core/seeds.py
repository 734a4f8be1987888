"""Seeds derived from the named axes of an experiment, so that order and batching never matter."""

import hashlib
import json

import numpy as np


def derive_seed(*axes: str | int) -> int:
    """A 63-bit seed that follows from `axes` alone, on every platform."""
    digest = hashlib.sha256(json.dumps(axes).encode()).digest()
    return int.from_bytes(digest[:8], "big") >> 1


def rng_for(*axes: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*axes))
