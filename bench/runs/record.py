"""run.json: everything that is needed to trace a number and to know what it may be compared with."""

import hashlib
import re
from typing import Any, Literal, Self

from pydantic import field_validator

from inkmend.core.records import Record
from inkmend.core.tracks import Track
from inkmend.metrics.catalog import METRICS, Bounds, IntervalKind, MetricInfo

MethodKey = tuple[str, str]  # name, track

FORMAT = 1
ALL_RATIOS = "all"  # the mask ratio of a cell whose paintings bring their own masks


class Cell(Record):
    """One kind of damage at one ratio. Every painting is scored once in each cell."""

    mask_kind: str
    mask_ratio: str
    masks_sha256: str

    @property
    def name(self) -> str:
        return f"{self.mask_kind} {self.mask_ratio}"


class Protocol(Record):
    dataset: str
    synthetic: bool
    images: int
    images_sha256: str  # of the pixels as scored, whatever the files' names, formats and order
    labels_sha256: str | None  # None where mIoU compares with the segmenter's reading of the original
    groups_sha256: str  # which images are crops of one painting
    size: int | Literal["native"]
    seed: int
    cells: tuple[Cell, ...]
    readers: str | None = None  # the sketch extractor and segmenter of the guidance; None is the defaults
    real_damage: bool = False  # the images are damaged scans, and there are no originals
    # The set to which distances are then measured: its title, its size, and its pixels and groups.
    sound_paintings: str | None = None
    sound_images: int | None = None
    sound_sha256: str | None = None
    stains: bool = (
        False  # the damage is stains: a hole is a region, whose hash covers the stained picture too
    )

    def digest(self) -> str:
        """Leaves out titles, as a folder may be renamed, and unused fields, which earlier releases lack."""
        hashed = self.model_dump_json(exclude={"dataset", "sound_paintings"}, exclude_defaults=True)
        return hashlib.sha256(hashed.encode()).hexdigest()


class Definition(Record):
    """Two values of a metric may be compared only where this is equal."""

    version: int
    definition: str


class MetricRecord(Definition):
    """The part of a `MetricInfo` that reports and the gate need, so that a run can be read without it."""

    label: str
    higher_is_better: bool | None  # None where a user's metric does not say
    per_image: bool
    digits: int
    unit: str
    bounds: Bounds
    tolerance: float | str
    interval: IntervalKind
    needs_equal_n: bool
    uses_labels: bool
    unavailable: str | None = None  # why it was not computed, and how to change that

    @classmethod
    def of(cls, info: MetricInfo, **changes: Any) -> Self:
        return cls.model_validate({key: getattr(info, key, None) for key in cls.model_fields} | changes)


class Source(Record):
    """How run.toml names a method."""

    text: str  # as in --methods, or a folder of results. In a stored run, paths are relative to its folder.
    tracks: tuple[Track, ...] = ()  # all that the method declares


class MethodRecord(Record):
    """One method in one track."""

    name: str
    track: Track
    # Of a built-in method's code, tensors and options. Of any other's outputs, and empty until all are known.
    fingerprint: str
    repaints: Track | None = None  # in the stains track: the track whose erased problem it was given
    stands_for: str | None = None  # the method as it was named, where `name` is a label
    file: str | None = None  # of a user's method, as it was given
    source: Source | None = None  # None for an object from Python, and in merged runs
    code_sha256: str | None = None  # of that file; for a built-in method, its fingerprint
    weights_sha256: str | None = None
    preset: str | None = None
    parameters: int | None = None
    budget: str | None = None  # of its training
    smooth_start: bool | None = None  # its network adds to the smooth fill; None where no card says
    device: str | None = None  # where it was timed; None for outputs made elsewhere
    precision: str | None = None  # of its arithmetic, on a GPU
    batch_size: int | None = None
    # Names the commands that timed it. Methods share it if they were timed in turns, painting by painting.
    timed_in: str | None = None
    peak_memory_mb: float | None = None  # the most that one call adds to what is loaded
    seen_in_training: tuple[str, ...] | None = None  # test images, by name; None where it cannot be known
    untrained: bool = False  # it has random weights, and so latency but no other score, and no picture
    untouched: bool = (
        False  # the row of damaged scans or stained pictures as they are, which has no picture of its own
    )
    shipped: bool = False  # its rows came with a suite, and were not computed by this run
    varies: bool = False  # two calls on one problem gave different outputs
    remarks: tuple[str, ...] = ()  # sentences on what else bears on its scores
    failure: str | None = None  # a method that failed has no scores

    @property
    def key(self) -> MethodKey:
        return self.name, self.track.value

    @property
    def timing(self) -> tuple[str | None, int | None]:
        """Latencies are compared only where this is equal, and ranked only where `timed_in` is too."""
        return self.device, self.batch_size

    @property
    def file_stem(self) -> str:
        return file_stem(f"{self.name} {self.track}")


class RunRecord(Record):
    format: int = FORMAT
    finished: bool  # False while the run is under way, or after it was interrupted
    created: str  # ISO 8601, UTC
    protocol: Protocol
    protocol_hash: str
    metrics: dict[str, MetricRecord]
    methods: tuple[MethodRecord, ...]
    versions: dict[str, str]
    hardware: dict[str, str]
    suite: str | None = None
    remarks: tuple[str, ...] = ()  # sentences on the paintings, labels and masks, shown under every table

    @property
    def computed(self) -> dict[str, MetricRecord]:
        return {name: info for name, info in self.metrics.items() if not info.unavailable}

    @property
    def scored_methods(self) -> list[MethodRecord]:
        return [method for method in self.methods if not method.failure]

    @field_validator("metrics", mode="before")
    @classmethod
    def _complete(cls, metrics: Any) -> Any:
        """Runs of 0.1.0 and 0.2.0 hold fewer properties, of metrics that are all in the catalogue."""
        if not isinstance(metrics, dict):
            return metrics
        return {
            name: MetricRecord.of(METRICS[name]).model_dump() | stored
            if name in METRICS and isinstance(stored, dict)
            else stored
            for name, stored in metrics.items()
        }


def file_stem(text: str) -> str:
    """A name that every file system takes, readable, and different for different texts."""
    readable = re.sub(r"[^\w-]+", "-", text).strip("-")[-40:]
    return f"{readable}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"
