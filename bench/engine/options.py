"""What a run, a scoring and an export can be asked for. The command line and Python share these records."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.core.references import quoted, split_list
from inkmend.core.tracks import Track
from inkmend.datasets.images import HoleColour
from inkmend.methods.guidance.config import GuidanceOptions

LARGEST_SIZE = 4096
MOST_WORKERS = 256


def _one_or_more(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _listed(value: Any) -> Any:
    """`a,b` as well as a list."""
    if isinstance(value, str):
        return split_list(value)
    return _one_or_more(value)


def _text(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return ",".join(quoted(str(each)) if isinstance(each, Path) else str(each) for each in value)
    return str(value) if isinstance(value, Path) else value


def _size(value: Any) -> Any:
    if value == "native":
        return value
    if not str(value).isdecimal() or not 16 <= int(value) <= LARGEST_SIZE:
        raise ValueError(f"give a side from 16 to {LARGEST_SIZE} pixels, or native")
    return int(value)


Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]
Text = Annotated[str, BeforeValidator(_text)]


class DataOptions(Record):
    """Which paintings, damaged how."""

    suite: str | None = None  # fixes all the others
    dataset: Text = "synthetic"
    masks: Text = "mixed"
    mask_ratio: Names | None = None  # None is 20-30, or any where paintings have their own masks
    hole_colour: HoleColour | None = None  # None is white, unless the masks look inverted
    limit: int | None = Field(default=None, ge=1)
    size: Annotated[int | Literal["native"], BeforeValidator(_size)] = 256
    seed: int = 0
    real_damage: bool = False  # the pictures are damaged scans, each with its own mask

    @model_validator(mode="after")
    def _suite_alone(self) -> Self:
        for name, field in DataOptions.model_fields.items():
            if self.suite and name != "suite" and getattr(self, name) != field.default:
                raise BadInput(f"a suite fixes its paintings and masks; leave out --{name.replace('_', '-')}")
        return self


class TrackOptions(DataOptions):
    track: Annotated[list[Track], BeforeValidator(_listed), Field(min_length=1)] = [Track.INPAINT]  # noqa: RUF012

    @property
    def stains(self) -> bool:
        """Whether the damage is stains, which `masks` then names."""
        return Track.STAINS in self.track

    @model_validator(mode="after")
    def _stains_alone(self) -> Self:
        if not self.stains:
            return self
        if len(set(self.track)) > 1:
            raise BadInput("the stains track has other damage than the rest; give it a run of its own")
        if self.suite:
            raise BadInput("a suite has no stains track; name the paintings with --dataset")
        if self.real_damage:
            raise BadInput("the stains track lays stains over sound paintings; leave out --real-damage")
        if self.hole_colour:
            raise BadInput("the stains track reads no mask files; leave out --hole-colour")
        return self


class ScoringOptions(Record):
    """How results are scored and where they go."""

    # None is the default set, in which a metric may be unavailable.
    metrics: Annotated[list[Any], BeforeValidator(_listed), Field(min_length=1)] | None = None
    device: str = "auto"
    offline: bool = False
    save_images: bool = False
    pictures: str | list[str] | None = None  # paintings to keep pictures of; None is all, in a small run
    out: Path | None = None
    overwrite: bool = False  # rows of other weights or results under the same names, and edited views


class RunOptions(TrackOptions, ScoringOptions, GuidanceOptions):
    methods: Annotated[list[Any], BeforeValidator(_listed)]
    batch_size: int = Field(1, ge=1)
    workers: int | None = Field(None, ge=1, le=MOST_WORKERS)
    scheduler: str | None = Field(None, min_length=1)
    sound_paintings: Text | None = None  # a data set, to which distances are measured under real damage

    @model_validator(mode="after")
    def _without_originals(self) -> Self:
        if self.sound_paintings and not self.real_damage:
            raise BadInput(
                "--sound-paintings stand in for missing originals; add --real-damage, or leave it out"
            )
        if self.real_damage and set(self.track) != {Track.INPAINT}:
            raise BadInput(
                "the guided and synthesis tracks read their maps from the original, and a really damaged "
                "scan has none; leave out --track"
            )
        return self


class ScoreOptions(ScoringOptions):
    restored: Annotated[list[Path], BeforeValidator(_one_or_more), Field(min_length=1)]
    reference: Path | None = None  # None only with a suite, whose own export then serves
    suite: str | None = None
    pictures: str | list[str] | None = ""
    masks: Path | None = None
    hole_colour: HoleColour | None = None  # as for a run
    track: Track = Track.INPAINT
    force: bool = False


class ExportOptions(TrackOptions):
    offline: bool = False
    out: Path

    @model_validator(mode="after")
    def _of_originals(self) -> Self:
        if self.real_damage:
            raise BadInput(
                "really damaged scans have no originals to export; give your model the scans and masks"
            )
        return self
