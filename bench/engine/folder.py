"""Which folder a run goes to, and what it may do to a run that is already there."""

import hashlib
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.metrics.catalog import METRICS, substitutes
from inkmend.runs.differences import protocol_differences
from inkmend.runs.record import MethodRecord, RunRecord, file_stem
from inkmend.runs.results import RECORD_FILE, read_record

RUNS = Path("runs")


def is_complete(record: RunRecord) -> bool:
    """False while a user's method has yet to give the outputs by which it is known."""
    return all(method.fingerprint or method.failure for method in record.methods)


def default_folder(record: RunRecord, provisional: bool = False) -> Path:
    """Named by what is run, so that the same command carries on and another gets a folder of its own."""
    methods = sorted((*method.key, method.fingerprint) for method in record.methods)
    digest = hashlib.sha256(repr([record.protocol_hash, _asked(record), methods]).encode()).hexdigest()
    return RUNS / f"{file_stem(record.protocol.dataset)[:-7]}-{digest[:8]}{'-unfinished' * provisional}"


def _asked(record: RunRecord) -> list[tuple[str, int, str]]:
    added = substitutes(name for name, info in record.metrics.items() if info.unavailable)
    return sorted(
        (name, of.version, of.definition) for name, of in record.metrics.items() if name not in added
    )


def earlier_record(folder: Path, record: RunRecord) -> RunRecord | None:
    """Of the finished run that `record` repeats or adds methods to. A different run is refused."""
    if not (folder / RECORD_FILE).exists():
        return None
    earlier = read_record(folder)
    if difference := _difference(earlier, record):
        raise BadInput(f"{folder} holds a different run ({difference}); give a new --out")
    for name, info in record.metrics.items():
        if earlier.finished and info.unavailable and name in earlier.computed:
            raise BadInput(f"the run in {folder} has {name}, which would be lost: {info.unavailable}")
    return earlier if earlier.finished else None


def sweep(folder: Path) -> None:
    """Remove the half-written files of a run that was killed."""
    for path in folder.rglob(f".{'[0-9a-f]' * 12}.partial*"):
        path.unlink()


def _difference(earlier: RunRecord, record: RunRecord) -> str | None:
    if found := protocol_differences(earlier.protocol, record.protocol, ("the folder", "this run")):
        return "; ".join(found.values())
    changed = {name for name, _, _ in set(_asked(earlier)) ^ set(_asked(record))}
    if not changed <= (earlier.metrics.keys() & record.metrics.keys()) - METRICS.keys():
        return "other metrics"
    scored = {method.key: method for method in earlier.methods if earlier.finished and not method.failure}
    # A user's metric may change, as long as no row keeps its old values.
    if changed and (unnamed := scored.keys() - {method.key for method in record.methods}):
        return f"{min(changed)} has changed since it scored {min(unnamed)[0]}, which is not named this time"
    for method in record.methods:
        if method.key in scored and _is_another(scored[method.key], method):
            return f"{method.name} has changed since"
    return None


def _is_another(old: MethodRecord, new: MethodRecord) -> bool:
    """Other weights, results or another file under the same name. Changed code is only scored again."""
    if old.file and new.file:
        return Path(old.file).exists() and not Path(old.file).samefile(new.file)
    if not new.fingerprint:
        return False
    made_elsewhere = None in (old.batch_size, new.batch_size)
    other_input = made_elsewhere or old.weights_sha256 != new.weights_sha256
    return bool(new.failure) or (other_input and old.fingerprint != new.fingerprint)
