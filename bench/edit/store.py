"""A scan's saved work: one SQLite file, in which each step is one transaction.

A step stores the whole of every block that it changed. The state at any step is then each block's latest
version up to that step, so undo and redo only move `head`. Repairs are added to the step that is current
when they finish.
"""

import io
import json
import sqlite3
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from inkmend.edit.layers import Block, Key, Layers
from inkmend.edit.refusals import Refusal

FORMAT = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE steps (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, action TEXT, date TEXT);
CREATE TABLE blocks (y INTEGER, x INTEGER, step INTEGER, planes BLOB, PRIMARY KEY (y, x, step));
CREATE INDEX blocks_by_step ON blocks (step);
CREATE TABLE recipes (number INTEGER PRIMARY KEY, recipe TEXT UNIQUE);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    """Keeps other processes out until it is closed. Call it from one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = sqlite3.connect(path, timeout=0.2, check_same_thread=False)
        try:
            self._claim()
        except BaseException:
            self._db.close()
            raise

    def _claim(self) -> None:
        try:
            self._db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Refusal("in-use") from error
            if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise Refusal("work-damaged", str(self.path)) from error
            raise
        version = self._one("PRAGMA user_version")
        if version > FORMAT:
            raise Refusal("work-newer", str(self.path))
        if not version:
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is written within the block is saved, or none of it."""
        with self._db:
            yield

    def fact(self, name: str, default: Any = None) -> Any:
        value = self._one("SELECT value FROM facts WHERE name = ?", name)
        return default if value is None else json.loads(value)

    def set_fact(self, name: str, value: Any) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    @property
    def head(self) -> int:
        """The current step; 0 before the first."""
        return int(self.fact("head", 0))

    def step_before(self) -> int:
        return self._one("SELECT max(number) FROM steps WHERE number < ?", self.head) or 0

    def step_after(self) -> int | None:
        return self._one("SELECT min(number) FROM steps WHERE number > ?", self.head)

    def head_id(self) -> str | None:
        return self._one("SELECT id FROM steps WHERE number = ?", self.head)

    def begin_step(self, after: int, identity: str, action: str) -> None:
        """Any later steps are forgotten."""
        self._db.execute("DELETE FROM steps WHERE number > ?", (after,))
        self._db.execute("DELETE FROM blocks WHERE step > ?", (after,))
        row = identity, action, datetime.now(UTC).isoformat(timespec="seconds")
        self.set_fact("head", self._db.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?)", row).lastrowid)

    def add_blocks(self, layers: Layers, keys: Iterable[Key]) -> None:
        """To the current step."""
        head = self.head
        rows = ((*key, head, _packed(layers.blocks[key])) for key in keys)
        self._db.executemany("REPLACE INTO blocks VALUES (?, ?, ?, ?)", rows)

    def at_step(self, layers: Layers, current: int, wanted: int) -> Layers:
        """From `layers`, which are those of the step `current`."""
        layers = layers.copy()
        changed = "SELECT DISTINCT y, x FROM blocks WHERE step > ? AND step <= ?"
        latest = "SELECT planes FROM blocks WHERE y = ? AND x = ? AND step <= ? ORDER BY step DESC LIMIT 1"
        for key in self._db.execute(changed, sorted((current, wanted))).fetchall():
            packed = self._one(latest, *key, wanted)
            layers.blocks[key] = _unpacked(packed, layers.scan.samples[layers.box(key)]) if packed else {}
        return layers

    def marks(self) -> dict[Key, Block]:
        """The current blocks without their samples, for which the scan is not needed."""
        # Beside max(), SQLite takes the other columns from the row that has the maximum.
        query = "SELECT y, x, planes, max(step) FROM blocks WHERE step <= ? GROUP BY y, x"
        return {(y, x): _unpacked(packed, None) for y, x, packed, _ in self._db.execute(query, (self.head,))}

    def recipes(self) -> dict[int, str]:
        return dict(self._db.execute("SELECT number, recipe FROM recipes"))

    def add_recipe(self, number: int, recipe: str) -> None:
        self._db.execute("INSERT INTO recipes VALUES (?, ?)", (number, recipe))

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return None if row is None else row[0]


def read_facts(path: Path) -> dict[str, Any]:
    """Of work that is not open here. Nothing, if it cannot be read just now."""
    try:
        with closing(sqlite3.connect(path, timeout=0)) as db:
            return {name: json.loads(value) for name, value in db.execute("SELECT name, value FROM facts")}
    except sqlite3.Error:
        return {}


def _marked(block: Block) -> np.ndarray:
    return np.logical_or(block.get("loss", False), block.get("stain", False))


def _packed(block: Block) -> bytes:
    """As a NumPy archive. Of the samples, only those under a mark are kept."""
    planes = dict(block)
    if "samples" in block:
        planes["samples"] = block["samples"][_marked(block)]
    packed = io.BytesIO()
    # `savez_compressed` has no setting for the level, and takes three times as long.
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, plane in planes.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, plane)
    return packed.getvalue()


def _unpacked(packed: bytes, original: np.ndarray | None) -> Block:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        block = dict(archive)
    repaired = block.pop("samples", None)
    if repaired is not None and original is not None:
        block["samples"] = original.copy()
        block["samples"][_marked(block)] = repaired
    return block
