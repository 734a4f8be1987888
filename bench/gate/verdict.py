"""Holding a run against a baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from inkmend.core.errors import BadInput, MethodFailed, NotComparable
from inkmend.gate.baseline import DIGITS, Baseline, Score, leaves, read_baseline
from inkmend.gate.per_image import ImageChange, moved_most
from inkmend.gate.scores import Place, RunScore, run_scores
from inkmend.gate.tolerances import allowance
from inkmend.runs.differences import metric_differences, protocol_differences
from inkmend.runs.record import MetricRecord, RunRecord
from inkmend.runs.results import Results
from inkmend.runs.statistics import LATENCY


@dataclass(frozen=True)
class Comparison:
    place: Place
    before: float | None = None
    now: float | None = None
    allowed: float | None = None
    problem: str | None = None  # continues a sentence that names the metric and method
    better: bool = False  # by more than the tolerance
    moves: list[ImageChange] = field(default_factory=list)

    @property
    def sentence(self) -> str:
        return f"{self.place.metric} of {self.place.row} {self.problem}"


@dataclass(frozen=True)
class Verdict:
    differences: list[str]  # where there is one, nothing is compared
    comparisons: list[Comparison] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.problem]

    @property
    def status(self) -> int:
        return NotComparable.status if self.differences else MethodFailed.status if self.failures else 0


def check(results: Results, path: Path, latency: bool = False) -> Verdict:
    baseline = read_baseline(path)
    scored = [place for place, _ in leaves(baseline.scores)]
    timed = [place for place in scored if place.metric == LATENCY]
    if latency and not (timed and all(p.track in baseline.timing.get(p.method, {}) for p in timed)):
        raise BadInput(f"{path} lacks latency or its hardware; record them with --update --latency")
    if not latency and scored == timed:
        raise BadInput(
            f"{path} holds no score of quality, so nothing would be checked; write it with --update"
        )
    return judge(results, baseline, latency)


def judge(results: Results, baseline: Baseline, latency: bool = False) -> Verdict:
    record = results.record
    if unlike := list(_differences(record, baseline, latency)):
        return Verdict(unlike)

    found, remembered = run_scores(results), dict(leaves(baseline.images))
    expected = {
        place: score for place, score in leaves(baseline.scores) if latency or place.metric != LATENCY
    }
    comparisons = [
        _compared(place, score, found[place], record.metrics[place.metric], baseline, remembered.get(place))
        if place in found
        else Comparison(place, score.value, problem=_why_absent(place, record))
        for place, score in expected.items()
    ]
    # What the baseline does not know cannot have got worse, but it must not be broken either.
    new = [place for place in found if place not in expected and place.metric != LATENCY]
    comparisons += [Comparison(place, problem=found[place].fault) for place in new if found[place].fault]
    known = {(place.method, place.track) for place in expected}
    for method in results.failures:
        if method.key not in known:
            place = Place(*method.key, "all damage", "every metric")
            comparisons.append(Comparison(place, problem=_why_absent(place, record)))
    return Verdict([], comparisons, list(_notes(record, baseline, comparisons, new)))


def _differences(record: RunRecord, baseline: Baseline, latency: bool) -> Iterator[str]:
    """Nothing is tolerated but other code and weights, which are what is under test."""
    places = ("the run", "the baseline")
    yield from protocol_differences(record.protocol, baseline.protocol, places).values()
    yield from metric_differences(record.computed, baseline.metrics, places)
    for method in record.methods if latency else ():
        then = baseline.timing.get(method.name, {}).get(method.track)
        if then and method.device and method.timing != (then.device, then.batch_size):
            yield (
                f"{method.name} was timed on {method.device} at batch size {method.batch_size} in the run "
                f"and on {then.device} at batch size {then.batch_size} in the baseline; leave out --latency"
            )


def number(value: float, digits: int = 5) -> str:
    return np.format_float_positional(value, digits, unique=False, fractional=False, trim="-")


def _compared(
    place: Place,
    score: Score,
    current: RunScore,
    info: MetricRecord,
    baseline: Baseline,
    remembered: list[float] | None,
) -> Comparison:
    before, now = score.value, float(f"{current.value:.{DIGITS}g}")
    tolerance = baseline.tolerances.get(place.metric, info.tolerance)
    allowed = allowance(tolerance, before)
    change = 0.0 if now == before else now - before  # two infinite PSNRs are equal
    loss = -current.sign * change if current.sign else abs(change)
    problem = current.fault
    if not problem and current.n != score.n:
        problem = (
            f"has n = {current.n:,} against {score.n:,} in the baseline, so the two are not means of the "
            "same images (an infinite PSNR is left out of a mean)"
        )
    if not problem and loss > allowed:
        unit = info.unit and f" {info.unit}"
        share = f" ({tolerance})" if isinstance(tolerance, str) else ""
        problem = (
            f"{'fell' if change < 0 else 'rose'} by {number(loss, 3)}{unit}, from {number(before)} "
            f"to {number(now)}; the tolerance is {number(allowed, 3)}{unit}{share}"
        )
    moves = []
    if problem and remembered and current.images is not None:
        moves = moved_most(current.images, remembered, current.sign)
    return Comparison(place, before, now, allowed, problem, not problem and -loss > allowed, moves)


def _why_absent(place: Place, record: RunRecord) -> str:
    method = next((method for method in record.methods if method.key == place[:2]), None)
    if method is None:
        return "is missing: the run does not have this method in this track"
    if method.failure:
        return f"is missing: the method failed: {method.failure.removesuffix('.')}"
    if (info := record.metrics.get(place.metric)) is None:
        return "is missing: the run does not have this metric; name it in --metrics"
    if info.unavailable:
        return f"was not computed: {info.unavailable.removesuffix('.')}"
    if any(cell.name == place.damage for cell in record.protocol.cells):
        return "is missing: the run has no value of it for this method"
    return "is missing: the run does not have this damage"


def _notes(
    record: RunRecord, baseline: Baseline, comparisons: list[Comparison], new: list[Place]
) -> Iterator[str]:
    if better := sum(comparison.better for comparison in comparisons):
        yield f"{better:,} got better by more than the tolerance; --update holds later runs to that."
    for row in dict.fromkeys(place.row for place in new):
        metrics = ", ".join(place.metric for place in new if place.row == row)
        yield f"Not in the baseline, so not compared: {metrics} of {row}."
    changed = [
        f"{name} {then} to {now}"
        for name, then in baseline.versions.items()
        if (now := record.versions.get(name, then)) != then
    ]
    if changed and any(comparison.problem for comparison in comparisons):
        yield f"Versions changed since the baseline: {', '.join(changed)}."
