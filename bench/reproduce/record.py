"""All that a table needs besides its run's rows, so that it can be written again without any weights."""

from pathlib import Path
from typing import Any, Self

from inkmend.core.errors import BadInput
from inkmend.core.outputs import write_text
from inkmend.core.records import Record
from inkmend.methods.networks.card import Card
from inkmend.reproduce.paths import WORKINGS


class Weights(Record):
    """Of one variant."""

    methods: tuple[str, ...]  # in the run, one for each seed
    card: Card  # of the first


class TableRecord(Record):
    run: str  # its folder, from --out
    seeds: int | None  # None for shipped weights
    changes: dict[str, Any]  # to the preset of every variant
    columns: dict[str, str | None]  # each metric, and why it was not computed
    variants: dict[str, Weights]  # without those whose training failed
    failures: tuple[str, ...]
    fine_tuned: bool = False  # all from one checkpoint

    def write(self, out: Path, table: str) -> None:
        write_text(_path(out, table), self.model_dump_json(indent=2) + "\n")

    @classmethod
    def read(cls, out: Path, table: str) -> Self:
        if not (path := _path(out, table)).is_file():
            raise BadInput(f"{path} is missing; copy it from where {table} was scored, or score it here")
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise BadInput(f"{path} is damaged; repeat the command that scored {table}") from error


def _path(out: Path, table: str) -> Path:
    return out / WORKINGS / "tables" / f"{table}.json"
