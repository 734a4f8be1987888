"""The sentences that go with a table, in plain text: what a reader needs in order to trust its numbers."""

import math
from collections import defaultdict
from collections.abc import Iterable

from inkmend.reports.leaderboard import Leaderboard, shown_metrics
from inkmend.runs.record import MethodRecord, RunRecord
from inkmend.runs.results import Results
from inkmend.runs.statistics import LATENCY

TEST = "paired tests with Holm's correction, at the 5% level"
ARROWS = "↑: higher is better. ↓: lower is better."
INTERVALS = "Brackets hold 95% intervals."
_MOST_NAMED = 10


def printable(text: str) -> str:
    """One line, without the control characters that a terminal or TeX would obey."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def not_separated(images: int) -> str:
    return f"not separated at N = {images:,}: the best value, and any that cannot be told from it"


def legend(record: RunRecord) -> str:
    return (
        f"{ARROWS} Bold: best, and separated from all others. ns: {not_separated(record.protocol.images)} "
        f"({TEST}). Underlined: second-best value."
    )


def data(results: Results) -> str:
    protocol = results.record.protocol
    name = protocol.dataset
    if protocol.synthetic and "synthetic" not in name.lower():
        name += " (synthetic)"
    groups = results.cases["group"]
    paintings = groups[groups != ""].nunique() + results.cases["image"][groups == ""].nunique()
    crops = f" from {paintings:,} painting{'s' * (paintings > 1)}" if paintings < protocol.images else ""
    size = "at their own size" if protocol.size == "native" else f"at {protocol.size}x{protocol.size}"
    return f"{name}, N = {protocol.images:,} image{'s' * (protocol.images > 1)}{crops} {size}"


def model(method: MethodRecord) -> str:
    """What its label stands for, its preset, size and training budget; empty where it states none."""
    facts = (
        method.stands_for if (method.stands_for or "").casefold() != method.name.casefold() else None,
        method.preset and f"{method.preset} preset",
        method.parameters and f"{size(method.parameters)} parameters",
        method.budget and f"training: {method.budget}",
    )
    return ", ".join(fact for fact in facts if fact)


def size(parameters: int) -> str:
    return f"{parameters / 1e6:.2f} M" if parameters >= 10_000 else f"{parameters:,}"


def models(leaderboards: list[Leaderboard]) -> list[str]:
    facts = (f"{method.name}: {model(method)}." for s in leaderboards for method in s.rows if model(method))
    return list(dict.fromkeys(facts))


def variants(record: RunRecord, metrics: Iterable[str]) -> list[str]:
    return [f"{record.metrics[name].label}: {record.metrics[name].definition}." for name in metrics]


def caveats(record: RunRecord, leaderboards: list[Leaderboard], metrics: Iterable[str]) -> list[str]:
    """What limits the reading of these metrics' columns."""
    labels = {name: record.metrics[name].label for name in metrics}
    notes = leaks(record, leaderboards)
    notes += dict.fromkeys(
        f"{method.name}: {remark}"
        for board in leaderboards
        for method in board.rows
        for remark in method.remarks
    )
    if record.protocol.readers:
        notes.append(f"Guidance was read with {record.protocol.readers}.")
    if "miou" in labels:
        notes.append(
            "mIoU is measured against the data set's labels."
            if record.protocol.labels_sha256
            else "mIoU is measured against the segmenter's reading of the original: consistency only."
        )
    if biased := [label for name, label in labels.items() if record.metrics[name].needs_equal_n]:
        notes.append(f"{' and '.join(biased)} values compare only at equal N.")
    unsound = [name for name in labels if record.metrics[name].interval == "none"]
    unranked, no_interval = defaultdict(list), []
    for name, label in labels.items():
        for leaderboard in leaderboards:
            if reason := leaderboard.rankings[name].withheld:
                unranked[reason].append(label)
            bare = any(
                math.isfinite(e.value) and not e.has_interval for e in leaderboard.scored(name).values()
            )
            if bare and record.metrics[name].interval not in ("none", "exact"):
                no_interval.append(label)
    notes += [f"{labels[name]} has no sound interval." for name in unsound]
    if no_interval:
        notes.append(f"Too few paintings for an interval on {_listed(no_interval)}.")
    notes += [f"{_listed(names)}: not ranked where {reason}." for reason, names in unranked.items()]
    for leaderboard in leaderboards:
        notes += _left_out(
            leaderboard, labels, f" ({leaderboard.track}, {leaderboard.damage})" * (len(leaderboards) > 1)
        )
    return notes


