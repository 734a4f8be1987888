"""The interface of a family: metrics that share their intermediate results, or one network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Hole, Image, Labels

PIXELS_AT_ONCE = 8 * 256**2
"""Of the originals in hand. Once prepared, each can be 400 times the size of its pixels."""

Features: TypeAlias = dict[str, np.ndarray]
"""Small arrays of one image, from which `inkmend.metrics.sets` scores a set."""

Result = TypeVar("Result")
Pending: TypeAlias = Result | Callable[[], Result]
"""A result, or what reads it from a GPU. That waits for all the work queued there, so it is done last."""

Plane: TypeAlias = NDArray[np.float64]
"""Height x width."""


def finished(result: Pending[Result]) -> Result:
    return result() if callable(result) else result


@dataclass(frozen=True)
class Measurement:
    """One restoration against its original. A value is NaN where its metric is undefined."""

    values: dict[str, float] = field(default_factory=dict)
    features: Features = field(default_factory=dict)


class Original(NamedTuple):
    image: Image
    labels: Labels | None


class Output(NamedTuple):
    prepared: Any  # what the family made of the original
    restored: Image
    hole: Hole | None  # None, or at least one pixel


class Family(Protocol):
    def __init__(self, names: Sequence[str], device: str) -> None:
        """Load what `names`, which are all of this family, need."""

    def prepare_all(self, originals: Sequence[Original]) -> Sequence[tuple[Any, Pending[Features]]]:
        """For each, whatever `measure_all` needs of it, and its features."""

    def measure_all(self, outputs: Sequence[Output]) -> Sequence[Pending[Measurement]]:
        """Leaves what was prepared unchanged."""


class PlainFamily:
    """A family without a network, which takes one image at a time."""

    def __init__(self, names: Sequence[str], device: str) -> None:
        self._names = names

    def prepare(self, image: Image) -> Any:
        raise NotImplementedError

    def measure(self, prepared: Any, restored: Image, hole: Hole | None) -> Measurement:
        raise NotImplementedError

    def prepare_all(self, originals: Sequence[Original]) -> list[tuple[Any, Features]]:
        return [(self.prepare(original.image), {}) for original in originals]

    def measure_all(self, outputs: Sequence[Output]) -> list[Measurement]:
        return [self.measure(*output) for output in outputs]
