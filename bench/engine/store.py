"""A run's finished work, so that it carries on after any interruption, and the rows that are made from it.

Each method's latest measurement of a case is kept in work.sqlite, with a hash of all that it depends on.
Its picture waits under that hash in a hidden folder, until the whole run replaces the earlier one.
"""

import io
import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest, hash_of_set, numerical_libraries, our_files
from inkmend.core.system.limits import in_threads
from inkmend.datasets.images import write_image
from inkmend.engine.executor import TaskResult
from inkmend.engine.guidance import harness_work
from inkmend.engine.manifest import Manifest
from inkmend.engine.real_damage import SoundPaintings
from inkmend.metrics.catalog import METRICS
from inkmend.metrics.family import Features
from inkmend.metrics.sets import set_value
from inkmend.runs.record import MethodKey, MethodRecord, RunRecord
from inkmend.runs.results import COLUMNS, INPUT_PICTURES, WHOLE_SET, CaseName, picture_path, table_of
from inkmend.runs.statistics import CELL, blocks, in_cell, sound_blocks

STORE_FILE = "work.sqlite"
_WAITING = ".new-pictures"
_TABLE = """CREATE TABLE IF NOT EXISTS measurements
(name TEXT PRIMARY KEY, inputs TEXT, output TEXT, command TEXT, costs TEXT, scores TEXT, features BLOB)"""
_INSERT = "INSERT OR REPLACE INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?)"


