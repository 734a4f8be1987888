"""The problems of a run: paintings, and a hole for each in every cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, Protocol

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput
from inkmend.core.seeds import derive_seed
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.dataset import Painting
from inkmend.engine.options import DataOptions
from inkmend.masks.ratio import RatioBin
from inkmend.masks.sources import open_masks

_REMEMBERED_PIXELS = 256 * 256**2  # a run reads each painting twice; a small set is kept in between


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


class Suite(Protocol):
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


class DamagedDataset:
    """A data set's test split, with masks from generators or a folder."""

    def __init__(self, options: DataOptions) -> None:
        ratios = dict.fromkeys(map(RatioBin.parse, options.mask_ratio))
        self._size = None if options.size == "native" else options.size
        self._dataset = open_dataset(options.dataset, "test")
        self._masks = {
            CellName(source.kind, str(ratio)): (source, ratio)
            for source in open_masks(options.masks, options.hole_colour)
            for ratio in ratios
        }
        for source, ratio in self._masks.values():
            source.check(ratio, self._size)
        self.cells = list(self._masks)
        self.origin = Origin(self._dataset.title, options.dataset == "synthetic", options.size, options.seed)
        # The first files of a folder tend to come from one source, so a limit takes a fixed random sample.
        sample = sorted(self._dataset.names, key=lambda name: derive_seed("limit", name))[: options.limit]
        self.names = sorted(sample)
        remembered = _REMEMBERED_PIXELS // self._size**2 if self._size else 1
        self._load = lru_cache(max(remembered, 1))(self._dataset.load)

    def group(self, name: str) -> str:
        return self._dataset.group(name)

    def painting(self, name: str) -> Painting:
        return self._load(name, self._size)

    def hole(self, name: str, cell: CellName, shape: tuple[int, int]) -> Hole:
        source, ratio = self._masks[cell]
        try:
            return source.hole(name, shape, ratio, self.origin.seed)
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from error
