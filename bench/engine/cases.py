"""The problems of a run: paintings, and a hole for each in every cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from inkmend.core.arrays import Hole
from inkmend.datasets.dataset import Painting
from inkmend.runs.results import CaseName


class CellName(NamedTuple):
    mask_kind: str
    mask_ratio: str


@dataclass(frozen=True)
class Origin:
    """What the protocol records besides the content."""

    dataset: str
    synthetic: bool
    size: int | Literal["native"]
    seed: int


@dataclass(frozen=True)
class Case:
    """One painting with one hole."""

    cell: CellName
    image: str
    painting: Painting
    hole: Hole | None

    @property
    def name(self) -> CaseName:
        return *self.cell, self.image


class CaseSource(Protocol):
    @property
    def origin(self) -> Origin: ...

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def cells(self) -> Sequence[CellName]: ...

    def group(self, name: str) -> str: ...

    def painting(self, name: str) -> Painting: ...

    def hole(self, name: str, cell: CellName, shape: tuple[int, int]) -> Hole | None:
        """None where outputs made elsewhere come without masks."""


def load_cases(data: CaseSource, name: str) -> list[Case]:
    """A painting in each cell."""
    painting = data.painting(name)
    height, width = painting.image.shape[:2]
    return [Case(cell, name, painting, data.hole(name, cell, (height, width))) for cell in data.cells]
