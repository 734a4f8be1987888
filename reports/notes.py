"""The sentences that go with a table, in plain text: what a reader needs in order to trust its numbers."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product

from inkmend.core.networks.pretrained import VGG16
from inkmend.core.tracks import Track
from inkmend.core.wording import counted
from inkmend.metrics.catalog import METRICS, cap_of
from inkmend.reports.leaderboard import Leaderboard, shown_metrics
from inkmend.runs.record import MethodRecord, RunRecord
from inkmend.runs.results import Results

TEST = "paired tests with Holm's correction, at the 5% level"
ARROWS = "↑: higher is better. ↓: lower is better."
INTERVALS = "Brackets hold 95% intervals."
_MOST_NAMED = 10
_GUIDED = ("ssgr", "ssgr-map", "spade", "clade", "oasis", "sdm")  # by the segmenter's maps, in every track
# Every other recipe that fills holes, that for a user's network too, has a loss on VGG-16's features.
_WITHOUT_VGG = re.compile(r"oasis .*|(ssgr|ssgr-map|sdm) (paper|ablation)")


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
    crops = f" from {counted(paintings, 'painting')}" if paintings < protocol.images else ""
    size = "at their own size" if protocol.size == "native" else f"at {protocol.size}x{protocol.size}"
    noun = "damaged scan" if protocol.real_damage else "image"
    return f"{name}, N = {counted(protocol.images, noun)}{crops} {size}"


def real_damage(record: RunRecord, labels: Mapping[str, str]) -> list[str]:
    """`labels` are those of the metrics that are shown."""
    protocol = record.protocol
    if not protocol.real_damage:
        return []
    notes = ["The damage is real, so no score says whether a restoration is true to what was lost."]
    if distances := [label for name, label in labels.items() if name in METRICS and METRICS[name].unpaired]:
        notes.append(
            f"{_listed(distances)}: distance to {protocol.sound_images:,} sound paintings "
            f"({protocol.sound_paintings}). It also reflects how those differ in subject and style, and "
            "compares only with values of the same scans and sound paintings."
        )
    return notes


def model(method: MethodRecord) -> str:
    """What its label stands for, its preset, size and training budget; empty where it states none."""
    facts = []
    if method.stands_for and method.stands_for.casefold() != method.name.casefold():
        facts.append(method.stands_for)
    if method.preset:
        facts.append(f"{method.preset} preset")
    if method.parameters:
        facts.append(f"{size(method.parameters)} parameters")
    if method.smooth_start:
        facts.append("smooth-fill start")
    if method.budget:
        facts.append(f"training: {method.budget}")
    return ", ".join(facts)


def size(parameters: int) -> str:
    return f"{parameters / 1e6:.2f} M" if parameters >= 10_000 else f"{parameters:,}"


def models(leaderboards: list[Leaderboard]) -> list[str]:
    return list(dict.fromkeys(f"{each.name}: {model(each)}." for each in _rows(leaderboards) if model(each)))


def models_in_brief(leaderboards: list[Leaderboard]) -> list[str]:
    """For the terminal, which leaves each network's size and training to the report."""
    methods, notes = _rows(leaderboards), []
    trained = [method for method in methods if method.budget and not method.untrained]
    if compact := [method.name for method in trained if not method.file and method.preset != "paper"]:
        notes.append(f"Compact networks, which do not show how the papers' models rank: {_listed(compact)}.")
    if trained:
        notes.append("The report gives each network's size and training.")
    return notes + [f"{method.name}: {model(method)}." for method in methods if method.untrained]


def variants(record: RunRecord, metrics: Iterable[str]) -> list[str]:
    return [f"{record.metrics[name].label}: {record.metrics[name].definition}." for name in metrics]


def caveats(record: RunRecord, leaderboards: list[Leaderboard], metrics: Iterable[str]) -> list[str]:
    """What limits the reading of these metrics' columns."""
    labels = {name: record.metrics[name].label for name in metrics}
    methods = _rows(leaderboards)
    notes = [*real_damage(record, labels), *record.remarks, *leaks(record, methods)]
    notes += dict.fromkeys(f"{method.name}: {remark}" for method in methods for remark in method.remarks)
    if record.protocol.readers:
        notes.append(f"Guidance was read with {record.protocol.readers}.")
    if "miou" in labels:
        notes.append(
            "mIoU is measured against the label maps stored with the paintings."
            if record.protocol.labels_sha256
            else "mIoU is measured against the segmenter's reading of the original: consistency only."
        )
    notes += head_start(methods) + favoured(record, methods, labels)
    if biased := [label for name, label in labels.items() if record.metrics[name].needs_equal_n]:
        notes.append(f"{' and '.join(biased)} values compare only at equal N.")
    unranked, no_interval = defaultdict(list), []
    for name, label in labels.items():
        interval = record.metrics[name].interval
        if interval == "none":
            notes.append(f"{label} has no sound interval.")
        for leaderboard in leaderboards:
            if reason := leaderboard.rankings[name].withheld:
                unranked[reason].append(label)
            bare = [e for e in leaderboard.scored(name).values() if math.isfinite(e.value) and not e.interval]
            if bare and interval not in ("none", "exact"):
                no_interval.append(label)
    if no_interval:
        notes.append(f"Too few paintings for an interval on {_listed(no_interval)}.")
    notes += [f"{_listed(names)}: not ranked where {reason}." for reason, names in unranked.items()]
    for leaderboard in leaderboards:
        where = f" ({leaderboard.track}, {leaderboard.damage})" if len(leaderboards) > 1 else ""
        notes += _daggers(leaderboard, labels, where)
    return notes


