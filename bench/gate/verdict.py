"""Holding a run against a baseline."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from inkmend.core.errors import BadInput, MethodFailed, NotComparable
from inkmend.gate.baseline import DIGITS, IMAGE_DIGITS, Baseline, read_baseline
from inkmend.gate.scores import RunScore, ScoreKey, run_scores
from inkmend.metrics.catalog import cap_of
from inkmend.runs.differences import metric_differences, protocol_differences
from inkmend.runs.record import MetricRecord, RunRecord
from inkmend.runs.results import Results
from inkmend.runs.statistics import LATENCY

_NAMED = 5  # images, under a score that failed
_PLACES = ("the run", "the baseline")


@dataclass(frozen=True)
class ScoreCheck:
    place: ScoreKey
    before: float | None = None
    now: float | None = None
    change: float | None = None
    allowed: float | None = None
    problem: str | None = None  # continues a sentence that names the metric and method
    better: bool = False  # by more than the tolerance
    moves: tuple[str, ...] = ()  # a line for each of the images that lost most

    @property
    def sentence(self) -> str:
        return f"{self.place.metric} of {self.place.row} {self.problem}"


@dataclass(frozen=True)
class GateResult:
    differences: list[str]  # what they affect is not compared
    checks: list[ScoreCheck] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[ScoreCheck]:
        return [check for check in self.checks if check.problem]

    @property
    def status(self) -> int:
        if self.differences:
            return NotComparable.status
        return MethodFailed.status if self.failures else 0


def check_run(results: Results, path: Path, latency: bool = False) -> GateResult:
    baseline = read_baseline(path)
    timed = [place for place in baseline.scored if place.metric == LATENCY]
    if latency and not (timed and all(p.track in baseline.timing.get(p.method, {}) for p in timed)):
        raise BadInput(f"{path} lacks latency or its hardware; record them with --update --latency")
    if not latency and baseline.scored == timed:
        raise BadInput(
            f"{path} holds no score of quality, so nothing would be checked; write it with --update"
        )
    return compare(results.record, run_scores(results), baseline, latency)


def compare(
    record: RunRecord, found: dict[ScoreKey, RunScore], baseline: Baseline, latency: bool = False
) -> GateResult:
    if unlike := list(_differences(record, baseline, latency)):
        return GateResult(unlike)
    # The other metrics are still compared, so that updating for a new definition hides no loss.
    redefined = {
        name: difference
        for name, info in record.computed.items()
        for difference in metric_differences({name: info}, baseline.metrics, _PLACES)
    }
    expected = {key: baseline.value(key) for key in baseline.scored if latency or key.metric != LATENCY}
    checks = [
        _checked(place, before, found[place], record.metrics[place.metric], baseline)
        if place in found
        else ScoreCheck(place, before, problem=_why_absent(place, record))
        for place, before in expected.items()
        if place.metric not in redefined
    ]
    # What the baseline does not know cannot have got worse, but it must not be broken either.
    new = [place for place in found if place not in expected and place.metric != LATENCY]
    checks += [ScoreCheck(place, problem=found[place].fault) for place in new if found[place].fault]
    known = {(place.method, place.track) for place in expected}
    for method in record.methods:
        if method.failure and method.key not in known:
            place = ScoreKey(*method.key, "all damage", "every metric")
            checks.append(ScoreCheck(place, problem=_why_absent(place, record)))
    notes = list(_notes(record, baseline, checks, new))
    if redefined:
        notes.append(
            f"To check {', '.join(redefined)} again, repeat this command with --update on a run that you "
            "trust, and commit the baseline. Its tolerances are kept."
        )
    return GateResult(list(redefined.values()), checks, notes)


def _differences(record: RunRecord, baseline: Baseline, latency: bool) -> Iterator[str]:
    """Nothing is tolerated but other code and weights, which are what is under test."""
    yield from protocol_differences(record.protocol, baseline.protocol, _PLACES).values()
    for method in record.methods:
        then = baseline.timing.get(method.name, {}).get(method.track)
        if latency and then and method.device and method.timing != (then.device, then.batch_size):
            yield (
                f"{method.name} was timed on {method.device} at batch size {method.batch_size} in the run "
                f"and on {then.device} at batch size {then.batch_size} in the baseline; leave out --latency"
            )


def number(value: float, digits: int = IMAGE_DIGITS) -> str:
    return np.format_float_positional(value, digits, unique=False, fractional=False, trim="-")


def _checked(
    place: ScoreKey, before: float, current: RunScore, info: MetricRecord, baseline: Baseline
) -> ScoreCheck:
    before, now = (float(f"{value:.{DIGITS}g}") for value in (before, current.value))
    tolerance = baseline.tolerances.get(place.metric, info.tolerance)
    allowed = _allowance(tolerance, before)
    change = 0.0 if now == before else now - before  # a user's metric may be infinite in both
    loss = -current.sign * change if current.sign else abs(change)
    problem = current.fault
    if not problem and loss > allowed:
        unit = f" {info.unit}" if info.unit else ""
        share = f" ({tolerance})" if isinstance(tolerance, str) else ""
        problem = (
            f"{'fell' if change < 0 else 'rose'} by {number(loss, 3)}{unit}, from {number(before)} "
            f"to {number(now)}; the tolerance is {number(allowed, 3)}{unit}{share}"
        )
    if not problem:
        return ScoreCheck(place, before, now, change, allowed, better=-loss > allowed)
    stored = np.minimum(baseline.image_values(place), cap_of(place.metric))
    return ScoreCheck(place, before, now, change, allowed, problem, moves=tuple(_lost_most(stored, current)))


def _allowance(tolerance: float | str, before: float) -> float:
    """In the metric's unit. A share of an infinite score would allow anything, so it allows nothing."""
    if not isinstance(tolerance, str):
        return tolerance
    return float(tolerance.removesuffix("%")) / 100 * abs(before) if math.isfinite(before) else 0.0


