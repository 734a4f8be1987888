"""Join runs into one, in a folder of its own that holds all that a run's does."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from inkmend.core.errors import BadInput
from inkmend.core.outputs import atomic
from inkmend.runs.matching import match, uses_labels
from inkmend.runs.record import ALL_RATIOS, MethodRecord, MetricRecord, RunRecord
from inkmend.runs.results import (
    COLUMNS,
    RECORD_FILE,
    Case,
    Results,
    picture_path,
    read_record,
    write_record,
)
from inkmend.runs.statistics import CELL, LATENCY, SUMMARY_KEY, summarise

_Key = tuple[str, str]
_Named = dict[MethodRecord, MethodRecord]  # a run's methods, and the same under their merged names


@dataclass(frozen=True)
class Merger:
    results: Results
    pictures: dict[Path, Path]  # where each goes, and where it is
    remarks: list[str]  # on what was not taken over as it was

    def unwritten(self) -> Results:
        """With the pictures where they are now."""

        def locate(case: Case, what: MethodRecord | str) -> Path:
            return self.pictures.get(path := self.results.picture_file(case, what), path)

        return replace(self.results, locate=locate)

    def write(self) -> None:
        """The caller has claimed the folder."""
        folder, record = self.results.folder, self.results.record
        if not (folder / RECORD_FILE).exists():
            write_record(folder, record.model_copy(update={"finished": False}))
        elif read_record(folder).model_copy(update={"finished": True}) != record:
            raise BadInput(f"{folder} holds a different run; give a new --out")
        for target, source in self.pictures.items():
            with atomic(target) as partial:
                shutil.copyfile(source, partial)
        self.results.write()


def merge(runs: Sequence[Results], out: Path | None = None) -> Merger:
    """Raises NotComparable, and writes nothing. Where runs hold the same scores, the first one's count."""
    # A run made here knows the kind and ratio of masks that are only a folder to `bench score`.
    runs = sorted(
        runs, key=lambda run: any(cell.mask_ratio == ALL_RATIOS for cell in run.record.protocol.cells)
    )
    cells, renamings = match(runs)
    remarks: list[str] = []
    names = _distinct_names(runs, remarks)
    sources = list(zip(runs, renamings, names, strict=True))
    scores, sets = (
        [_renamed(getattr(run, table), renaming, named) for run, renaming, named in sources]
        for table in ("scores", "sets")
    )
    methods, scores = _methods(runs, names, scores, remarks)

    protocol = runs[0].record.protocol.model_copy(
        update={
            "cells": tuple(
                sorted((s.cell for s in cells), key=lambda cell: (cell.mask_kind, cell.mask_ratio))
            ),
            "synthetic": any(run.record.protocol.synthetic for run in runs),
            "labels_sha256": next(filter(uses_labels, runs), runs[0]).record.protocol.labels_sha256,
        }
    )
    record = RunRecord(
        finished=True,
        created=max(run.record.created for run in runs),
        protocol=protocol,
        protocol_hash=protocol.digest(),
        metrics=_metrics(runs),
        methods=methods,
        versions=_joined([run.record.versions for run in runs]),
        hardware=_joined([run.record.hardware for run in runs]),
    )
    folder = out or Path(
        "runs", f"merged-{hashlib.sha256(record.model_dump_json().encode()).hexdigest()[:8]}"
    )
    cases = pd.concat([shared.cases for shared in cells])[list(COLUMNS["cases"])]
    cases = cases.sort_values([*CELL, "image"], ignore_index=True)
    all_scores, all_sets = _first_of(scores, "image"), _first_of(sets, "left_out")
    summary = summarise(record, cases, all_scores, all_sets)
    results = Results(folder, record, summary, all_scores, cases, all_sets)
    pictures: dict[Path, Path] = {}
    for run, renaming, named in sources:
        pictures = _pictures(run, folder, renaming, named) | pictures
    return Merger(results, pictures, remarks)


def _distinct_names(runs: Sequence[Results], remarks: list[str]) -> list[_Named]:
    """Different methods that share a name stay apart, each named after the first run that has it."""
    titles = [run.folder.resolve().name for run in runs]
    if len(set(titles)) < len(titles):
        titles = [str(run.folder) for run in runs]
    variants: dict[_Key, dict[str, str]] = defaultdict(dict)
    for run, title in zip(runs, titles, strict=True):
        for method in run.record.methods:
            if not method.failure:
                variants[method.key].setdefault(method.fingerprint, f"{method.name} [{title}]")
    clashes = {key: names for key, names in variants.items() if len(names) > 1}
    remarks += [
        f"{name} is not the same in every run (its code, weights or outputs differ), so it is listed as "
        f"{' and '.join(names.values())}."
        for (name, _), names in clashes.items()
    ]
    return [
        {
            method: method.model_copy(
                update={"name": clashes.get(method.key, {}).get(method.fingerprint, method.name)}
            )
            for method in run.record.methods
        }
        for run in runs
    ]


def _methods(
    runs: Sequence[Results], names: list[_Named], scores: list[pd.DataFrame], remarks: list[str]
) -> tuple[tuple[MethodRecord, ...], list[pd.DataFrame]]:
    """One record for each method, and the runs' scores less the timings that it would misdescribe."""
    methods: dict[_Key, MethodRecord] = {}
    timed: set[_Key] = set()
    kept = []
    for run, named, own in zip(runs, names, scores, strict=True):
        for method in named.values():
            known = methods.setdefault(method.key, method)
            if bool(known.failure) != bool(method.failure):
                remarks.append(f"{method.name} failed in one of the runs; its scores come from the others.")
            timings = (own["method"] == method.name) & (own["track"] == method.track.value)
            timings &= own["metric"] == LATENCY
            if known.failure or (timings.any() and method.key not in timed):
                methods[method.key] = method
            elif timings.any() and known.timing != method.timing:
                remarks.append(
                    f"{method.name}'s latency in {run.folder} is left out: it was timed on other hardware, "
                    "or in other batches, than in an earlier run."
                )
                own = own[~timings]
            if timings.any():
                timed.add(method.key)
        kept.append(own)
    return tuple(methods.values()), kept


def _renamed(table: pd.DataFrame, renaming: dict[Case, Case], named: _Named) -> pd.DataFrame:
    place = [*CELL, "image"] if "image" in table else CELL
    places = {old[: len(place)]: new[: len(place)] for old, new in renaming.items()}
    methods = {old.key: new.key for old, new in named.items()}
    return _translated(_translated(table, place, places), ["method", "track"], methods)


def _translated(
    table: pd.DataFrame, columns: list[str], words: Mapping[Any, tuple[str, ...]]
) -> pd.DataFrame:
    rows = [words[old] for old in zip(*(table[column].tolist() for column in columns), strict=True)]
    return table.assign(**pd.DataFrame(rows, columns=columns, index=table.index, dtype=str))


def _first_of(tables: list[pd.DataFrame], column: str) -> pd.DataFrame:
    return pd.concat(tables).drop_duplicates([*SUMMARY_KEY, column], ignore_index=True)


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


def _pictures(run: Results, folder: Path, renaming: dict[Case, Case], named: _Named) -> dict[Path, Path]:
    kinds: list[tuple[MethodRecord | str, MethodRecord | str]] = [("original", "original"), ("hole", "hole")]
    kinds += named.items()
    kept = set(run.folder.glob("pictures/*/*.png"))
    homes = {path.parent for path in kept}
    return {
        picture_path(folder, *new, after): source
        for old, new in renaming.items()
        if picture_path(run.folder, *old, "original").parent in homes
        for before, after in kinds
        if (source := picture_path(run.folder, *old, before)) in kept
    }
