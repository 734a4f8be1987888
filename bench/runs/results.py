"""A run's folder, read and written. Every table, figure and check is a view of these rows."""

import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from inkmend.core.errors import BadInput
from inkmend.core.outputs import atomic, finish_moves, move_together, write_text
from inkmend.core.progress import note
from inkmend.runs.record import FORMAT, MethodRecord, RunRecord, file_stem
from inkmend.runs.spreadsheet import read_csv, write_csv

CaseName = tuple[str, str, str]  # mask kind, mask ratio, image

RECORD_FILE = "run.json"
# The tables again, as they were written. People open the CSV files in a spreadsheet, and save them.
COPY_FILE = ".tables.zip"
_NEW_TABLES = ".new-tables"
INPUT_PICTURES = ("original", "hole", "stained")
WHOLE_SET = -1  # in the `left_out` column of sets.csv

_CELL: dict[str, type] = {"mask_kind": str, "mask_ratio": str}
_ROW: dict[str, type] = {"method": str, "track": str, **_CELL}
COLUMNS: dict[str, dict[str, type]] = {
    "summary": {**_ROW, "metric": str, "value": float, "ci_low": float, "ci_high": float, "n": int},
    "scores": {**_ROW, "image": str, "hole_fraction": float, "metric": str, "value": float},
    # What was scored, by content.
    "cases": {
        **_CELL,
        "image": str,
        "group": str,
        "hole_fraction": float,
        "image_sha256": str,
        "hole_sha256": str,
    },
    # Each set metric on the whole set, and with each block of `statistics.blocks` left out in turn.
    "sets": {**_ROW, "metric": str, "left_out": int, "value": float},
}


def table_of(name: str, rows: list[tuple[object, ...]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(COLUMNS[name])).astype(COLUMNS[name])


def picture_path(
    folder: Path,
    mask_kind: str,
    mask_ratio: str,
    image: str,
    what: MethodRecord | str,
    real_damage: bool = False,
) -> Path:
    """`what` is a method, or one of `INPUT_PICTURES`. A run keeps pictures of some of its cases only."""
    stem = what if isinstance(what, str) else what.file_stem
    if real_damage and stem == "original":
        stem = "damaged-scan"
    return folder / "pictures" / file_stem(f"{mask_kind} {mask_ratio} {image}") / f"{stem}.png"


@dataclass(frozen=True)
class Results:
    folder: Path
    record: RunRecord
    summary: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    cases: pd.DataFrame = field(repr=False)
    sets: pd.DataFrame = field(repr=False)
    # For a selection or a merger that is not stored: where its pictures are.
    locate: Callable[[CaseName, MethodRecord | str], Path] | None = field(default=None, repr=False)

    @property
    def failures(self) -> list[MethodRecord]:
        return [method for method in self.record.methods if method.failure]

    def picture_file(self, case: CaseName, what: MethodRecord | str) -> Path:
        if self.locate:
            return self.locate(case, what)
        return picture_path(self.folder, *case, what, self.record.protocol.real_damage)

    def write(self, pictures: Mapping[Path, Path] | None = None) -> None:
        """All of it replaces an earlier run, or none. `pictures` are files to move, with their places."""
        if self.locate:
            raise BadInput("a selection is not a run, and would overwrite one; save its tables and figures")
        new = self.folder / _NEW_TABLES
        for name in COLUMNS:
            write_csv(new / f"{name}.csv", getattr(self, name))
        write_record(new, self.record)
        files = [*(f"{name}.csv" for name in COLUMNS), RECORD_FILE]
        with (
            atomic(new / COPY_FILE) as partial,
            zipfile.ZipFile(
                partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as copy,
        ):
            for file in files:
                copy.write(new / file, file)
        tables = {new / file: self.folder / file for file in (COPY_FILE, *files)}
        move_together(self.folder, {**(pictures or {}), **tables})

    @classmethod
    def read(cls, folder: Path | str) -> Self:
        folder = Path(folder)
        record = read_record(folder)
        if not record.finished:
            raise BadInput(f"the run in {folder} is not finished; repeat its command to carry on")
        return cls(folder, record, **(_copied_tables(folder, record) or _plain_tables(folder, record)))


def _copied_tables(folder: Path, record: RunRecord) -> dict[str, pd.DataFrame] | None:
    """None where the run has no sound copy, or has changed since under a release that made none."""
    try:
        with zipfile.ZipFile(folder / COPY_FILE) as copy:
            if RunRecord.model_validate_json(copy.read(RECORD_FILE)) != record:
                return None
            tables = {}
            for name, columns in COLUMNS.items():
                with copy.open(f"{name}.csv") as member:
                    tables[name] = read_csv(member, columns)
                path = folder / f"{name}.csv"
                if path.is_file() and zlib.crc32(path.read_bytes()) != copy.getinfo(path.name).CRC:
                    note(f"{path} was changed after the run. The rows as the run wrote them are used.")
            return tables
    except (OSError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
        return None


def _plain_tables(folder: Path, record: RunRecord) -> dict[str, pd.DataFrame]:
    """A spreadsheet that has saved them turns the image 001 into 1, and the ratio 10-20 into a date."""
    altered = "is missing or altered. Was it saved by a spreadsheet? Put the original back, or run it again"
    tables = {}
    for name, columns in COLUMNS.items():
        try:
            tables[name] = read_csv(folder / f"{name}.csv", columns)
        except (OSError, ValueError) as error:
            raise BadInput(f"{folder / name}.csv {altered}") from error
    ratios = [cell.mask_ratio for cell in record.protocol.cells]
    for name, table in tables.items():
        unknown_images = name == "scores" and not table["image"].isin(tables["cases"]["image"]).all()
        if unknown_images or not table["mask_ratio"].isin(ratios).all():
            raise BadInput(f"{folder / name}.csv {altered}")
    return tables


def write_record(folder: Path, record: RunRecord) -> None:
    write_text(folder / RECORD_FILE, record.model_dump_json(indent=2) + "\n")


def read_record(folder: Path) -> RunRecord:
    finish_moves(folder)
    path = folder / RECORD_FILE
    if not path.is_file():
        raise BadInput(f"{folder} is not a run's folder: it has no {RECORD_FILE}")
    try:
        fields = json.loads(path.read_bytes())
        newer = fields["format"] > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{path} is damaged, or was not written by inkmend") from error
    if newer:
        raise BadInput(f"{path} was written by a newer inkmend; upgrade to read it")
    return RunRecord.checked(fields, str(path))
