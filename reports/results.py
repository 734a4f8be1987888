"""A run's folder, read and written. Every table, figure and check is a view of these rows."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from inkmend.core.errors import BadInput
from inkmend.core.files import write_text
from inkmend.reports.record import FORMAT, MethodRecord, RunRecord, file_stem
from inkmend.reports.spreadsheet import read_csv, write_csv

RECORD_FILE = "run.json"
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


def picture_path(folder: Path, mask_kind: str, mask_ratio: str, image: str, what: MethodRecord | str) -> Path:
    """`what` is a method, "original" or "hole". A run keeps pictures of some of its cases only."""
    stem = what if isinstance(what, str) else what.file_stem
    return folder / "pictures" / file_stem(f"{mask_kind} {mask_ratio} {image}") / f"{stem}.png"


@dataclass(frozen=True)
class Results:
    folder: Path
    record: RunRecord
    summary: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    cases: pd.DataFrame = field(repr=False)
    sets: pd.DataFrame = field(repr=False)

    @property
    def failures(self) -> list[MethodRecord]:
        return [method for method in self.record.methods if method.failure]

    def write(self) -> None:
        """run.json goes last: it is what declares the tables whole."""
        for name in COLUMNS:
            write_csv(self.folder / f"{name}.csv", getattr(self, name))
        write_record(self.folder, self.record)

    @classmethod
    def read(cls, folder: Path) -> "Results":
        record = read_record(folder)
        if not record.finished:
            raise BadInput(f"the run in {folder} is not finished; repeat its command to carry on")
        tables = {}
        for name, columns in COLUMNS.items():
            try:
                tables[name] = read_csv(folder / f"{name}.csv", columns)
            except (OSError, ValueError) as error:
                raise BadInput(
                    f"{folder / name}.csv is missing or altered; repeat the run's command to write it again"
                ) from error
        return cls(folder, record, **tables)


def write_record(folder: Path, record: RunRecord) -> None:
    write_text(folder / RECORD_FILE, record.model_dump_json(indent=2) + "\n")


def read_record(folder: Path) -> RunRecord:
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
