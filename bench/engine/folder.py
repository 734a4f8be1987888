"""Which folder a run goes to, and what it may do to a finished run that is already there."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest
from inkmend.core.outputs import atomic, claimed
from inkmend.core.progress import note
from inkmend.metrics.catalog import substitutes
from inkmend.runs.differences import protocol_differences
from inkmend.runs.record import MethodRecord, RunRecord, file_stem
from inkmend.runs.results import COPY_FILE, RECORD_FILE, Results, read_record, write_record
from inkmend.runs.statistics import CELL

RUNS = Path("runs")


def default_folder(record: RunRecord) -> Path:
    """Named by what is run, so that the same command carries on and another gets a folder of its own.

    A user's method may have changed in ways that nothing shows, so it never goes to a finished run.
    """
    methods = sorted(
        [*each.key, each.code_sha256 or each.fingerprint, each.weights_sha256 or "", each.stands_for or ""]
        for each in record.methods
    )
    identity = digest(record.protocol_hash, record.suite, _asked(record), methods)
    stem = f"{file_stem(record.protocol.dataset)[:-7]}-{identity[:8]}"
    has_users_method = any(not method.fingerprint for method in record.methods)
    folder, number = RUNS / stem, 1
    while has_users_method and (folder / RECORD_FILE).exists() and read_record(folder).finished:
        number += 1
        folder = RUNS / f"{stem}-{number}"
    return folder


@contextmanager
def opened(folder: Path, record: RunRecord, cases: pd.DataFrame, overwrite: bool) -> Iterator[Results | None]:
    """Yields the finished run that `record` repeats or adds methods to, if any. Another run is refused."""
    with claimed(folder, RECORD_FILE):
        earlier = None
        if (folder / RECORD_FILE).exists():
            before = read_record(folder)
            if difference := _difference(before, record):
                raise BadInput(f"{folder} holds a different run ({difference}); give a new --out")
            if before.finished:
                earlier = Results.read(folder)
                _require_nothing_lost(earlier, record, cases, overwrite)
        if earlier is None:
            write_record(folder, record)
        for path in folder.rglob(f".{'[0-9a-f]' * 12}.partial*"):  # half written by a run that was killed
            path.unlink()
        yield earlier


def _asked(record: RunRecord) -> dict[str, tuple[int, str]]:
    """The metrics' definitions, without the substitutes for those whose weights are missing."""
    added = substitutes(name for name, info in record.metrics.items() if info.unavailable)
    return {name: (of.version, of.definition) for name, of in record.metrics.items() if name not in added}


def _difference(before: RunRecord, record: RunRecord) -> str | None:
    if found := protocol_differences(before.protocol, record.protocol, ("the folder", "this run")):
        return "; ".join(found.values())
    return None if _asked(before).keys() == _asked(record).keys() else "other metrics"


def _require_nothing_lost(earlier: Results, record: RunRecord, cases: pd.DataFrame, overwrite: bool) -> None:
    folder, before = earlier.folder, earlier.record
    columns = [*CELL, "image", "image_sha256", "hole_sha256"]
    if len(earlier.cases[columns].merge(cases[columns])) != len(cases):
        raise BadInput(f"the paintings have been renamed since the run in {folder}; give a new --out")
    named = {method.key: method for method in record.methods}
    unnamed = [
        method.name for method in before.scored_methods if method.key not in named and not method.untouched
    ]
    for name, old in before.computed.items():
        new = record.metrics.get(name)
        if new and new.unavailable:
            raise BadInput(f"the run in {folder} has {name}, which would be lost: {new.unavailable}")
        if new and unnamed and (new.version, new.definition) != (old.version, old.definition):
            raise BadInput(
                f"{name} has changed since it scored {unnamed[0]} in {folder}; "
                "name all of that run's methods again, or give a new --out"
            )
    for method in before.scored_methods:
        if not overwrite and method.key in named and _is_another(method, named[method.key]):
            raise BadInput(
                f"{method.name} has changed since its row in {folder} was made; "
                "give it another label or a new --out, or add --overwrite"
            )


def _is_another(old: MethodRecord, new: MethodRecord) -> bool:
    """Other weights, results, options or another file under the same name. Edited code is scored again."""
    if old.fingerprint == new.fingerprint:
        return False
    made_elsewhere = old.batch_size is None or new.batch_size is None
    # A row that was called by its file's path gets that name as a label in run.toml.
    relabelled = old.stands_for != new.stands_for and not (old.file and new.file and old.stands_for is None)
    if made_elsewhere or old.weights_sha256 != new.weights_sha256 or relabelled:
        return True
    return bool(old.file and new.file and Path(old.file).exists() and not Path(old.file).samefile(new.file))


def with_other_rows(
    record: RunRecord, scores: pd.DataFrame, sets: pd.DataFrame, other: Results
) -> tuple[RunRecord, pd.DataFrame, pd.DataFrame]:
    """The methods of an earlier run or a suite that `record` lacks keep their rows and their places."""
    own = {method.key: method for method in record.methods}
    others = {method.key: method for method in other.record.scored_methods}
    kept = [key for key in others if key not in own]
    if not kept:
        return record, scores, sets
    versions = {}  # those rows may come from other software
    for name, now in record.versions.items():
        known = f"{other.record.versions.get(name, now)} | {now}".split(" | ")
        versions[name] = " | ".join(dict.fromkeys(known))
    return (
        record.changed(methods=tuple((others | own).values()), versions=versions),
        pd.concat([_rows_of(kept, other.scores), scores], ignore_index=True),
        pd.concat([_rows_of(kept, other.sets), sets], ignore_index=True),
    )


def _rows_of(methods: list[tuple[str, str]], table: pd.DataFrame) -> pd.DataFrame:
    return table[pd.MultiIndex.from_frame(table[["method", "track"]]).isin(methods)]


def write_run(results: Results, pictures: Mapping[Path, Path], earlier: Results | None) -> None:
    """Where a row is replaced by another, a copy of the earlier tables stays in earlier/."""
    if earlier and (earlier.folder / COPY_FILE).exists():
        now = {method.key: method.fingerprint for method in results.record.scored_methods}
        replaced = [
            each.name for each in earlier.record.scored_methods if now.get(each.key) != each.fingerprint
        ]
        if replaced:
            stamp = file_stem(earlier.record.created)[:-7]
            copy = results.folder / "earlier" / f"{stamp}-{digest(earlier.record.model_dump_json())[:6]}.zip"
            with atomic(copy) as partial:
                shutil.copyfile(earlier.folder / COPY_FILE, partial)
            note(f"{', '.join(replaced)} changed, and is scored anew. The earlier tables are kept in {copy}.")
    results.write(pictures)
