"""Join runs into one, in a folder of its own that holds all that a run's does."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest
from inkmend.core.outputs import atomic
from inkmend.core.progress import note
from inkmend.runs.matching import match, uses_labels
from inkmend.runs.record import ALL_RATIOS, MethodKey, MethodRecord, MetricRecord, RunRecord
from inkmend.runs.results import (
    COLUMNS,
    INPUT_PICTURES,
    RECORD_FILE,
    CaseName,
    Results,
    picture_path,
    read_record,
    write_record,
)
from inkmend.runs.statistics import CELL, LATENCY, SUMMARY_KEY, measures_quality, summarise

# What a run observes of a method. The other fields of its record say what the method is.
_OBSERVED = {"fingerprint", "varies", "remarks", "seen_in_training"}
_TIMING = {"device", "precision", "batch_size", "timed_in", "peak_memory_mb"}


@dataclass
class _MethodInRun:
    """Its record and rows use the merged run's names for images and cells."""

    run: Results
    stored: MethodRecord  # as the run has it
    record: MethodRecord
    scores: pd.DataFrame
    sets: pd.DataFrame


def merge(runs: Sequence[Results], out: Path | None = None) -> Results:
    """Raises NotComparable, and writes nothing. Where runs hold the same scores, the first one's count."""
    # A run made here knows the kind and ratio of masks that are only a folder to `bench score`.
    runs = sorted(runs, key=lambda run: any(c.mask_ratio == ALL_RATIOS for c in run.record.protocol.cells))
    cells, renamings = match(runs)
    renamed = list(zip(runs, renamings, strict=True))
    parts = [part for run, renaming in renamed for part in _methods_of(run, renaming)]
    for (name, _), namesakes in _by_key(part for part in parts if not part.record.failure).items():
        _name_apart(name, namesakes)
    rows = _by_key(parts)
    protocol = runs[0].record.protocol.changed(
        cells=tuple(sorted((s.cell for s in cells), key=lambda cell: (cell.mask_kind, cell.mask_ratio))),
        synthetic=any(run.record.protocol.synthetic for run in runs),
        labels_sha256=next(filter(uses_labels, runs), runs[0]).record.protocol.labels_sha256,
    )
    record = RunRecord(
        finished=True,
        created=max(run.record.created for run in runs),
        protocol=protocol,
        protocol_hash=protocol.digest(),
        metrics=_metrics(runs),
        methods=tuple(map(_one_record, rows.values())),
        versions=_joined([run.record.versions for run in runs]),
        hardware=_joined([run.record.hardware for run in runs]),
        remarks=tuple(dict.fromkeys(remark for run in runs for remark in run.record.remarks)),
    )
    cases = pd.concat([shared.cases for shared in cells])[list(COLUMNS["cases"])]
    cases = cases.sort_values([*CELL, "image"], ignore_index=True)
    scores = pd.concat(part.scores.assign(method=part.record.name) for part in parts)
    scores = scores.drop_duplicates([*SUMMARY_KEY, "image"], ignore_index=True)
    sets = pd.concat(part.sets.assign(method=part.record.name) for part in parts)
    sets = sets.drop_duplicates([*SUMMARY_KEY, "left_out"], ignore_index=True)
    folder = out or Path("runs", f"merged-{digest(record.model_dump_json())[:8]}")
    stored_as = {run.folder: {new: old for old, new in renaming.items()} for run, renaming in renamed}

    def locate(case: CaseName, what: MethodRecord | str) -> Path:
        sources: list[tuple[Results, MethodRecord | str]] = [(run, what) for run in runs]
        if not isinstance(what, str):
            sources = [(part.run, part.stored) for part in rows[what.key]]
        for run, kind in sources:
            if (old := stored_as[run.folder].get(case)) and run.picture_file(old, kind).is_file():
                return run.picture_file(old, kind)
        return picture_path(folder, *case, what)

    return Results(folder, record, summarise(record, cases, scores, sets), scores, cases, sets, locate)


def store(merged: Results) -> Results:
    """Write it, with copies of its pictures. The caller has claimed the folder."""
    stored, folder, record = replace(merged, locate=None), merged.folder, merged.record
    ignored: Any = {"finished": True, "methods": {"__all__": {"timed_in"}}}  # which old mergers lack
    if not (folder / RECORD_FILE).exists():
        write_record(folder, record.changed(finished=False))
    elif read_record(folder).model_dump(exclude=ignored) != record.model_dump(exclude=ignored):
        raise BadInput(f"{folder} holds a different run; give a new --out")
    kinds: list[MethodRecord | str] = [*INPUT_PICTURES, *record.methods]
    cases = merged.cases[[*CELL, "image"]].itertuples(index=False, name=None)
    for case, what in product((c for c in cases if merged.picture_file(c, "original").is_file()), kinds):
        if (source := merged.picture_file(case, what)).is_file():
            with atomic(stored.picture_file(case, what)) as partial:
                shutil.copyfile(source, partial)
    stored.write()
    return stored


