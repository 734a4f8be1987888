"""Pictures and figures as `data:` addresses, as exact as a fixed number of bytes allows."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import PIL.Image

from inkmend.datasets.images import read_image
from inkmend.reports.figures.drawing import Drawing

_BYTES, _FIGURE_BYTES = 14_000_000, 6_000_000  # in all, and for figures' own files; base64 adds a third
_PREVIEW_BYTES, _PREVIEW_SIDE = 50_000, 768
_FIGURE_PREVIEW_BYTES, _FIGURE_PREVIEW_SIDE = 1_500_000, 2400  # for all figures together


@dataclass(frozen=True)
class Embedded:
    """What the page shows. A preview is a JPEG, and `exact` the file for which it stands, if it is near."""

    uri: str
    is_preview: bool = False
    exact: str = ""


@dataclass(frozen=True)
class EmbeddedFigure:
    drawing: Drawing
    picture: Embedded
    pdf: str  # empty where it is too large


def embed(
    drawings: Sequence[Drawing], cases: Sequence[Sequence[Path]], folder: Path
) -> tuple[list[EmbeddedFigure], dict[Path, Embedded]]:
    """`cases` are the files that are compared with each other, the most important first."""
    figures = _figures(drawings)
    spent = sum(len(figure.picture.uri) + len(figure.pdf) for figure in figures) * 3 // 4
    return figures, _pictures(cases, _BYTES - spent, folder)


def _figures(drawings: Sequence[Drawing]) -> list[EmbeddedFigure]:
    uris, room = {}, _FIGURE_BYTES
    files = [(d.png, "image/png") for d in drawings] + [(d.pdf, "application/pdf") for d in drawings]
    for content, kind in sorted(files, key=lambda file: len(file[0])):
        room -= len(content)
        if room >= 0:
            uris[content] = uri(kind, content)
    previews = sum(drawing.png not in uris for drawing in drawings)

    def picture(drawing: Drawing) -> Embedded:
        if drawing.png in uris:
            return Embedded(uris[drawing.png])
        whole = PIL.Image.open(io.BytesIO(drawing.png)).convert("RGB")
        return Embedded(_jpeg(whole, _FIGURE_PREVIEW_SIDE, _FIGURE_PREVIEW_BYTES // previews), True)

    return [EmbeddedFigure(d, picture(d), uris.get(d.pdf, "")) for d in drawings]


def _pictures(cases: Sequence[Sequence[Path]], room: int, folder: Path) -> dict[Path, Embedded]:
    """A case is exact as a whole, as long as that leaves a preview's worth for each other picture."""
    sizes = {path: path.stat().st_size for case in cases for path in case}
    exact: set[Path] = set()
    for case in cases:
        cost, others = sum(sizes[path] for path in set(case) - exact), len(sizes) - len(exact | set(case))
        if cost + others * _PREVIEW_BYTES <= room:
            exact, room = exact | set(case), room - cost
    share = room // max(1, len(sizes) - len(exact))

    def embedded(path: Path) -> Embedded:
        if path in exact or sizes[path] <= share:
            return Embedded(uri("image/png", path.read_bytes()))
        link = quote(path.relative_to(folder).as_posix()) if path.is_relative_to(folder) else ""
        return Embedded(_jpeg(PIL.Image.fromarray(read_image(path)), _PREVIEW_SIDE, share), True, link)

    return {path: embedded(path) for path in sizes}


def _jpeg(picture: PIL.Image.Image, side: int, budget: int) -> str:
    """As faithful as the budget allows: quality gives way a little, and then size."""
    side = min(side, max(picture.size))
    for quality, scale in ((95, 1), (88, 1), *((80, 0.8**step) for step in range(16))):
        buffer, longest = io.BytesIO(), max(1, round(side * scale))
        picture.thumbnail((longest, longest))
        picture.save(buffer, "JPEG", quality=quality, subsampling=0)
        if buffer.tell() <= budget:
            break
    return uri("image/jpeg", buffer.getvalue())


def uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
