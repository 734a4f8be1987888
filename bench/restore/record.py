"""The note of what was done that goes with every restoration."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, JsonValue

from inkmend.core.hashing import digest, methods_code, sha256_of
from inkmend.core.records import Record
from inkmend.core.tracks import Track
from inkmend.datasets.holes import HoleColour
from inkmend.datasets.listing import as_text
from inkmend.methods.fingerprint import fingerprint
from inkmend.methods.specs import Spec
from inkmend.restore.jobs import RestoreOptions

Files = dict[str, Path]  # by role
Place = tuple[int, int, int, int]  # x, y, width and height


class File(Record):
    name: str
    sha256: str

    @classmethod
    def at(cls, path: Path, name: str | None = None) -> Self:
        return cls(name=as_text(name or path.name), sha256=sha256_of(path))

    @classmethod
    def of_each(cls, files: Files) -> dict[str, Self]:
        return {role: cls.at(path) for role, path in files.items()}


class Step(Record):
    """One thing that was done, and where."""

    action: str  # such as "clean", "even out a join" or "fill"
    place: Place
    method: str | None = None
    details: dict[str, JsonValue] = Field(default_factory=dict)


class RestorationSettings(Record):
    """All that decides a result, beside its input files."""

    method: str | None = None  # None if nothing was filled
    stands_for: str | None = None  # the method's own name, where `method` is a label
    weights_sha256: str | None = None
    fingerprint: str = ""  # of a built-in method's code, weights and options; the SHA-256 of a user's file
    track: Track | None = None
    readers: str | None = None  # the sketch extractor and the segmenter, where they are not the defaults
    cleaner_sha256: str | None = None  # of its weights; None if nothing was cleaned
    cleaner_fingerprint: str = ""  # of those and of its code
    joins: Literal["even", "keep"] | None = None
    seed: int = 0
    tile: int = 512
    hole_colour: HoleColour = "white"
    outlines: str | None = None
    labels: tuple[str, ...] = ()
    stain_labels: tuple[str, ...] = ()
    grow: int = 0
    rim: int = 0

    @classmethod
    def of(cls, options: RestoreOptions, spec: Spec | None, cleaner: Path | None = None) -> Self:
        """`spec` is the method that fills, and `cleaner` the weights that clean, if there is such work."""
        shared = options.model_dump(
            include={"seed", "tile", "outlines", "labels", "stain_labels", "grow", "rim"}
        )
        settings = cls(hole_colour=options.hole_colour or "white", **shared)
        if cleaner is not None:
            weights = sha256_of(cleaner)
            settings = settings.changed(
                cleaner_sha256=weights,
                cleaner_fingerprint=digest(weights, methods_code()),
                joins=options.joins,
            )
        if spec is None:
            return settings
        code = sha256_of(spec.file) if spec.file else ""
        return settings.changed(
            method=spec.name,
            stands_for=spec.stands_for,
            weights_sha256=spec.weights_hash(),
            fingerprint=fingerprint(spec) if spec.built_in else code,
            track=Track.GUIDED if options.guided else Track.INPAINT,
            readers=options.guidance().identity(),
        )


class RestorationRecord(RestorationSettings):
    format: int = 1
    date: str
    hole_fraction: float
    cleaned_fraction: float = 0
    touches_writing: list[Place] | None = None
    steps: tuple[Step, ...] = ()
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
            and self.inputs == File.of_each(inputs)
            and self.outputs == File.of_each(results)
        )


def read_record(path: Path) -> RestorationRecord | None:
    try:
        return RestorationRecord.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return None