def leaks(record: RunRecord, methods: Sequence[MethodRecord]) -> list[str]:
    """The test images that methods have trained on, and the trained methods of which that is unknown."""
    who_saw = defaultdict(list)
    for method in methods:
        if method.seen_in_training:
            who_saw[method.seen_in_training].append(method.name)
    notes = []
    for seen, names in who_saw.items():
        more = f" and {len(seen) - _MOST_NAMED:,} more (see run.json)" if len(seen) > _MOST_NAMED else ""
        notes.append(
            f"{_listed(names)} trained on {len(seen):,} of the {record.protocol.images:,} test images, "
            f"which flatters the scores: {', '.join(seen[:_MOST_NAMED])}{more}. Such a method is not ranked."
        )
    if unknown := [method.name for method in methods if method.seen_in_training is None and method.budget]:
        notes.append(f"It is not known whether {_listed(unknown)} trained on any of the test images.")
    return notes


def head_start(methods: Sequence[MethodRecord]) -> list[str]:
    """Where only some networks start from the smooth fill. In synthesis there is nothing to fill from."""
    filling = [method for method in methods if method.track != Track.SYNTHESIS]
    have = [method.name for method in filling if method.smooth_start]
    lack = [method.name for method in filling if method.smooth_start is False]
    if not (have and lack):
        return []
    return [
        f"The smooth-fill start, worth several dB in a short training, favours {_listed(have)} "
        f"over {_listed(lack)}."
    ]


def favoured(record: RunRecord, methods: Sequence[MethodRecord], metrics: Collection[str]) -> list[str]:
    """The metrics that are computed by a network which also trained or guides a method."""
    trained, guided = [], []
    for method in (method for method in methods if not method.untrained):
        built_in = "" if method.file else re.split("[@+ ]", method.stands_for or method.name)[0].lower()
        given = method.repaints or method.track
        if (
            method.preset
            and given != Track.STAINS
            and not _WITHOUT_VGG.fullmatch(f"{built_in} {method.preset}")
        ):
            trained.append(method.name)
        given_its_maps = method.repaints == Track.GUIDED or (
            method.track in (Track.GUIDED, Track.SYNTHESIS) and not record.protocol.labels_sha256
        )
        if given_its_maps or (method.preset and built_in in _GUIDED):
            guided.append(method.name)
    on_vgg = [record.metrics[m].label for m in metrics if m in METRICS and METRICS[m].network == VGG16]
    notes = []
    if on_vgg and trained:
        notes.append(f"{_listed(on_vgg)}: VGG-16 favours {_listed(trained)}, whose training loss uses it.")
    if "miou" in metrics and guided and "segmenter" not in (record.protocol.readers or ""):
        notes.append(f"mIoU favours {_listed(guided)}, which its segmenter also guides.")
    return notes


def _daggers(leaderboard: Leaderboard, labels: dict[str, str], where: str) -> list[str]:
    methods = defaultdict(list)
    for (name, label), (method, row) in product(labels.items(), leaderboard.rows.items()):
        images = f"of {leaderboard.images:,} images"
        if count := row[name].undefined:
            methods[label, f"is undefined on {count:,} {images} (left out)"].append(method.name)
        if count := row[name].capped:
            methods[label, f"is capped at {cap_of(name):g} on {count:,} {images}"].append(method.name)
    return [f"† {label} of {_listed(names)}{where} {what}." for (label, what), names in methods.items()]


def timing(leaderboards: list[Leaderboard]) -> list[str]:
    """A line for each device. Over several cells, the 95th percentile is the highest of theirs."""
    p95s = defaultdict(list)
    for leaderboard in leaderboards:
        for method, p95 in leaderboard.latency_p95.items():
            p95s[method].append(p95)
    several_tracks = len({method.track for method in p95s}) > 1
    devices = defaultdict(list)
    for method, own in p95s.items():
        facts = [f"p95 up to {max(own):.1f} ms" if len(own) > 1 else f"p95 {own[0]:.1f} ms"]
        if method.peak_memory_mb is not None:
            facts.append(f"peak memory {method.peak_memory_mb:,.0f} MB")
        if method.precision:
            facts.append(method.precision)
        if (method.batch_size or 1) > 1:
            facts.append(f"batches of {method.batch_size}")
        name = f"{method.name} ({method.track})" if several_tracks else method.name
        devices[method.device or "an unknown device"].append(f"{name}: {', '.join(facts)}")
    return [f"Latency is the median, on {device}. {'; '.join(each)}." for device, each in devices.items()]


def timing_in_brief(leaderboards: list[Leaderboard]) -> list[str]:
    """Only how the methods were timed, unless one has random weights, and is there for its cost alone."""
    timed = [method for leaderboard in leaderboards for method in leaderboard.latency_p95]
    if any(method.untrained for method in timed):
        return timing(leaderboards)
    conditions = defaultdict(list)
    for method in timed:
        batches = f", in batches of {method.batch_size}" if (method.batch_size or 1) > 1 else ""
        conditions[f"on {method.device or 'an unknown device'}{batches}"].append(method.name)
    if len(conditions) == 1:
        return [f"Latency is the median, {how}." for how in conditions]
    return [f"Latency of {_listed(names)} is the median, {how}." for how, names in conditions.items()]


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


def _rows(leaderboards: list[Leaderboard]) -> list[MethodRecord]:
    return list(dict.fromkeys(method for leaderboard in leaderboards for method in leaderboard.rows))


def _listed(names: list[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def _sentence(text: str) -> str:
    return text.strip().removesuffix(".") + "."
