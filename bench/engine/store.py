"""Finished pieces of work, keyed by content, so that a run carries on after any interruption."""

import io
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from inkmend.core.errors import BadInput
from inkmend.metrics.scorer import Measurement


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute(
            "CREATE TABLE IF NOT EXISTS pieces (key TEXT PRIMARY KEY, scores TEXT, features BLOB)"
        )

    def __contains__(self, key: str) -> bool:
        return self._connection.execute("SELECT 1 FROM pieces WHERE key = ?", [key]).fetchone() is not None

    def put(self, pieces: Iterable[tuple[str, Measurement]]) -> None:
        """All of them or none."""
        rows = []
        for key, piece in pieces:
            features = io.BytesIO()
            np.savez(features, allow_pickle=False, **piece.features)
            rows.append((key, json.dumps(piece.values), features.getvalue() if piece.features else None))
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO pieces VALUES (?, ?, ?)", rows)

    def get(self, key: str) -> Measurement:
        query = "SELECT scores, features FROM pieces WHERE key = ?"
        scores, features = self._connection.execute(query, [key]).fetchone()
        return Measurement(json.loads(scores), dict(np.load(io.BytesIO(features))) if features else {})


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    path = folder / "work.sqlite"
    try:
        with closing(sqlite3.connect(path)) as connection:
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise BadInput(
            f"cannot write {path}: {error}; mend that and repeat the command to carry on"
        ) from error
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{path} is damaged ({error}); delete it and repeat the command") from error
