"""A figure as PNG and PDF, with its caption."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from inkmend.core.errors import BadInput
from inkmend.core.outputs import atomic

PAGE_INCHES, COLUMN_INCHES = 7.0, 3.5  # of a two-column page's text
_CREATOR = "inkmend"
_SIGNATURE = re.compile(rb"/Creator \(inkmend\)|Software\0inkmend")

Box = tuple[float, float, float, float]  # left, top, width and height, in inches


@dataclass(frozen=True)
class FigureLayout:
    """A figure, and the parts of it that can stand alone on a narrow screen."""

    figure: Figure
    panels: tuple[Box, ...] = ()
    legend: tuple[Box, ...] = ()


@dataclass(frozen=True)
class Drawing:
    stem: str
    caption: str
    png: bytes = field(repr=False)
    pdf: bytes = field(repr=False)
    layout: FigureLayout | None = field(default=None, repr=False)

    @property
    def figure(self) -> Figure | None:
        return self.layout.figure if self.layout else None

    def save(self, path: Path | str) -> None:
        """Replaces only a figure that was saved in this way."""
        path = Path(path)
        require_replaceable(path)
        with atomic(path) as partial:
            partial.write_bytes(self.pdf if path.suffix.lower() == ".pdf" else self.png)

    def _repr_png_(self) -> bytes:
        return self.png


def require_replaceable(path: Path) -> None:
    if path.suffix.lower() not in (".pdf", ".png"):
        raise BadInput(f"cannot write {path}: end its name in .pdf or .png")
    if path.exists() and not _SIGNATURE.search(path.read_bytes()):
        raise BadInput(f"{path} is not a figure that inkmend drew; move it away, or give a new --out")


def drawn(stem: str, caption: str, layout: FigureLayout, dpi: int = 200) -> Drawing:
    """Call it within `Fonts.styled`."""
    figure, png, pdf = layout.figure, io.BytesIO(), io.BytesIO()
    figure.savefig(
        png, format="png", dpi=dpi, metadata={"Software": _CREATOR}, pil_kwargs={"compress_level": 1}
    )
    figure.set_layout_engine("none")  # laid out once is enough
    for image in (image for axes in figure.axes for image in axes.images):
        image.set_interpolation("none")  # the PDF gets the pixels themselves
    figure.savefig(pdf, format="pdf", metadata={"Creator": _CREATOR, "CreationDate": None})
    return Drawing(stem, caption, png.getvalue(), pdf.getvalue(), layout)
