"""A first pass over the data: it names a bad file before the long work, and fixes the protocol by content."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from inkmend.core.hashing import content_hash, digest, hash_of_set
from inkmend.core.progress import note, tracked
from inkmend.core.system.limits import in_threads
from inkmend.core.wording import some
from inkmend.datasets.likeness import hash_copy, join_copies
from inkmend.engine.cases import Case, CaseSource, CellName, load_cases
from inkmend.runs.record import Cell, Protocol
from inkmend.runs.results import CaseName, table_of


class ImageHashes(NamedTuple):
    """One painting and its holes, by content. The last two fields follow the data's cells."""

    height: int
    width: int
    image_sha256: str
    perceptual_hash: str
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
            tuple(map(_damage_hash, cases)),
            tuple(None if case.hole is None else float(case.hole.mean()) for case in cases),
        )


def _damage_hash(case: Case) -> str:
    hole = content_hash(case.hole)
    return hole if case.stained is None else digest(hole, content_hash(case.stained))


@dataclass(frozen=True)
class Manifest:
    protocol: Protocol
    cases: pd.DataFrame
    hashes: dict[str, ImageHashes]  # by image
    cells: Sequence[CellName]

    def case_names(self, images: Iterable[str] | None = None) -> list[CaseName]:
        return [(*cell, image) for image in images or self.hashes for cell in self.cells]

    def content_of(self, case: CaseName) -> tuple[str, str]:
        """The hashes of its painting and its hole."""
        kind, ratio, image = case
        hashes = self.hashes[image]
        return hashes.image_sha256, hashes.holes_sha256[self.cells.index(CellName(kind, ratio))]

    def largest_batch(self) -> int:
        """Only neighbours of one shape share a call."""
        shapes = groupby((of.height, of.width) for of in self.hashes.values())
        return max(len(list(alike)) for _, alike in shapes) * len(self.cells)


def build_manifest(
    data: CaseSource, inspect: Callable[[list[Case]], None] | None = None, guidance: str | None = None
) -> Manifest:
    """`inspect` is given each painting's cases, from any thread."""

    def read(name: str) -> ImageHashes:
        cases = load_cases(data, name)
        if inspect:
            inspect(cases)
        return ImageHashes.of(cases)

    hashes = list(in_threads(read, tracked(data.names, "Reading paintings")))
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
    cells = []
    for cell in sorted(data.cells):
        own = cases[(cases.mask_kind == cell.mask_kind) & (cases.mask_ratio == cell.mask_ratio)]
        cells.append(Cell(**cell._asdict(), masks_sha256=hash_of_set(own.image_sha256 + own.hole_sha256)))
    protocol = Protocol(
        **vars(data.origin),
        images=len(hashes),
        images_sha256=hash_of_set(of.image_sha256 for of in hashes),
        labels_sha256=hash_of_set(labelled) if labelled else None,
        readers=guidance,
        groups_sha256=hash_of_set(map(hash_of_set, groups.values())),
        cells=tuple(cells),
    )
    return Manifest(protocol, cases, by_name, data.cells)


def _groups(data: CaseSource, hashes: dict[str, ImageHashes]) -> dict[str, str]:
    stated = {name: data.group(name) for name in hashes}
    groups = join_copies(stated, {name: (of.image_sha256, of.perceptual_hash) for name, of in hashes.items()})
    if joined := [name for name in groups if groups[name] != stated[name]]:
        note(f"Copies of one painting count once in intervals and tests: {some(joined)} joined other images.")
    return groups
