"""Some of a run's methods and metrics, in the order and under the names that a paper gives them."""

import pandas as pd

from inkmend.core.errors import BadInput
from inkmend.reports.naming import Choice, labelled
from inkmend.runs.record import MethodRecord, MetricRecord
from inkmend.runs.results import Results


def select(results: Results, methods: Choice | None, metrics: Choice | None) -> Results:
    """No value changes. Marks follow from the methods that are left."""
    sources = _methods(results, methods)
    shown = results.record.metrics if metrics is None else _metrics(results, metrics)
    names = {source.name: method.name for method, source in sources.items()}

    def rows(table: pd.DataFrame) -> pd.DataFrame:
        kept = table[table["method"].isin(names) & table["metric"].isin(shown)]
        return kept.assign(method=kept["method"].map(names)).reset_index(drop=True)

    summary = rows(results.summary)
    order = {"method": list(names.values()), "metric": list(shown)}
    summary = summary.sort_values(
        list(order), key=lambda column: column.map(order[str(column.name)].index), ignore_index=True
    )
    return Results(
        results.folder,
        results.record.changed(methods=tuple(sources), metrics=shown),
        summary,
        rows(results.scores),
        results.cases,
        rows(results.sets),
        lambda case, what: results.picture_file(case, what if isinstance(what, str) else sources[what]),
    )


def _methods(results: Results, choice: Choice | None) -> dict[MethodRecord, MethodRecord]:
    """Each under its new name, and as the run has it. A name stands for the method in all its tracks."""
    methods = results.record.methods
    if choice is None:
        return {method: method for method in methods}
    sources: dict[MethodRecord, MethodRecord] = {}
    for name, label in labelled("method", choice, dict.fromkeys(method.name for method in methods)).items():
        own = [method for method in methods if method.name == name]
        if all(method.failure for method in own):
            raise BadInput(f"{name} failed in this run ({own[0].failure}); take it out of --methods")
        for method in own:
            # The notes know a built-in network by its own name.
            stands_for = method.stands_for or (name if label and method.preset and not method.file else None)
            sources[method.changed(name=label or name, stands_for=stands_for)] = method
    return sources


def _metrics(results: Results, choice: Choice) -> dict[str, MetricRecord]:
    metrics: dict[str, MetricRecord] = {}
    for name, label in labelled("metric", choice, results.record.metrics).items():
        info = results.record.metrics[name]
        if info.unavailable:
            raise BadInput(
                f"{name} was not computed in this run; take it out of --metrics. {info.unavailable}"
            )
        if (label := label or info.label) in (other.label for other in metrics.values()):
            raise BadInput(f"two metrics would be called {label!r}; give each a label of its own")
        metrics[name] = info.changed(label=label)
    return metrics
