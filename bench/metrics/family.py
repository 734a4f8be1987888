"""The interface of a family: metrics that share their intermediate results, or one network."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Hole, Image, Labels

PIXELS_AT_ONCE = 8 * 256**2
"""Of the originals in hand. Once prepared, each can be 400 times the size of its pixels."""

Features: TypeAlias = dict[str, np.ndarray]
"""Small arrays of one image, from which `inkmend.metrics.sets` scores a set."""

Plane: TypeAlias = NDArray[np.float64]
"""Height x width."""


@dataclass(frozen=True)
class Measurement:
    """One restoration against its original. A value is NaN where its metric is undefined."""

    values: dict[str, float] = field(default_factory=dict)
    features: Features = field(default_factory=dict)


class Original(NamedTuple):
    image: Image
    labels: Labels | None


class Restoration(NamedTuple):
    prepared: Any  # what the family made of the original
    restored: Image
    hole: Hole | None  # None, or at least one pixel


class Family:
    def __init__(self, names: Sequence[str], device: str) -> None:
        """Load what `names`, which are all of this family, need."""
        self._names = names

    def prepare_all(self, originals: Sequence[Original]) -> list[tuple[Any, Features]]:
        """For each, whatever `measure_all` needs of it, and its features."""
        raise NotImplementedError

    def measure_all(self, outputs: Sequence[Restoration]) -> list[Measurement]:
        """Leaves what was prepared unchanged. The scorer drops values that were not asked for."""
        raise NotImplementedError


class PlainFamily(Family):
    """A family without a network, which takes one image at a time."""

    def prepare(self, image: Image) -> Any:
        return image

    def measure(self, prepared: Any, restored: Image, hole: Hole | None) -> Measurement:
        raise NotImplementedError

    def prepare_all(self, originals: Sequence[Original]) -> list[tuple[Any, Features]]:
        return [(self.prepare(original.image), {}) for original in originals]

    def measure_all(self, outputs: Sequence[Restoration]) -> list[Measurement]:
        return [self.measure(*output) for output in outputs]