def _lost_most(stored: np.ndarray, current: RunScore) -> Iterator[str]:
    if current.images is None:
        return
    now = current.images.to_numpy()[: len(stored)]
    worse = np.flatnonzero(current.sign * now < current.sign * stored)
    most = worse[np.argsort(-abs(now[worse] - stored[worse]), kind="stable")][:_NAMED]
    for index in most:
        before, after = stored[index], float(number(now[index]))
        if after != before:  # but for the baseline's rounding
            image, change = current.images.index[index], number(abs(after - before), 3)
            yield f"{image}: worse by {change}, from {number(before)} to {number(after)}"


def _why_absent(place: ScoreKey, record: RunRecord) -> str:
    method = next((method for method in record.methods if method.key == place[:2]), None)
    if method is None:
        return "is missing: the run does not have this method in this track"
    if method.failure:
        return f"is missing: the method failed: {method.failure.removesuffix('.')}"
    if (info := record.metrics.get(place.metric)) is None:
        return "is missing: the run does not have this metric; name it in --metrics"
    if info.unavailable:
        return f"was not computed: {info.unavailable.removesuffix('.')}"
    return "is missing: the run has no value of it for this method"


def _notes(
    record: RunRecord, baseline: Baseline, checks: list[ScoreCheck], new: list[ScoreKey]
) -> Iterator[str]:
    if better := sum(check.better for check in checks):
        yield f"{better:,} got better by more than the tolerance; --update holds later runs to that."
    for row in dict.fromkeys(place.row for place in new):
        metrics = ", ".join(place.metric for place in new if place.row == row)
        yield f"Not in the baseline, so not compared: {metrics} of {row}."
    changed = [
        f"{name} {then} to {now}"
        for name, then in baseline.versions.items()
        if (now := record.versions.get(name, then)) != then
    ]
    if changed and any(check.problem for check in checks):
        yield f"Versions changed since the baseline: {', '.join(changed)}."
