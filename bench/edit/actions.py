"""The steps that the page can ask for, with the limits of their values."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from inkmend.core.records import Record
from inkmend.datasets.classes import Class
from inkmend.detect.thin import WIDEST, Tone
from inkmend.edit.marking import Layer
from inkmend.restore.jobs import MOST_FILLS

_FAR = 10**7  # pixels; a stroke may leave the scan
Coordinate = Annotated[float, Field(ge=-_FAR, le=_FAR)]
Pixel = Annotated[int, Field(ge=-_FAR, le=_FAR)]
Point = tuple[Pixel, Pixel]
Rectangle = tuple[Pixel, Pixel, Annotated[int, Field(ge=1, le=_FAR)], Annotated[int, Field(ge=1, le=_FAR)]]
Share = Annotated[float, Field(gt=0, lt=1)]


class _Step(Record):
    id: str = Field(min_length=1, max_length=64)  # it replaces the current step if that has the same
    layer: Layer = "loss"
    method: str | None = Field(None, max_length=1024)  # for a new loss


class _Stroke(_Step):
    dabs: list[tuple[Coordinate, Coordinate, Annotated[float, Field(ge=0, le=256)]]] = Field(
        min_length=1, max_length=20_000
    )
    closed: bool = False


class Mark(_Stroke):
    action: Literal["mark"]
    erase: bool = False


class Thin(_Stroke):
    action: Literal["thin"]
    tone: Tone
    width: int = Field(ge=1, le=WIDEST)
    strength: Share


class Guide(_Stroke):
    action: Literal["guide"]
    guide: Literal["colour", "line", "class"]
    erase: bool = False
    colour: str = Field("#000000", pattern="^#[0-9a-fA-F]{6}$")
    label: Class = Class.BACKGROUND


class Click(_Step):
    action: Literal["click"]
    view: Rectangle
    clicks: list[tuple[Coordinate, Coordinate, bool]] = Field(min_length=1, max_length=64)  # true adds


class Search(_Step):
    action: Literal["similar", "find"]
    view: Rectangle
    sensitivity: Share


class Decide(_Step):
    action: Literal["decide"]
    at: Point | None = None  # or else all the layer's proposals
    accept: bool


class OnMarks(_Step):
    at: Point | None = None  # a pixel of the one mark that is meant,
    view: Rectangle = (0, 0, _FAR, _FAR)  # or else all in here


class Grow(OnMarks):
    action: Literal["grow"]
    pixels: int = Field(ge=-64, le=64)


class Remove(OnMarks):
    action: Literal["remove"]


class Choose(OnMarks):
    action: Literal["choose"]
    alternative: int = Field(0, ge=0, lt=MOST_FILLS)
    copied_from: Point | None = None
    even_joins: bool = True


Action = Mark | Thin | Guide | Click | Search | Decide | Grow | Remove | Choose
ACTIONS: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="action")])
