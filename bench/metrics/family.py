"""The interface of a family: metrics that share their intermediate results, or one network."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Hole, Image, Labels

Features: TypeAlias = dict[str, np.ndarray]
"""Small arrays of one image, from which `inkmend.metrics.sets` scores a set."""

Plane: TypeAlias = NDArray[np.float64]
"""Height x width."""


@dataclass(frozen=True)
class Measurement:
    """One restoration against its original. A value is NaN where its metric is undefined."""

    values: dict[str, float] = field(default_factory=dict)
    features: Features = field(default_factory=dict)


class Family(Protocol):
    def __init__(self, names: Sequence[str], device: str) -> None:
        """Load what `names`, which are all of this family, need."""

    def prepare(self, image: Image, labels: Labels | None) -> tuple[Any, Features]:
        """Whatever `measure` needs of the original, and the original's features."""

    def measure(self, prepared: Any, restored: Image, hole: Hole | None) -> Measurement:
        """Leaves `prepared` unchanged. `hole` is None or has at least one pixel."""
