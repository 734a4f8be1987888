"""What lies under --out: the workings, and the record from which a table is written without any weights."""

from pathlib import Path
from typing import Any, Self

from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest
from inkmend.core.outputs import write_text
from inkmend.core.records import Record
from inkmend.methods.networks.card import Card
from inkmend.reproduce.options import ReproduceOptions, flag

WORKINGS = "workings"


def place(out: Path, kind: str, title: str, *identity: object) -> Path:
    """Named by all that decides it, so that tables share what is the same and never meet what is not."""
    return out / WORKINGS / kind / f"{title}-{digest(*identity)[:8]}"


class VariantRecord(Record):
    methods: tuple[str, ...]  # in the run, one for each seed
    card: Card  # of the first


class TableRecord(Record):
    run: str  # its folder, from --out
    options: dict[str, Any] | None = None  # None in a table of 0.4.1 or before
    seeds: int | None  # None for shipped weights
    changes: dict[str, Any]  # to the preset of every variant
    columns: dict[str, str | None]  # each metric, and why it was not computed
    variants: dict[str, VariantRecord]  # without those whose training failed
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


def require_same_table(table: str, options: ReproduceOptions) -> None:
    """A stored table is replaced only by a repeat of it, with at least as many seeds."""
    try:
        stored = TableRecord.read(options.out, table)
    except BadInput:
        return
    if stored.options is None:
        difference = "that an earlier release made"
    elif others := [key for key, value in options.of_the_table().items() if stored.options.get(key) != value]:
        difference = f"with another {' and '.join(map(flag, others))}"
    elif stored.seeds and stored.seeds > options.seeds:
        difference = "with more --seeds"
    else:
        return
    raise BadInput(f"{options.out} holds a {table} {difference}; give another --out, or add --overwrite")


def _path(out: Path, table: str) -> Path:
    return out / WORKINGS / "tables" / f"{table}.json"
