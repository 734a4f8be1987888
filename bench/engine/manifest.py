"""A first pass over the data: it names a bad file before the long work, and fixes the protocol by content."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from inkmend.core.arrays import Hole, Image
from inkmend.core.hashing import content_hash, hash_of_set
from inkmend.core.progress import note, tracked
from inkmend.core.system.limits import in_threads
from inkmend.core.wording import some
from inkmend.datasets.copies import join_copies
from inkmend.datasets.dataset import Painting
from inkmend.datasets.likeness import hash_copy
from inkmend.engine.cases import CaseSource, CellName
from inkmend.runs.record import Cell, Protocol
from inkmend.runs.results import table_of
from inkmend.runs.statistics import in_cell

CaseName = tuple[str, str, str]  # mask kind, mask ratio, image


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


class ImageHashes(NamedTuple):
    """One painting and its holes, by content. The last two fields follow the data's cells."""

    height: int
    width: int
    image_sha256: str
    look: str  # its perceptual hashes
    labels_sha256: str
    holes_sha256: tuple[str, ...]
    hole_fractions: tuple[float | None, ...]

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "ImageHashes":
        painting = cases[0].painting
        return cls(
            painting.image.shape[0],
            painting.image.shape[1],
            content_hash(painting.image),
            hash_copy(painting.image),
            content_hash(painting.labels),
            tuple(content_hash(case.hole) for case in cases),
            tuple(None if case.hole is None else float(case.hole.mean()) for case in cases),
        )

    @classmethod
    def from_json(cls, fields: list[Any]) -> "ImageHashes":
        return cls._make(tuple(field) if isinstance(field, list) else field for field in fields)


@dataclass(frozen=True)
class Manifest:
    protocol: Protocol
    cases: pd.DataFrame
    hashes: dict[str, ImageHashes]  # by image
    cells: Sequence[CellName]


def load_cases(data: CaseSource, name: str) -> list[Case]:
    """A painting in each cell."""
    painting = data.painting(name)
    height, width = painting.image.shape[:2]
    return [Case(cell, name, painting, data.hole(name, cell, (height, width))) for cell in data.cells]


def build_manifest(
    data: CaseSource,
    show: Callable[[str, Image], None] = lambda name, image: None,
    guidance: str | None = None,
) -> Manifest:
    """`show` is given each painting, from any thread."""

    def read(name: str) -> ImageHashes:
        cases = load_cases(data, name)
        show(name, cases[0].painting.image)
        data.inspect(cases)
        return ImageHashes.of(cases)

    return manifest_of(data, list(in_threads(read, tracked(data.names, "Reading paintings"))), guidance)


def manifest_of(data: CaseSource, hashes: Sequence[ImageHashes], guidance: str | None) -> Manifest:
    by_name = dict(zip(data.names, hashes, strict=True))
    group_of = _groups(data, by_name)
    cases = table_of(
        "cases",
        [
            (*cell, name, group_of[name], np.nan if fraction is None else fraction, of.image_sha256, hole)
            for name, of in by_name.items()
            for cell, hole, fraction in zip(data.cells, of.holes_sha256, of.hole_fractions, strict=True)
        ],
    )
    groups: dict[str, list[str]] = {}
    for name, of in by_name.items():
        groups.setdefault(group_of[name], []).append(of.image_sha256)
    labelled = [of.image_sha256 + of.labels_sha256 for of in hashes if of.labels_sha256]
    protocol = Protocol(
        **vars(data.origin),
        images=len(hashes),
        images_sha256=hash_of_set(of.image_sha256 for of in hashes),
        labels_sha256=hash_of_set(labelled) if labelled else None,
        readers=guidance,
        groups_sha256=hash_of_set(map(hash_of_set, groups.values())),
        cells=tuple(
            Cell(
                mask_kind=cell.mask_kind,
                mask_ratio=cell.mask_ratio,
                masks_sha256=hash_of_set((own := in_cell(cases, cell)).image_sha256 + own.hole_sha256),
            )
            for cell in sorted(data.cells)
        ),
    )
    return Manifest(protocol, cases, by_name, data.cells)


def _groups(data: CaseSource, hashes: dict[str, ImageHashes]) -> dict[str, str]:
    stated = {name: data.group(name) for name in hashes}
    groups = join_copies(stated, {name: (of.image_sha256, of.look) for name, of in hashes.items()})
    if joined := [name for name in groups if groups[name] != stated[name]]:
        note(f"Copies of one painting count once in intervals and tests: {some(joined)} joined other images.")
    return groups
