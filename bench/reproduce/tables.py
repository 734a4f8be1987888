"""From a table's record and its run's rows to its four files. Needs no weights, paintings or torch."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.metrics.catalog import METRICS, substitutes
from inkmend.reports import notes
from inkmend.reports.reproduction import views
from inkmend.reports.reproduction.table import Column, ReproducedTable, Row
from inkmend.reproduce.catalog import find_tables
from inkmend.reproduce.differences import differences
from inkmend.reproduce.experiment import Experiment
from inkmend.reproduce.record import TableRecord
from inkmend.runs.record import MetricRecord
from inkmend.runs.results import Results


def rebuild(table: str, out: str | Path) -> ReproducedTable:
    """Write the files of a table that was scored into `out`, here or on another machine."""
    [experiment] = find_tables([table])
    record = TableRecord.read(Path(out), experiment.name)
    experiment = experiment.fine_tuned() if record.fine_tuned else experiment
    reproduced = make_table(experiment, record, Results.read(Path(out, record.run)))
    views.write(reproduced, Path(out))
    return reproduced


def make_table(experiment: Experiment, record: TableRecord, results: Results) -> ReproducedTable:
    rows, remarks, unchecked = {}, list(record.failures), []
    scored = {method.name: method for method in results.record.methods}
    for variant in experiment.variants:
        rows[variant.name] = Row(variant.label, ())
        if not (weights := record.variants.get(variant.name)):
            continue
        card, methods = weights.card, weights.methods
        budget = card.budget if experiment.compares_methods else f"{card.steps:,} steps"
        budget += " of fine-tuning" * record.fine_tuned
        training = f"{card.preset} preset, {notes.size(card.parameters)} parameters, {budget}"
        if lost := set(methods) - scored.keys():
            raise BadInput(
                f"{results.folder} lacks {min(lost)}; repeat the command that scored {experiment.name}"
            )
        if failed := [scored[name].failure for name in methods if scored[name].failure]:
            rows[variant.name] = Row(variant.label, (), training)
            remarks.append(f"{variant.label} failed: {failed[0]}.")
            continue
        minutes = None if record.seeds else card.minutes_by_device
        rows[variant.name] = Row(variant.label, methods, training, minutes)
        if (seen := scored[methods[0]].seen_in_training) is None:
            unchecked.append(variant.label)
        elif seen:
            remarks.append(f"{variant.label} trained on {len(seen):,} of the test images, which flatters it.")
    if unchecked:
        remarks.append(f"Not checked for test images among the training images: {'; '.join(unchecked)}.")
    columns = {
        name: Column.of(
            name, results.record.metrics.get(name) or MetricRecord.of(METRICS[name], unavailable=why)
        )
        for name, why in record.columns.items()
    }
    paper = experiment.paper
    return ReproducedTable(
        experiment.name,
        f"{experiment.name}: {experiment.title}. Track: {paper.track} ({paper.track.meaning}). "
        f"Data: {notes.data(results)}. The paper's numbers come from another set-up, and are context only.",
        paper.track,
        rows,
        columns,
        experiment.claims,
        tuple(differences(experiment, record, results)),
        (*remarks, *experiment.remarks, *_on_metrics(columns, results)),
        results,
        record.fine_tuned,
    )


def _on_metrics(columns: Mapping[str, Column], results: Results) -> Iterator[str]:
    computed = {
        name: column.metric.label for name, column in columns.items() if not column.metric.unavailable
    }
    missing = defaultdict(list)
    for name, column in columns.items():
        if column.metric.unavailable:
            missing[column.metric.unavailable].append(name)
    for why, names in missing.items():
        yield f"{', '.join(columns[name].metric.label for name in names)} not computed: {why}"
        if others := [computed[name] for name in substitutes(names) if name in computed]:
            yield (
                f"{', '.join(others)}: another Inception network, so these values cannot be compared with "
                "the paper's. The claims are judged on them."
            )
    if dino := [label for name, label in computed.items() if name.endswith("-dino")]:
        yield f"The paper does not use {' or '.join(dino)}, and no verdict rests on that network."
    yield from notes.caveats(results.record, [], computed)
