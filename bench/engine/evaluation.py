"""What running methods and scoring outputs made elsewhere have in common, from survey to report."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from inkmend.core.errors import BadInput
from inkmend.core.files import claimed, sha256_of
from inkmend.core.progress import note
from inkmend.engine.collect import collect
from inkmend.engine.contenders import Contender
from inkmend.engine.folder import default_folder, earlier_results
from inkmend.engine.machine import Machine
from inkmend.engine.options import ScoringOptions
from inkmend.engine.runner import CaseName, Entrant, Keys, Runner
from inkmend.engine.store import open_store
from inkmend.engine.suite import Suite
from inkmend.engine.survey import Survey, load_case
from inkmend.methods.shipped import shipped_weights
from inkmend.metrics.catalog import METRICS
from inkmend.metrics.scorer import Scorer
from inkmend.reports import gallery
from inkmend.reports.record import MethodRecord, MetricRecord, RunRecord
from inkmend.reports.results import RECORD_FILE, Results, write_record
from inkmend.reports.statistics import summarise

_NEED_NO_DEVICE = {
    "psnr",
    "ssim",
    "l1",
    "edge-ssim",
    "hfen",
    "psnr-hole",
    "ssim-hole",
    "ssim-luma",
    "ssim-uniform",
}


def make_scorer(metrics: Sequence[str], options: ScoringOptions, machine: Machine) -> Scorer:
    names = [name for name in metrics if name != "latency"]
    device = "cpu" if set(names) <= _NEED_NO_DEVICE else machine.device()
    return Scorer(names, device, required=options.metrics is not None)


def evaluate(
    suite: Suite,
    found: Survey,
    contenders: Sequence[Contender],
    metrics: Sequence[str],
    scorer: Scorer,
    options: ScoringOptions,
    machine: Machine,
) -> Results:
    side, name = found.smallest
    if side < scorer.min_side:
        raise BadInput(f"{name} has a side of {side} pixels, and these metrics need {scorer.min_side}")
    first = load_case(suite, suite.cells[0], suite.names[0])
    entrants = [Entrant(contender, contender.enter(first)) for contender in contenders]
    record = RunRecord(
        finished=False,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        protocol=found.protocol,
        protocol_hash=found.protocol.digest(),
        metrics={name: _describe(name, scorer) for name in metrics},
        methods=tuple(entrant.record for entrant in entrants),
        versions=machine.versions(),
        hardware=machine.hardware(),
    )
    folder = options.out or default_folder(record)
    with claimed(folder, RECORD_FILE):
        earlier = earlier_results(folder, record)
        if earlier is None:
            write_record(folder, record)
        else:
            _require_no_loss(earlier, record)
        for method in record.methods:
            if method.failure:
                note(f"{method.name} failed: {method.failure}")
        with open_store(folder) as store:
            runner = Runner(suite, scorer, store, Keys(found, record.metrics), folder)
            pictured = _every_case(found) if options.save_images else gallery.sample(found.cases)
            runner.run(entrants, set(pictured), max(method.batch_size or 1 for method in record.methods))
            methods = [entrant.record for entrant in entrants]
            scores, sets = collect(record, methods, found.cases, store, runner.keys)
            results = _results(folder, record, methods, found.cases, scores, sets, earlier)
            worst = gallery.worst(results.record, results.scores)
            for entrant in entrants:
                own = [case for method, case in worst if method.key == entrant.record.key]
                runner.complete_pictures(entrant, [*pictured, *own])
        results.write()
        _publish(results)
    return results


def _describe(name: str, scorer: Scorer) -> MetricRecord:
    fields = asdict(METRICS[name])
    del fields["name"]
    if name == "miou":  # another segmenter makes it another metric
        fields["definition"] += f" (segmenter {sha256_of(shipped_weights('segmenter'))[:8]})"
    return MetricRecord(**fields, unavailable=scorer.unavailable.get(name))


def _require_no_loss(earlier: Results, record: RunRecord) -> None:
    for name, info in record.metrics.items():
        if info.unavailable and not earlier.record.metrics[name].unavailable:
            raise BadInput(f"the run in {earlier.folder} has {name}, which would be lost: {info.unavailable}")


def _every_case(found: Survey) -> list[CaseName]:
    return list(zip(found.cases.mask_kind, found.cases.mask_ratio, found.cases.image, strict=True))


def _results(
    folder: Path,
    record: RunRecord,
    methods: list[MethodRecord],
    cases: pd.DataFrame,
    scores: pd.DataFrame,
    sets: pd.DataFrame,
    earlier: Results | None,
) -> Results:
    """Methods of the earlier run that were not named this time keep their rows."""
    if earlier:
        named = {method.key for method in methods}
        kept = [method for method in earlier.record.methods if method.key not in named]

        def with_kept(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
            theirs = pd.MultiIndex.from_frame(old[["method", "track"]]).isin([method.key for method in kept])
            return pd.concat([old[theirs], new], ignore_index=True)

        methods, scores, sets = (
            kept + methods,
            with_kept(earlier.scores, scores),
            with_kept(earlier.sets, sets),
        )
    record = record.model_copy(update={"finished": True, "methods": tuple(methods)})
    return Results(folder, record, summarise(record, cases, scores, sets), scores, cases, sets)


def _publish(results: Results) -> None:
    from inkmend.reports.publish import (
        publish,
    )  # matplotlib takes a second, which bad input should not wait for

    publish(results)
