"""What running methods and scoring outputs made elsewhere have in common, from manifest to report."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from inkmend.core.errors import BadInput
from inkmend.core.outputs import claimed
from inkmend.core.progress import note
from inkmend.core.system.devices import Machine
from inkmend.engine.collect import collect
from inkmend.engine.executor import Executor
from inkmend.engine.folder import default_folder, earlier_record, is_complete, sweep
from inkmend.engine.kept_rows import kept_rows
from inkmend.engine.loop import Runner
from inkmend.engine.options import ScoringOptions
from inkmend.engine.plan import RunPlan
from inkmend.engine.store import open_store
from inkmend.metrics.catalog import OF_THE_METHOD
from inkmend.metrics.custom import UserMetric
from inkmend.metrics.scorer import Scorer
from inkmend.reports import publish
from inkmend.runs import gallery
from inkmend.runs.record import MetricRecord, RunRecord
from inkmend.runs.results import RECORD_FILE, Results, write_record
from inkmend.runs.statistics import summarise


def make_scorer(metrics: Sequence[str | UserMetric], options: ScoringOptions, machine: Machine) -> Scorer:
    names = [name for name in metrics if name not in OF_THE_METHOD]
    return Scorer(names, machine.device, required=options.metrics is not None)


def evaluate(
    plan: RunPlan,
    executor: Executor,
    metrics: Sequence[str | UserMetric],
    scorer: Scorer,
    options: ScoringOptions,
    scores_only: bool = False,
) -> Results:
    manifest = plan.manifest
    side, name = min((min(of.height, of.width), name) for name, of in manifest.hashes.items())
    if side < scorer.min_side:
        raise BadInput(f"{name} has a side of {side} pixels, and these metrics need {scorer.min_side}")
    methods, hardware = plan.describe_methods(executor)
    record = RunRecord(
        finished=False,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        protocol=manifest.protocol,
        protocol_hash=manifest.protocol.digest(),
        metrics={of.name: MetricRecord.of(of) for of in scorer.describe(metrics, manifest.protocol.images)},
        methods=tuple(methods),
        versions=Machine.versions(),
        hardware=hardware,
    )
    pixels = sum(of.height * of.width for of in manifest.hashes.values())
    pictured = gallery.pictured(record, manifest.cases, pixels, options.save_images, options.pictures)
    for method in record.methods:
        if method.failure:
            note(f"{method.name} failed: {method.failure}")
    # Without --out, a folder is named after its methods, and a user's is known only by all its outputs.
    provisional = options.out is None and not is_complete(record)
    folder = options.out or default_folder(record, provisional)
    with _opened(folder, record, plan, executor) as (runner, earlier):
        for key, home in plan.earlier_runs.items():
            runner.borrow(key, home)
        runner.run(lambda case: not scores_only and pictured(case))
        if plan.warmed_up:  # the metrics have chosen their device by now
            hardware = executor.hardware()
        record = record.model_copy(update={"methods": tuple(runner.methods.values()), "hardware": hardware})
        if not provisional:
            return _finish(record, plan, runner, earlier, scores_only)
    with _opened(default_folder(record), record, plan, executor) as (runner, earlier):
        for method in (method for method in record.methods if not method.failure):
            runner.borrow(method.key, folder)
            if not runner.has_all(method):
                raise BadInput(f"cannot copy {folder} to {runner.store.folder}; make room, and run it again")
        results = _finish(record, plan, runner, earlier, scores_only)
    shutil.rmtree(folder)
    return results


@contextmanager
def _opened(
    folder: Path, record: RunRecord, plan: RunPlan, executor: Executor
) -> Iterator[tuple[Runner, RunRecord | None]]:
    """With the record of the finished run that is there already, if any."""
    with claimed(folder, RECORD_FILE):
        if (earlier := earlier_record(folder, record)) is None:
            write_record(folder, record)
        sweep(folder)
        with open_store(folder) as store:
            plan.store_manifest(store)
            yield Runner(plan.manifest, record, executor, store, plan.run_id), earlier


def _finish(
    record: RunRecord, plan: RunPlan, runner: Runner, earlier: RunRecord | None, scores_only: bool
) -> Results:
    before = {method.key: method for method in earlier.methods if not method.failure} if earlier else {}
    for method in record.methods:
        old = before.get(method.key)
        if old is None or method.failure or old.fingerprint != method.fingerprint:
            runner.prune_pictures(method)
            if old and not method.varies:
                note(f"The row of {method.name} replaces the one that an earlier run left in this folder.")
    results = _results(record, plan.manifest.cases, runner, earlier)
    if not scores_only:
        runner.add_pictures(gallery.beside_worst(results.record, results.scores))
    plan.keep_records(runner.store, record.methods, record.hardware)
    results.write()
    if not scores_only:
        publish.publish(results)
    return results


def _results(record: RunRecord, cases: pd.DataFrame, runner: Runner, earlier: RunRecord | None) -> Results:
    """Methods of the earlier run that were not named this time keep their rows, if they had any."""
    methods, store, versions = runner.methods, runner.store, record.versions
    before = {method.key: method for method in earlier.methods} if earlier else {}
    kept = [method for key, method in before.items() if key not in methods and not method.failure]
    if kept:
        methods = {key: of for key, of in before.items() if key in methods or of in kept} | methods
    unstored = [method for method in kept if not runner.has_all(method)]
    stored = [method for method in methods.values() if method not in unstored]
    scores, sets = collect(record, stored, cases, store, runner.keys)
    if earlier and unstored:
        old_scores, old_sets = kept_rows(unstored, store.folder, cases)
        scores, sets = (
            pd.concat(pair, ignore_index=True) for pair in ((old_scores, scores), (old_sets, sets))
        )
        versions = {  # those rows may come from other software
            name: " | ".join(dict.fromkeys([*earlier.versions.get(name, now).split(" | "), now]))
            for name, now in versions.items()
        }
    record = record.model_copy(
        update={"finished": True, "methods": tuple(methods.values()), "versions": versions}
    )
    if earlier and record.model_copy(update={"created": earlier.created}) == earlier:
        record = earlier  # a repeat changes no file, so its report stands
    return Results(store.folder, record, summarise(record, cases, scores, sets), scores, cases, sets)
