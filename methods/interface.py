"""What a method is given, and what it must do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from inkmend.core.arrays import Floats, Hole, Image, Labels
from inkmend.core.tracks import Track

__all__ = ["ERASED", "Guidance", "Method", "Problem", "Track"]

ERASED = 128
"""The grey that stands in the hole."""


@dataclass(frozen=True)
class Guidance:
    """The maps of the undamaged original, which stand in for an expert's."""

    semantic: Labels
    sketch: Floats  # height x width on 0..1, dark lines on white
    style: Floats  # the 2048 pooled features of ResNet-50
    undrawn: Hole | None = None  # where an expert has given a class and no sketch


@dataclass(frozen=True)
class Problem:
    damaged: Image  # erased in the hole
    hole: Hole  # true everywhere in the synthesis track
    guidance: Guidance | None  # None in the inpaint track
    seed: int  # for any randomness; it follows from the run's seed and the painting's name


class Method(Protocol):
    @property
    def tracks(self) -> Collection[str]: ...

    def restore(self, problems: Sequence[Problem]) -> Sequence[Image]:
        """One whole image for each problem. All the problems of a call have one size and one track."""


class Provenance(Protocol):
    """What the tables say of a network: its `Card`, or what is known of a checkpoint without one."""

    @property
    def preset(self) -> str | None: ...

    @property
    def parameters(self) -> int: ...

    @property
    def budget(self) -> str: ...
