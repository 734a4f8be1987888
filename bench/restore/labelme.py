"""Damage drawn in LabelMe, as the mask that its own export makes of it."""

import io
import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from PIL import ImageDraw
from PIL.PngImagePlugin import PngImageFile
from pydantic import Base64Bytes, BaseModel, Field, FiniteFloat, ValidationError

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.wording import some
from inkmend.datasets.holes import Mask

_LINE_WIDTH = 10
_POINT_RADIUS = 5
_BACKGROUND = "_background_"  # LabelMe's label for an island within another shape


class Kind(NamedTuple):
    """What messages say of a kind of damage."""

    name: str
    area: str
    labels_option: str


LOSSES, STAINS = Kind("losses", "hole", "--labels"), Kind("stains", "stained region", "--stain-labels")


class _Shape(BaseModel):
    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=1)
    shape_type: str | None = None  # a polygon, in early versions
    mask: Base64Bytes | None = None  # a PNG of the box between the two points

    def draw(self, canvas: ImageDraw.ImageDraw, fill: int, longest_side: int) -> None:
        """Raises ValueError for a shape that LabelMe would not have made."""
        points, kind = self.points, self.shape_type
        corner = np.min(points, axis=0).tolist()
        if np.abs(points).max() > 4 * longest_side:  # drawing takes time by a shape's size
            raise ValueError("it reaches far outside the scan")
        if kind in ("point", "points"):
            for point in points:
                canvas.circle(point, _POINT_RADIUS, fill=fill)
        elif len(points) < 2:
            raise ValueError("it has only one point")
        elif kind == "rectangle":
            canvas.rectangle([*corner, *np.max(points, axis=0).tolist()], fill=fill)
        elif kind == "circle":
            canvas.circle(points[0], math.dist(*points[:2]), fill=fill)
        elif kind in ("line", "linestrip"):
            canvas.line(points, fill=fill, width=_LINE_WIDTH)
            for bend in points[1:-1]:  # Pillow's own curved joints leave stray pixels open
                canvas.circle(bend, (_LINE_WIDTH - 1) / 2, fill=fill)
        elif kind == "mask":
            stencil = PngImageFile(io.BytesIO(self.mask or b""))
            if max(stencil.size) > 2 * longest_side:
                raise ValueError("it is far larger than the scan")
            canvas.bitmap([int(each) for each in corner], PIL.Image.fromarray(np.asarray(stencil) > 0), fill)
        elif kind in (None, "polygon", "oriented_rectangle"):
            canvas.polygon(points, fill=fill, outline=fill)
        else:
            raise ValueError("that kind of shape is not known")


class _Document(BaseModel):
    shapes: list[_Shape]
    height: int | None = Field(None, alias="imageHeight")
    width: int | None = Field(None, alias="imageWidth")


def is_labelme(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def require_labels(masks: Iterable[Path], labels: tuple[str, ...], kind: Kind = LOSSES) -> None:
    """Judge `labels` by all the files together, since one scan may have a seal and no loss."""
    present: set[str] = set()
    for path in filter(is_labelme, masks):
        with suppress(BadInput):  # a bad file is named when its scan is read
            present |= {shape.label for shape in _read(path, labels).shapes} - {_BACKGROUND}
    if not labels and len(present) > 1:
        raise BadInput(
            f"the LabelMe shapes have the labels {', '.join(sorted(present))}; "
            f"name those that are {kind.name} with {kind.labels_option}."
        )
    if labels and present and present.isdisjoint(labels):
        raise unknown_name("label", labels[0], sorted(present))


def read_labelme(
    path: Path,
    shape: tuple[int, int],
    labels: tuple[str, ...],
    kind: Kind = LOSSES,
    other_damage: tuple[str, ...] = (),
) -> Mask:
    """The shapes with one of `labels`, or with any if none is given.

    A later shape covers an earlier one, unless it is labelled as `other_damage`: a loss may lie in a stain.
    """
    document = _read(path, labels + other_damage)
    shapes = [each for each in document.shapes if each.label in labels or each.label not in other_damage]
    if (document.height or shape[0], document.width or shape[1]) != shape:
        raise BadInput(
            f"{path} was drawn on an image of {document.width}x{document.height}, but the scan is "
            f"{shape[1]}x{shape[0]}; draw it on the scan at full size."
        )
    present = {each.label for each in shapes}
    marked = present.intersection(labels) if labels else present - {_BACKGROUND}
    picture = PIL.Image.new("1", shape[::-1])
    for each in shapes:
        try:
            each.draw(ImageDraw.Draw(picture), int(each.label in marked), max(shape))
        except (OSError, SyntaxError, ValueError) as error:
            raise BadInput(
                f"{path} has a {each.shape_type} that cannot be drawn ({error}); draw it again in LabelMe."
            ) from error
    remark = f"is a LabelMe file, whose {kind.name} are the shapes labelled {some(sorted(marked or labels))}"
    if others := sorted(present - marked):
        remark += f"; those labelled {some(others)} are paint, also where they cover an earlier shape"
    return Mask(np.asarray(picture.convert("L")) > 0, remark if present else f"has no shapes for {kind.name}")


def _read(path: Path, labels: tuple[str, ...]) -> _Document:
    """LabelMe on Chinese Windows saves GBK. Only the labels depend on that, and the user is shown them."""
    try:
        content = path.read_bytes()
        text = content.decode("utf-8-sig", "replace")
        # Some words in GBK, such as that for a loss, are valid UTF-8 too.
        named = [f'"{label}"'.encode("gb18030", "replace") for label in labels if not label.isascii()]
        if "\N{REPLACEMENT CHARACTER}" in text or any(label in content for label in named):
            text = content.decode("gb18030")
        return _Document.model_validate_json(text)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is in neither UTF-8 nor GBK; save it again as UTF-8.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "its text"
        raise BadInput(
            f"{path} is not a LabelMe file ({where}: {fault['msg']}); save it again from LabelMe."
        ) from error
