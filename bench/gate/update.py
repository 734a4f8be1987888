"""`bench check --update`: a run becomes the baseline, and the user's part of the file stays as it is."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.outputs import write_text
from inkmend.core.wording import counted
from inkmend.gate.baseline import DIGITS, FORMAT, IMAGE_DIGITS, Baseline, read_baseline, read_text
from inkmend.gate.scores import RunScore, ScoreKey, run_scores
from inkmend.gate.verdict import compare
from inkmend.metrics.catalog import METRICS, OF_THE_METHOD
from inkmend.runs.record import RunRecord
from inkmend.runs.results import Results
from inkmend.runs.statistics import LATENCY

_NEW_FILE = f"""\
# A baseline for `bench check`. Edit [tolerances]: --update keeps them, and rewrites the rest.
format = {FORMAT}

[tolerances]
# The loss allowed: a number in the metric's unit, or a share of the baseline such as "0.5%".
"""
_WORSENS = {True: "fall", False: "rise", None: "change"}
_USERS_PART = ("format", "tolerances")


def update(results: Results, path: Path, latency: bool = False) -> list[str]:
    """Write the baseline, and return what the user should know of the change.

    Latency differs in every run, so it is recorded on request, and from then on.
    """
    earlier = read_baseline(path) if path.exists() else None
    found = run_scores(results)
    timed = latency or bool(earlier and earlier.timing)
    untimed = {method.key for method in results.record.methods if not (timed and method.device)}
    kept = {p: of for p, of in found.items() if p.metric != LATENCY or (p.method, p.track) not in untimed}
    _require_sound(results, kept, earlier)
    if latency and not any(place.metric == LATENCY for place in kept):
        raise BadInput(f"the run in {results.folder} has no latency; add it to the run's --metrics")

    kept = dict(sorted(kept.items(), key=lambda item: item[0][:3]))  # whatever the order of --methods
    head = _users_part(read_text(path) if earlier else _NEW_FILE, results.record, kept)
    changes = list(_changes(results.record, kept, earlier))
    write_text(path, "\n\n".join([head, *_measured_part(results.record, kept)]) + "\n")
    return [f"Wrote {counted(len(kept), 'score')} to {path}.", *changes]


def _require_sound(results: Results, kept: dict[ScoreKey, RunScore], earlier: Baseline | None) -> None:
    refusal = "the baseline was not written:"
    if results.failures:
        method = results.failures[0]
        raise MethodFailed(f"{refusal} {method.name} failed ({method.failure}); mend it, or leave it out")
    for name, info in results.record.metrics.items():
        if info.unavailable and earlier and name in earlier.metrics:
            raise BadInput(f"{refusal} it would lose {name}, which was not computed: {info.unavailable}")
    for place, current in kept.items():
        if current.fault:
            raise BadInput(
                f"{refusal} {place.metric} of {place.row} {current.fault}; drop it from the run's --metrics"
            )
    if not kept:
        raise BadInput(f"{refusal} the run in {results.folder} has no score to keep; add to its --metrics")


def _users_part(text: str, record: RunRecord, kept: Iterable[ScoreKey]) -> str:
    # Without the lines of single images' values, which tomlkit would take minutes over.
    document = tomlkit.parse(re.sub(r"= '[^'\n]{500,}'", "= ''", text.replace("`slots` and ", "", 1)))
    for key in [key for key in document if key not in _USERS_PART]:
        del document[key]
    given = document.unwrap().get("tolerances", {})
    metrics = dict.fromkeys(place.metric for place in kept)
    added = [metric for metric in metrics if metric not in given]
    for metric in given.keys() - metrics.keys() - METRICS.keys():  # a user's, which would pass for a typo
        del document["tolerances"][metric]
    # Without the blank lines that closed the table, so that new entries follow the old ones directly.
    document = tomlkit.parse(document.as_string().rstrip() + "\n")
    for metric in added:
        tolerance = tomlkit.item(record.metrics[metric].tolerance)
        document.setdefault("tolerances", {})[metric] = tolerance
        if isinstance(document["tolerances"], Table):  # an inline table takes no comments
            tolerance.comment(f"may {_WORSENS[record.metrics[metric].higher_is_better]} by this")
    return document.as_string().rstrip()


def _measured_part(record: RunRecord, kept: dict[ScoreKey, RunScore]) -> Iterator[str]:
    """The scores first, as they are what a reviewer reads; the long lines of single images last."""
    rows = {row: list(places) for row, places in groupby(kept, key=lambda place: place[:3])}
    for row, places in rows.items():
        values = {place.metric: float(f"{kept[place].value:.{DIGITS}g}") for place in places}
        scores = {metric: {"value": value, "n": record.protocol.images} for metric, value in values.items()}
        yield _table(["scores", *row], scores)
    timed = {(place.method, place.track) for place in kept if place.metric == LATENCY}
    for method in sorted(record.methods, key=lambda method: method.key):
        if method.key in timed:
            yield _table(["timing", *method.key], {"device": method.device, "batch_size": method.batch_size})
    metrics = {place.metric: record.metrics[place.metric] for place in kept}
    yield _table(
        ["metrics"], {n: of.model_dump(include={"version", "definition"}) for n, of in metrics.items()}
    )
    yield _table(
        ["protocol"], record.protocol.model_dump(exclude={"cells"}, exclude_none=True, exclude_defaults=True)
    )
    for cell in record.protocol.cells:
        yield "[[protocol.cells]]\n" + tomlkit.dumps(cell.model_dump()).rstrip()
    yield _table(["versions"], record.versions)
    for row, places in rows.items():
        lines = []
        for place in places:
            images = kept[place].images
            if images is not None and kept[place].sign and place.metric not in OF_THE_METHOD:
                text = " ".join([f"{value:.{IMAGE_DIGITS}g}" for value in images.tolist()])
                lines.append(f"{tomlkit.key(place.metric).as_string()} = '{text}'")
        if lines:
            yield "\n".join([_table(["images", *row], {}), *lines])


def _table(keys: list[str], entries: dict[str, Any]) -> str:
    """One line an entry, so that a diff shows one metric a line."""
    lines = [f"[{'.'.join(tomlkit.key(key).as_string() for key in keys)}]"]
    for key, value in entries.items():
        if isinstance(value, dict):
            value, pairs = tomlkit.inline_table(), value
            value.update(pairs)
        lines.append(f"{tomlkit.key(key).as_string()} = {tomlkit.item(value).as_string()}")
    return "\n".join(lines)


def _changes(record: RunRecord, kept: dict[ScoreKey, RunScore], earlier: Baseline | None) -> Iterator[str]:
    for name, info in record.metrics.items():
        if info.unavailable:
            yield f"Left out, as it was not computed: {name}."
    if earlier is None:
        return
    verdict = compare(record, kept, earlier)
    for difference in verdict.differences:
        yield f"Changed: {difference}."
    for check in verdict.failures:
        if check.place in kept:
            yield f"Accepted: {check.sentence}."
    dropped = [place for place in earlier.scored if place not in kept]
    for row, places in groupby(dropped, key=lambda place: place.row):
        yield f"No longer checked: {', '.join(place.metric for place in places)} of {row}."
