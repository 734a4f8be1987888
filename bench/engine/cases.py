"""The problems of a run: paintings, and a hole for each in every cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from inkmend.core.arrays import Hole
from inkmend.datasets.dataset import Painting

if TYPE_CHECKING:
    from inkmend.engine.manifest import Case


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


class CaseSource(Protocol):
    @property
    def origin(self) -> Origin: ...

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def cells(self) -> Sequence[CellName]: ...

    def check(self) -> None:
        """Raise BadInput for what can be found wrong before any painting is read."""

    def read_ahead(self) -> None:
        """All its paintings will soon be wanted."""

    def inspect(self, cases: "Sequence[Case]") -> None:
        """Is shown each painting's cases, from any thread, if the first pass decodes them."""

    def sources(self) -> str:
        """A hash of the files and options that its paintings and holes are made from."""

    def group(self, name: str) -> str: ...

    def painting(self, name: str) -> Painting: ...

    def hole(self, name: str, cell: CellName, shape: tuple[int, int]) -> Hole | None:
        """None where outputs made elsewhere come without masks."""