def leaks(record: RunRecord, leaderboards: list[Leaderboard]) -> list[str]:
    """The test images that methods have trained on, and the trained methods of which that is unknown."""
    methods: dict[tuple[str, ...] | None, list[str]] = defaultdict(list)
    for method in (method for leaderboard in leaderboards for method in leaderboard.rows):
        if method.seen_in_training or (method.seen_in_training is None and method.budget):
            methods[method.seen_in_training].append(method.name)
    unknown = methods.pop(None, None)
    notes = []
    for seen, names in methods.items():
        assert seen
        more = f" and {len(seen) - _MOST_NAMED:,} more (see run.json)" * (len(seen) > _MOST_NAMED)
        notes.append(
            f"{_listed(names)} trained on {len(seen):,} of the {record.protocol.images:,} test images, "
            f"which flatters the scores: {', '.join(seen[:_MOST_NAMED])}{more}."
        )
    if unknown:
        notes.append(f"It is not known whether {_listed(unknown)} trained on any of the test images.")
    return notes


def _left_out(leaderboard: Leaderboard, labels: dict[str, str], where: str) -> list[str]:
    notes = []
    for name, label in labels.items():
        methods = defaultdict(list)
        for method, row in leaderboard.rows.items():
            counts = ((row[name].undefined, "undefined"), (row[name].infinite, "infinite"))
            if why := " and ".join(f"{word} on {count:,}" for count, word in counts if count):
                methods[why].append(method.name)
        notes += [
            f"† {label} of {_listed(names)}{where} is {why} of {leaderboard.images:,} images (left out)."
            for why, names in methods.items()
        ]
    return notes


def timing(leaderboards: list[Leaderboard]) -> list[str]:
    """A line for each device. Over several cells, the 95th percentile is the highest of theirs."""
    slowest: dict[MethodRecord, float] = {}
    for leaderboard in leaderboards:
        for method, p95 in leaderboard.latency_p95.items():
            slowest[method] = max(p95, slowest.get(method, 0))
    several_tracks = len({method.track for method in slowest}) > 1
    devices = defaultdict(list)
    for method, p95 in slowest.items():
        facts = [f"p95 {'up to ' * (sum(method in s.rows for s in leaderboards) > 1)}{p95:.1f} ms"]
        if method.peak_memory_mb is not None:
            facts.append(f"peak memory {method.peak_memory_mb:,.0f} MB")
        if method.precision:
            facts.append(method.precision)
        if (method.batch_size or 1) > 1:
            facts.append(f"batches of {method.batch_size}")
        name = f"{method.name} ({method.track})" if several_tracks else method.name
        devices[method.device or "an unknown device"].append(f"{name}: {', '.join(facts)}")
    return [f"Latency is the median, on {device}. {'; '.join(each)}." for device, each in devices.items()]


def gaps(record: RunRecord, leaderboards: list[Leaderboard]) -> list[str]:
    """The metrics and methods of the run that have no numbers, and why."""
    shown, reasons = shown_metrics(record, leaderboards), defaultdict(list)
    for name, info in record.metrics.items():
        if info.unavailable:
            reasons[info.unavailable].append(info.label)
        elif name not in shown and leaderboards:
            why = {
                "median": "no method was timed",
                "exact": "no method ran a PyTorch network that could be counted",
            }
            reasons[why.get(info.interval, "undefined on these images")].append(info.label)
    return [f"{_listed(labels)} not computed: {_sentence(why)}" for why, labels in reasons.items()] + [
        f"{method.name} ({method.track}) failed: {_sentence(method.failure)}"
        for method in record.methods
        if method.failure
    ]


def under_table(record: RunRecord, leaderboards: list[Leaderboard], metrics: Iterable[str]) -> list[str]:
    """All that a table needs in order to stand alone. It is for readers, so it holds no error message."""
    metrics = list(metrics)
    return [
        *models(leaderboards),
        *variants(record, metrics),
        *caveats(record, leaderboards, metrics),
        *(timing(leaderboards) if LATENCY in metrics else []),
    ]


def _listed(names: list[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def _sentence(text: str) -> str:
    return text.strip().removesuffix(".") + "."
