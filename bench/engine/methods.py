"""An evaluated method is one row of a table: a method in a track."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, is_out_of_gpu_memory
from inkmend.core.system.global_state import Settings
from inkmend.engine.manifest import Case
from inkmend.methods.networks.card import Card
from inkmend.runs.record import MethodRecord

_ROUNDED_SHARE = 0.01  # of an output's values, which another order of summing may move by one level

MethodKey = tuple[str, str]  # name, track


@dataclass(frozen=True)
class Output:
    image: Image  # as it is scored
    latency_ms: float | None = None
    counts: Mapping[str, float] = field(default_factory=dict)  # params and flops

    @property
    def costs(self) -> dict[str, float]:
        """The metrics that are measured while its method runs."""
        return {**self.counts, **({} if self.latency_ms is None else {"latency": self.latency_ms})}


class EvaluatedMethod(Protocol):
    @property
    def key(self) -> MethodKey: ...

    def identity(self) -> str | None:
        """A hash of the files and options that decide its outputs. None for a user's, which must be run."""

    def load(self) -> Card | None:
        """Raises BadInput if it cannot be loaded. The card is that of its training, if it has one."""

    def warm_up(self, first: Callable[[], Case]) -> MethodRecord:
        """Warm up, and say what it is. The record has a `failure` if it cannot take part."""

    def outputs(self, cases: Sequence[Case]) -> Iterator[Output]:
        """One for each case, in order. MethodFailed names the image."""


@contextmanager
def harness_work(task: str) -> Iterator[None]:
    """For the harness's own networks: the libraries' default settings, and one line if a GPU is too small."""
    try:
        with Settings().applied():
            yield
    except RuntimeError as error:
        if not is_out_of_gpu_memory(error):
            raise
        raise BadInput(
            f"the GPU ran out of memory while {task}; lower --size, run fewer methods at once, "
            "or use --device cpu"
        ) from error


def alike(one: Image, other: Image) -> bool:
    """Whether two outputs differ by no more than rounding."""
    error = np.abs(one.astype(np.int16) - other)
    return bool(error.max() <= 1 and error.mean() <= _ROUNDED_SHARE)