def _methods_of(run: Results, renaming: dict[CaseName, CaseName]) -> Iterator[_MethodInRun]:
    scores = _renamed(run.scores, [*CELL, "image"], renaming)
    sets = _renamed(run.sets, CELL, {old[:2]: new[:2] for old, new in renaming.items()})
    images = {old[2]: new[2] for old, new in renaming.items()}
    for method in run.record.methods:
        # Runs up to 0.4.1 do not say which command timed a method, so the run stands for it.
        timed_in = method.timed_in or digest(run.record.model_dump_json())[:16]
        record = method.changed(timed_in=timed_in, source=None)  # whose paths lead from another folder
        if seen := method.seen_in_training:
            record = record.changed(seen_in_training=tuple(images.get(name, name) for name in seen))
        yield _MethodInRun(run, method, record, _rows_of(method, scores), _rows_of(method, sets))


def _rows_of(method: MethodRecord, table: pd.DataFrame) -> pd.DataFrame:
    return table[(table["method"] == method.name) & (table["track"] == method.track.value)]


def _renamed(table: pd.DataFrame, columns: list[str], names: Mapping[Any, tuple[str, ...]]) -> pd.DataFrame:
    rows = [names[old] for old in zip(*(table[column].tolist() for column in columns), strict=True)]
    return table.assign(**pd.DataFrame(rows, columns=columns, index=table.index, dtype=str))


def _by_key(parts: Iterable[_MethodInRun]) -> dict[MethodKey, list[_MethodInRun]]:
    namesakes = defaultdict(list)
    for part in parts:
        namesakes[part.record.key].append(part)
    return namesakes


def _name_apart(name: str, namesakes: list[_MethodInRun]) -> None:
    """If they are different methods, each is named after the first run that has it."""
    if len({part.record.fingerprint for part in namesakes}) == 1:
        return
    if all(_may_be_one(*pair) for pair in combinations(namesakes, 2)):
        runs = " and ".join(str(part.run.folder) for part in namesakes)
        note(f"{name!r} is taken to be one method in {runs}. If it is not, run it under another label.")
        return
    titles = [part.run.folder.resolve().name for part in namesakes]
    if len(set(titles)) < len(titles):
        titles = [str(part.run.folder) for part in namesakes]
    names: dict[str, str] = {}
    for part, title in zip(namesakes, titles, strict=True):
        new = names.setdefault(part.record.fingerprint, f"{name} [{title}]")
        part.record = part.record.changed(name=new)
    listed = " and ".join(map(repr, names.values()))
    note(f"The code, weights or outputs of {name!r} differ between the runs, so it is listed as {listed}.")


def _may_be_one(first: _MethodInRun, second: _MethodInRun) -> bool:
    """A user's method is fingerprinted by its outputs, which differ wherever the masks do."""
    a, b = first.record, second.record
    if a.fingerprint == b.fingerprint:
        return True
    if a.model_dump(exclude=_OBSERVED | _TIMING) != b.model_dump(exclude=_OBSERVED | _TIMING):
        return False
    releases = {part.run.record.versions.get("inkmend") for part in (first, second)}
    if any(a.timing) and not a.file and len(releases) > 1:  # it ran here, and may be built in: other code
        return False
    if not _cells(pd.concat([first.scores, first.sets])) & _cells(pd.concat([second.scores, second.sets])):
        return True
    quality = [name for name, info in first.run.record.metrics.items() if measures_quality(name, info)]
    both = first.scores[first.scores["metric"].isin(quality)].merge(second.scores, on=[*SUMMARY_KEY, "image"])
    return not both.empty and np.allclose(both["value_x"], both["value_y"], atol=0, equal_nan=True)


def _cells(rows: pd.DataFrame) -> set[tuple[str, ...]]:
    return set(rows[CELL].drop_duplicates().itertuples(index=False, name=None))


def _one_record(parts: list[_MethodInRun]) -> MethodRecord:
    """Of one method in several runs. They lose the timings that the record would misdescribe."""
    records = [part.record for part in parts if not part.record.failure]
    if 0 < len(records) < len(parts):
        note(f"{records[0].name!r} failed in one of the runs; its scores come from the others.")
    timed: list[MethodRecord] = []
    cells: set[tuple[str, ...]] = set()
    for part in parts:
        is_latency = part.scores["metric"] == LATENCY
        further = _cells(part.scores[is_latency]) - cells
        if further and timed and part.record.timing != timed[0].timing:
            part.scores = part.scores[~is_latency]
            note(
                f"The latency of {part.record.name!r} in {part.run.folder} is left out: it was timed on "
                "other hardware, or in other batches, than in an earlier run."
            )
        elif further:
            timed.append(part.record)
            cells |= further
    seen = [record.seen_in_training for record in records if record.seen_in_training is not None]
    return [*timed, *records, parts[0].record][0].changed(
        timed_in=" ".join(str(record.timed_in) for record in timed) or None,
        varies=any(record.varies for record in records),
        remarks=tuple(dict.fromkeys(remark for record in records for remark in record.remarks)),
        seen_in_training=max(seen, key=len, default=None),
    )


def _metrics(runs: Sequence[Results]) -> dict[str, MetricRecord]:
    metrics: dict[str, MetricRecord] = {}
    for run in runs:
        for name, info in run.record.metrics.items():
            if name not in metrics or (metrics[name].unavailable and not info.unavailable):
                metrics[name] = info
    return metrics


def _joined(facts: list[dict[str, str]]) -> dict[str, str]:
    keys = dict.fromkeys(key for each in facts for key in each)
    return {key: " | ".join(dict.fromkeys(each[key] for each in facts if key in each)) for key in keys}
