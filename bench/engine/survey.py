"""A first pass over a suite: it names a bad file before the long work, and fixes the protocol by content."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from inkmend.core.arrays import Hole
from inkmend.core.progress import tracked
from inkmend.datasets.dataset import Painting
from inkmend.engine.suite import CellName, Suite
from inkmend.reports.record import Cell, Protocol
from inkmend.reports.results import table_of


@dataclass(frozen=True)
class Case:
    """One painting with one hole."""

    cell: CellName
    image: str
    painting: Painting
    hole: Hole | None


@dataclass(frozen=True)
class Survey:
    protocol: Protocol
    cases: pd.DataFrame
    smallest: tuple[int, str]  # the shortest side of any painting, and that painting


def load_case(suite: Suite, cell: CellName, name: str, painting: Painting | None = None) -> Case:
    painting = painting or suite.painting(name)
    height, width = painting.image.shape[:2]
    return Case(cell, name, painting, suite.hole(name, cell, (height, width)))


def content_hash(array: np.ndarray | None) -> str:
    if array is None:
        return ""
    return hashlib.sha256(str(array.shape).encode() + array.tobytes()).hexdigest()


def hash_of_set(members: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(members)).encode()).hexdigest()


def survey(suite: Suite) -> Survey:
    rows: list[tuple[object, ...]] = []
    labelled, sides = [], []
    for name in tracked(suite.names, "Reading paintings"):
        painting = suite.painting(name)
        image = content_hash(painting.image)
        sides.append((min(painting.image.shape[:2]), name))
        if painting.labels is not None:
            labelled.append(image + content_hash(painting.labels))
        for cell in suite.cells:
            hole = load_case(suite, cell, name, painting).hole
            fraction = np.nan if hole is None else hole.mean()
            rows.append((*cell, name, suite.group(name), fraction, image, content_hash(hole)))

    cases = table_of("cases", rows)
    paintings = cases.drop_duplicates("image")
    protocol = Protocol(
        **vars(suite.origin),
        images=len(paintings),
        images_sha256=hash_of_set(paintings.image_sha256),
        labels_sha256=hash_of_set(labelled) if labelled else None,
        groups_sha256=hash_of_set(paintings.groupby("group").image_sha256.agg(hash_of_set)),
        cells=tuple(
            Cell(
                mask_kind=cell.mask_kind,
                mask_ratio=cell.mask_ratio,
                masks_sha256=hash_of_set((own := in_cell(cases, cell)).image_sha256 + own.hole_sha256),
            )
            for cell in sorted(suite.cells)
        ),
    )
    return Survey(protocol, cases, min(sides))


def in_cell(table: pd.DataFrame, cell: CellName) -> pd.DataFrame:
    return table[(table.mask_kind == cell.mask_kind) & (table.mask_ratio == cell.mask_ratio)]
