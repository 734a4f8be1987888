"""Choose a run's methods, metrics and paintings by name, and give them a paper's order and labels."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches

import pandas as pd

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.references import quoted, split_label, split_list, unquoted
from inkmend.runs.record import MethodRecord, MetricRecord
from inkmend.runs.results import Results

# `a,Label=b`, a list of such entries, or labels and their names.
Choice = str | Iterable[str] | Mapping[str, str]


def labelled(what: str, choice: Choice, known: Collection[str]) -> dict[str, str | None]:
    """The chosen names in order, each with its new label if it was given one."""

    def find(text: str) -> str | None:
        name = text if text in known else unquoted(text)
        alike = [each for each in known if each.casefold() == name.casefold()]
        if name in alike:
            return name
        alike = alike or [
            each for each in known if re.fullmatch(rf"{re.escape(name)} \(.*repainting\)", each)
        ]
        return alike[0] if len(alike) == 1 else None

    entries: Iterable[tuple[str | None, str]]
    if isinstance(choice, Mapping):
        entries = choice.items()
    else:  # the = in a name that the run holds, such as ssgr+steps=4, sets no label
        entries = [(None, entry) if find(entry) else split_label(entry) for entry in _entries(choice, known)]
    chosen: dict[str, str | None] = {}
    for label, text in entries:
        name = find(text)
        if name is None:
            raise unknown_name(what, text, map(quoted, known))
        if name in chosen:
            raise BadInput(f"the {what} {name!r} is named twice; name it once")
        chosen[name] = label
    if not chosen:
        raise BadInput(f"no {what} is named; choose from: {', '.join(known)}")
    shown = [label or name for name, label in chosen.items()]
    if twice := [label for label in shown if shown.count(label) > 1]:
        raise BadInput(f"two {what}s would be called {twice[0]!r}; give each a label of its own")
    return chosen


def paintings(choice: str | Iterable[str], known: Iterable[str]) -> list[str]:
    """A painting may be named with its file's extension, and without its folder."""
    names = set(known)
    chosen = []
    for text in _entries(choice, names):
        entry = text if text in names else unquoted(text)
        plain = re.sub(r"\.[A-Za-z]{3,4}$", "", entry)
        exact = [name for name in (entry, plain) if name in names]
        found = exact[:1] or sorted(name for name in names if name.endswith((f"/{entry}", f"/{plain}")))
        if len(found) > 1:
            raise BadInput(f"{entry!r} could be {found[0]!r} or {found[1]!r}; give its folder too")
        if not found:
            hint = "".join(
                f" Did you mean {quoted(near)!r}?" for near in get_close_matches(entry, names, n=1)
            )
            raise BadInput(f"the run has no painting {entry!r}.{hint} Its cases.csv lists them all.")
        chosen += found
    return chosen


def _entries(choice: str | Iterable[str], known: Collection[str]) -> list[str]:
    """In a list, a name that holds a comma takes quotes. Chinese commas serve where there is no other."""
    if not isinstance(choice, str):
        return [str(entry) for entry in choice]
    if choice in known:
        return [choice]
    return split_list(choice if "," in choice else re.sub("[，、]", ",", choice))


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
