"""The note of what was done that goes with every restoration."""

from pathlib import Path

from inkmend.core.hashing import sha256_of
from inkmend.core.records import Record
from inkmend.datasets.holes import HoleColour
from inkmend.datasets.listing import as_text


class File(Record):
    name: str
    sha256: str

    @classmethod
    def at(cls, path: Path, name: str | None = None) -> "File":
        return cls(name=as_text(name or path.name), sha256=sha256_of(path))


class RestorationRecord(Record):
    format: int = 1
    date: str
    method: str
    weights_sha256: str | None
    fingerprint: str  # of a built-in method's code, weights and options; the SHA-256 of a user's file
    track: str
    readers: str | None = None  # the sketch extractor and the segmenter, where they are not the defaults
    seed: int
    tile: int
    hole_colour: HoleColour
    outlines: str | None = None
    labels: tuple[str, ...] = ()
    grow: int = 0
    rim: int = 0
    hole_fraction: float
    lossless: bool
    inputs: dict[str, File]
    outputs: dict[str, File]
    versions: dict[str, str]
    device: str
