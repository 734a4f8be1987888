"""Rows of methods that are not named this time and whose scores the store lacks, from the earlier tables."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from inkmend.engine.manifest import CaseName
from inkmend.runs.record import MethodRecord
from inkmend.runs.results import Results, picture_path
from inkmend.runs.statistics import CELL

_CASE = [*CELL, "image"]


def kept_rows(
    methods: Sequence[MethodRecord], folder: Path, cases: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of scores.csv and sets.csv. Rows and pictures follow paintings that have been renamed since."""

    def theirs(table: pd.DataFrame) -> pd.DataFrame:
        return table[pd.MultiIndex.from_frame(table[["method", "track"]]).isin([m.key for m in methods])]

    earlier = Results.read(folder)
    before, now = (
        list(
            table.sort_values([*CELL, "image_sha256", "hole_sha256", "image"])[_CASE].itertuples(False, None)
        )
        for table in (earlier.cases, cases)
    )
    renamed: dict[CaseName, CaseName] = {old: new for old, new in zip(before, now, strict=True) if old != new}
    scores = theirs(earlier.scores)
    if renamed:
        names = [renamed.get(case, case)[2] for case in scores[_CASE].itertuples(False, None)]
        scores = scores.assign(image=pd.Series(names, scores.index, scores.image.dtype))
        _move_pictures(folder, methods, renamed)
    return scores, theirs(earlier.sets)


def _move_pictures(folder: Path, methods: Sequence[MethodRecord], renamed: dict[CaseName, CaseName]) -> None:
    reused = set(renamed.values())  # under these names, the originals on disk may be the new ones already
    with TemporaryDirectory(dir=folder, prefix=".") as aside:  # since two may have swapped names
        moved: dict[Path, Path] = {}
        for old, new in renamed.items():
            for what in (*methods, *(() if old in reused else ("original", "hole"))):
                if (path := picture_path(folder, *old, what)).is_file():
                    moved[picture_path(folder, *new, what)] = path.replace(Path(aside, str(len(moved))))
        for path, source in moved.items():
            path.parent.mkdir(exist_ok=True)
            shutil.move(source, path)
