"""Every way in which a reproduction's set-up is known to differ from the paper's."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from inkmend.core.tracks import Track
from inkmend.reports import notes
from inkmend.reproduce.experiment import Experiment
from inkmend.reproduce.record import TableRecord
from inkmend.runs.results import Results


def differences(experiment: Experiment, record: TableRecord, results: Results) -> Iterator[str]:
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

    seeds = f"{record.seeds} seed{'s' * (record.seeds > 1)}" if record.seeds else "the shipped weights"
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
