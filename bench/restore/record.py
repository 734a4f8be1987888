"""The note of what was done that goes with every restoration."""

from pathlib import Path
from typing import Self

from inkmend.core.hashing import sha256_of
from inkmend.core.records import Record
from inkmend.core.tracks import Track
from inkmend.datasets.holes import HoleColour
from inkmend.datasets.listing import as_text
from inkmend.methods.fingerprint import fingerprint
from inkmend.methods.specs import Spec
from inkmend.restore.jobs import RestoreOptions

Files = dict[str, Path]  # by role


class File(Record):
    name: str
    sha256: str

    @classmethod
    def at(cls, path: Path, name: str | None = None) -> Self:
        return cls(name=as_text(name or path.name), sha256=sha256_of(path))


class RestorationSettings(Record):
    """All that decides a result, beside its input files."""

    method: str
    stands_for: str | None = None  # the method's own name, where `method` is a label
    weights_sha256: str | None
    fingerprint: str  # of a built-in method's code, weights and options; the SHA-256 of a user's file
    track: Track
    readers: str | None = None  # the sketch extractor and the segmenter, where they are not the defaults
    seed: int
    tile: int
    hole_colour: HoleColour
    outlines: str | None = None
    labels: tuple[str, ...] = ()
    grow: int = 0
    rim: int = 0

    @classmethod
    def of(cls, options: RestoreOptions, spec: Spec) -> Self:
        code = sha256_of(spec.file) if spec.file else ""
        return cls(
            method=spec.name,
            stands_for=spec.stands_for,
            weights_sha256=spec.weights_hash(),
            fingerprint=fingerprint(spec) if spec.built_in else code,
            track=Track.GUIDED if options.guided else Track.INPAINT,
            readers=options.guidance().identity(),
            hole_colour=options.hole_colour or "white",
            **options.model_dump(include={"seed", "tile", "outlines", "labels", "grow", "rim"}),
        )


class RestorationRecord(RestorationSettings):
    format: int = 1
    date: str
    hole_fraction: float
    touches_writing: list[tuple[int, int, int, int]] | None = None  # x, y, width and height of each place
    lossless: bool
    inputs: dict[str, File]
    outputs: dict[str, File]
    versions: dict[str, str]
    device: str

    def describes(self, settings: RestorationSettings, inputs: Files, files: Files) -> bool:
        """Whether `files` are all there and unchanged, and were made from `inputs` with `settings`."""
        results = {role: path for role, path in files.items() if role not in ("preview", "record")}
        return (
            all(getattr(self, name) == value for name, value in settings)
            and all(path.is_file() for path in files.values())
            and self.inputs == {role: File.at(path) for role, path in inputs.items()}
            and self.outputs == {role: File.at(path) for role, path in results.items()}
        )


def read_record(path: Path) -> RestorationRecord | None:
    try:
        return RestorationRecord.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return None
