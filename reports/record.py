"""run.json: everything that is needed to trace a number and to know what it may be compared with."""

import hashlib
import re
from typing import Literal

from inkmend.core.records import Record
from inkmend.core.tracks import Track

FORMAT = 1


class Cell(Record):
    """One kind of damage at one ratio. Every painting is scored once in each cell."""

    mask_kind: str
    mask_ratio: str
    masks_sha256: str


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

    def digest(self) -> str:
        """Leaves out the data set's title: a folder may be renamed."""
        unhashed = {"dataset"} if self.readers else {"dataset", "readers"}
        return hashlib.sha256(self.model_dump_json(exclude=unhashed).encode()).hexdigest()


class MetricRecord(Record):
    label: str
    higher_is_better: bool
    per_image: bool
    definition: str
    version: int
    digits: int
    unavailable: str | None = None  # why it was not computed, and how to change that


class MethodRecord(Record):
    """One method in one track."""

    name: str
    track: Track
    fingerprint: str  # of all that decides its output: code, weights and options
    weights_sha256: str | None = None
    preset: str | None = None
    parameters: int | None = None
    budget: str | None = None  # of its training
    device: str | None = None  # where it was timed; None for outputs made elsewhere
    batch_size: int | None = None
    peak_memory_mb: float | None = None  # the most that one call adds to what is loaded
    seen_in_training: tuple[str, ...] | None = None  # test images, by name; None where it cannot be known
    failure: str | None = None  # a method that failed has no scores

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.track.value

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


def file_stem(text: str) -> str:
    """A name that every file system takes, readable, and different for different texts."""
    readable = re.sub(r"[^\w-]+", "-", text).strip("-")[-40:]
    return f"{readable}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"
