"""From a table's record and its run's rows to its four files. Needs no weights, paintings or torch."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.tracks import Track
from inkmend.core.wording import counted
from inkmend.metrics.catalog import METRICS, substitutes
from inkmend.reports import notes
from inkmend.reports.reproduction import views
from inkmend.reports.reproduction.claims import Experiment
from inkmend.reports.reproduction.table import Column, ReproducedTable, Row
from inkmend.reproduce.catalog import find_tables
from inkmend.reproduce.record import TableRecord
from inkmend.runs.record import MetricRecord
from inkmend.runs.results import Results


def rebuild(table: str, out: str | Path, overwrite: bool = False) -> ReproducedTable:
    """Write the files of a table that was scored into `out`, here or on another machine."""
    [experiment] = find_tables([table])
    record = TableRecord.read(Path(out), experiment.name)
    if record.fine_tuned:
        experiment = experiment.fine_tuned()
    results = Results.read(Path(out, record.run))
    rows, remarks, labelled = {}, list(record.failures), []
    scored = {method.name: method for method in results.record.methods}
    for variant in experiment.variants:
        rows[variant.name] = Row(variant.label, ())
        if not (weights := record.variants.get(variant.name)):
            continue
        card, methods = weights.card, weights.methods
        budget = card.budget if experiment.compares_methods else f"{card.steps:,} steps"
        if record.fine_tuned:
            budget += " of fine-tuning"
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
        first = scored[methods[0]]
        rows[variant.name] = Row(variant.label, methods, training, minutes, bool(first.seen_in_training))
        labelled.append(first.model_copy(update={"name": variant.label, "stands_for": first.name}))
    remarks += notes.leaks(results.record, labelled)
    shown = [name for name in results.record.computed if name in record.columns]
    remarks += notes.favoured(results.record, labelled, shown)
    columns = {
        name: Column.of(
            name, results.record.metrics.get(name) or MetricRecord.of(METRICS[name], unavailable=why)
        )
        for name, why in record.columns.items()
    }
    paper = experiment.paper
    reproduced = ReproducedTable(
        experiment.name,
        f"{experiment.name}: {experiment.title}. Track: {paper.track} ({paper.track.meaning}). "
        f"Data: {notes.data(results)}. The paper's numbers come from another set-up, and are context only.",
        paper.track,
        rows,
        columns,
        experiment.claims,
        tuple(_differences(experiment, record, results)),
        (*remarks, *experiment.remarks, *_on_metrics(columns, results)),
        results,
        record.fine_tuned,
    )
    views.write(reproduced, Path(out), overwrite)
    return reproduced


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


def _differences(experiment: Experiment, record: TableRecord, results: Results) -> Iterator[str]:
    """Every way in which the set-up is known to differ from the paper's."""
    labels = {variant.name: variant.label for variant in experiment.variants}
    cards = {labels[name]: weights.card for name, weights in record.variants.items()}
    paper = experiment.paper
    sources = {
        label: [" and ".join(f"{count:,} paintings of {title}" for title, count in card.data.items())]
        for label, card in cards.items()
    }
    for source, who in _by_text(sources).items():
        yield f"Training data{who}: {source}."
    yield f"Test data: {notes.data(results)}. The paper's data: {paper.data}."

    kinds = ", ".join(dict.fromkeys(cell.mask_kind for cell in results.record.protocol.cells))
    ours = "none" if paper.track == Track.SYNTHESIS else f"{kinds} at {', '.join(experiment.ratios)}%"
    yield f"Masks: {ours}, in the {paper.track} track. The paper: {paper.masks}."

    shipped = ", ".join(weights.methods[0] for weights in record.variants.values())
    seeds = counted(record.seeds, "seed") if record.seeds else f"the shipped weights of {shipped}"
    yield f"Training: {seeds}. The paper's {paper.method.upper()}: {paper.training}."
    if record.fine_tuned:
        stages = next(iter(cards.values())).earlier
        yield (
            f"Every training starts from one checkpoint, which had {sum(stage.steps for stage in stages):,} "
            "steps. Seeds vary only the fine-tuning, so the verdicts are about fine-tuning those weights."
        )
    if record.seeds and record.changes:
        changes = ", ".join(f"{key} = {json.dumps(value)}" for key, value in record.changes.items())
        yield f"Changed in every variant's preset: {changes}."
    departures = {label: card.settings["departures"] for label, card in cards.items()}
    for departure, who in _by_text(departures).items():
        yield departure + who

    yield from experiment.choices
    shown = [name for name in results.record.metrics if name in record.columns]
    yield f"Metrics: {' '.join(notes.variants(results.record, shown))} The paper: {paper.scoring}."


def _by_text(texts: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each text, the variants of which it is said, in brackets; nothing if it is said of all."""
    labels = defaultdict(list)
    for label, own in texts.items():
        for text in own:
            labels[text].append(label)
    return {text: "" if len(of) == len(texts) else f" ({'; '.join(of)})" for text, of in labels.items()}