class Store:
    def __init__(
        self,
        connection: sqlite3.Connection,
        folder: Path,
        manifest: Manifest,
        record: RunRecord,
        sound: SoundPaintings | None,
    ) -> None:
        self._connection, self._folder, self._manifest, self._record = connection, folder, manifest, record
        self._methods = {method.key: method for method in record.methods}
        self._sound = sound
        self._command = uuid.uuid4().hex
        # A user's metric may depend on anything, so its scores hold for this command only.
        metrics = {
            name: [info.version, info.definition] if name in METRICS else self._command
            for name, info in record.computed.items()
        }
        self._common = digest(metrics, record.protocol_hash, our_files(), numerical_libraries())

    def stored_output(self, method: MethodRecord, case: CaseName) -> str | None:
        """None if the case has no valid measurement. Else the output's hash, if the method is a user's."""
        query = "SELECT output FROM measurements WHERE name = ? AND inputs = ?"
        row = self._connection.execute(query, [_name(method.key, case), self._inputs(method.key, case)])
        found = row.fetchone()
        return found[0] if found else None

    def has_picture(self, method: MethodRecord, case: CaseName) -> bool:
        """Of its stored output. A picture in its final place is made again whenever its case is scored."""
        output = self.stored_output(method, case)
        if output is None:
            return False
        waiting = self._waiting(method.key, case, output)
        return waiting.exists() or picture_path(self._folder, *case, method).exists()

    def keep(self, result: TaskResult) -> None:
        """The pictures first, so that a stored measurement never lacks its own."""
        self._keep_pictures(result)
        update = "UPDATE measurements SET command = ?, costs = ? WHERE name = ?"
        with self._connection:
            for image, original in result.originals.items():
                row = _name("original", image), "", "", "", "{}", "{}", _packed(original.features)
                self._connection.execute(_INSERT, row)
            for each in result.scored:
                name, costs = _name(each.method, each.case), json.dumps(each.costs)
                if each.measurement is None:
                    self._connection.execute(update, [self._command, costs, name])
                    continue
                identity = name, self._inputs(each.method, each.case), each.output_sha256, self._command
                values, features = json.dumps(each.measurement.values), _packed(each.measurement.features)
                self._connection.execute(_INSERT, [*identity, costs, values, features])

    def _keep_pictures(self, result: TaskResult) -> None:
        outputs = {(each.method, each.case): each.output_sha256 for each in result.scored}
        files: dict[Path, np.ndarray] = {}
        for key, case, image in result.pictures:
            output = outputs.get((key, case.name)) or self.stored_output(self._methods[key], case.name) or ""
            files[self._waiting(key, case.name, output)] = image
            files[self._waiting("original", case.name)] = case.painting.image
            if case.hole is not None:
                files[self._waiting("hole", case.name)] = case.hole
            if case.stained is not None:
                files[self._waiting("stained", case.name)] = case.stained
        list(in_threads(lambda path: write_image(path, files[path]), files))

    def completed(self, method: MethodRecord) -> MethodRecord:
        """With what is known only once all its cases are stored."""
        rows = [self._read("output, command", method.key, case) for case in self._manifest.case_names()]
        fingerprint = method.fingerprint or hash_of_set(output for output, _ in rows)
        timed_in = (
            digest([command for _, command in rows])[:16] if "latency" in self._record.metrics else None
        )
        return method.changed(fingerprint=fingerprint, timed_in=timed_in)

    def rows(self, methods: Sequence[MethodRecord]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Those of scores.csv and sets.csv."""
        set_metrics = [name for name, info in self._record.computed.items() if not info.per_image]
        scores = [table_of("scores", [])]
        sets: list[tuple[object, ...]] = []
        for cell in self._record.protocol.cells:
            cases, place = in_cell(self._manifest.cases, cell), (cell.mask_kind, cell.mask_ratio)
            names = [(*place, image) for image in cases.image]
            for method in methods:
                if not self._is_reference(method):
                    scores.append(self._scores(method, cases, names))
                if set_metrics and not method.untrained:
                    values = self._set_values(set_metrics, method, names, blocks(cases))
                    sets += [(*method.key, *place, *value) for value in values]
        return pd.concat(scores, ignore_index=True), table_of("sets", sets)

    def _is_reference(self, method: MethodRecord) -> bool:
        """Really damaged scans stand where the originals do, so their row has no measurements of its own."""
        return method.untouched and self._record.protocol.real_damage

    def _scores(self, method: MethodRecord, cases: pd.DataFrame, names: list[CaseName]) -> pd.DataFrame:
        """Built from arrays: a tuple for each of millions of rows would take several times the memory."""
        metrics = list(self._record.computed)
        values = np.empty((len(names), len(metrics)))
        present = np.empty(values.shape, bool)
        for row, case in enumerate(names):
            scores, costs = self._read("scores, costs", method.key, case)
            stored = json.loads(scores) | json.loads(costs)
            values[row] = [stored.get(metric, np.nan) for metric in metrics]
            present[row] = [metric in stored for metric in metrics]
        rows, columns = present.nonzero()
        table = cases[[*CELL, "image", "hole_fraction"]].take(rows)
        table = table.assign(
            method=method.name,
            track=method.track.value,
            metric=np.array(metrics, object)[columns],
            value=values[present],
        )
        return table[list(COLUMNS["scores"])].astype(COLUMNS["scores"])

    def _set_values(
        self, metrics: Sequence[str], method: MethodRecord, cases: list[CaseName], block: np.ndarray
    ) -> Iterator[tuple[str, int, float]]:
        """Each on the whole set, and with each block left out."""
        protocol, numbers = self._record.protocol, np.unique(block).tolist()
        reference, reference_block = self._features("original", [image for _, _, image in cases]), block
        restored = reference if self._is_reference(method) else self._features(method.key, cases)
        if self._sound:
            reference, dealt = (
                self._sound_features(self._sound),
                sound_blocks(self._sound.table, len(numbers)),
            )
            if dealt is None:  # an interval would leave out what so few paintings add to the error
                dealt, numbers = np.zeros(len(self._sound.table)), []
            reference_block = dealt
        for left_out in (WHOLE_SET, *numbers):
            for metric in metrics:
                kind = METRICS[metric].features
                kept = [
                    {kind: side[kind][own != left_out]} if kind in side else {}
                    for side, own in ((reference, reference_block), (restored, block))
                ]
                yield (
                    metric,
                    left_out,
                    set_value(metric, kept[0], kept[1], protocol.seed, not protocol.real_damage),
                )
                del kept  # or two copies of the features would be held at once

    def _sound_features(self, sound: SoundPaintings) -> Features:
        """They are computed once, and stored in one row."""
        name, inputs = _name("sound", ""), digest(self._common, sound.table["image_sha256"].tolist())
        query = "SELECT 1 FROM measurements WHERE name = ? AND inputs = ?"
        if not self._connection.execute(query, [name, inputs]).fetchone():
            with harness_work("computing the metrics"), self._connection:
                self._connection.execute(
                    _INSERT, [name, inputs, "", "", "{}", "{}", _packed(sound.features())]
                )
        return dict(np.load(io.BytesIO(self._read("features", "sound", "")[0])))

    def _features(self, owner: MethodKey | str, cases: Sequence[CaseName | str]) -> Features:
        """A row for each case."""
        stacks: Features = {}
        for index, case in enumerate(cases):
            (packed,) = self._read("features", owner, case)
            for kind, row in np.load(io.BytesIO(packed)).items() if packed else ():
                if kind not in stacks:
                    stacks[kind] = np.empty((len(cases), *row.shape), row.dtype)
                stacks[kind][index] = row
        return stacks

    def new_pictures(self, methods: Iterable[MethodRecord]) -> dict[Path, Path]:
        """The files that wait, each with its place in the run's folder."""
        waiting, moves = set(self._folder.glob(f"{_WAITING}/*")), {}
        owners: list[MethodRecord | str] = [*INPUT_PICTURES, *methods]
        for case in self._manifest.case_names():
            for owner in owners:
                if isinstance(owner, str):
                    path = self._waiting(owner, case)
                else:
                    path = self._waiting(owner.key, case, self._read("output", owner.key, case)[0])
                if path in waiting:
                    moves[path] = picture_path(self._folder, *case, owner, self._record.protocol.real_damage)
        return moves

    def discard_other_pictures(self) -> None:
        """Those that wait for no stored measurement, such as a failed attempt's."""
        query = "SELECT inputs, output FROM measurements"
        wanted = {digest(inputs, output) for inputs, output in self._connection.execute(query)}
        for path in self._folder.glob(f"{_WAITING}/*"):
            if path.stem not in wanted:
                path.unlink()

    def _read(self, columns: str, owner: MethodKey | str, case: CaseName | str) -> tuple[Any, ...]:
        query = f"SELECT {columns} FROM measurements WHERE name = ?"
        return tuple(self._connection.execute(query, [_name(owner, case)]).fetchone())

    def _inputs(self, owner: MethodKey | str, case: CaseName) -> str:
        """A hash of all that a measurement depends on, but for the output of a user's method."""
        identity: list[object] = []
        if not isinstance(owner, str):
            method = self._methods[owner]
            identity = [method.fingerprint, method.timing if "latency" in self._record.metrics else None]
        return digest(self._common, owner, identity, case, self._manifest.content_of(case))

    def _waiting(self, owner: MethodKey | str, case: CaseName, output: str = "") -> Path:
        return self._folder / _WAITING / f"{digest(self._inputs(owner, case), output)}.png"


def _name(owner: MethodKey | str, case: CaseName | str) -> str:
    return json.dumps([owner, case])


def _packed(features: Features) -> bytes | None:
    if not features:
        return None
    file = io.BytesIO()
    np.savez(file, **features)  # type: ignore[arg-type]
    return file.getvalue()


@contextmanager
def open_store(
    folder: Path, manifest: Manifest, record: RunRecord, sound: SoundPaintings | None
) -> Iterator[Store]:
    path = folder / STORE_FILE
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(_TABLE)
            yield Store(connection, folder, manifest, record, sound)
    except sqlite3.OperationalError as error:
        raise BadInput(
            f"cannot write {path}: {error}; mend that and repeat the command to carry on"
        ) from error
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{path} is damaged ({error}); delete it and repeat the command") from error
