"""A figure as PNG and PDF, with its caption."""

import io
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest
from inkmend.core.outputs import write_files

PAGE_INCHES, COLUMN_INCHES = 7.0, 3.5  # of a two-column page's text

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

    def save(self, path: Path | str, overwrite: bool = False) -> None:
        """Without `overwrite`, it replaces only a figure that was saved in this way and is unchanged."""
        path = Path(path)
        content = {".pdf": self.pdf, ".png": self.png}.get(path.suffix.lower())
        if content is None:
            raise BadInput(f"cannot write {path}: end its name in .pdf or .png")
        owner = f"figure-{digest(path.name)[:12]}"  # one of its own, or the folder's other figures would go
        if write_files(path.parent, {path.name: content}, owner=owner, overwrite=overwrite):
            raise BadInput(
                f"{path} was edited or made elsewhere, so it is kept and is now out of date; "
                "give another --out, or add --overwrite"
            )

    def _repr_png_(self) -> bytes:
        return self.png


def drawn(stem: str, caption: str, layout: FigureLayout, dpi: int = 200) -> Drawing:
    """Call it within `Fonts.styled`."""
    figure, png, pdf = layout.figure, io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=dpi, pil_kwargs={"compress_level": 1})
    figure.set_layout_engine("none")  # laid out once is enough
    for image in (image for axes in figure.axes for image in axes.images):
        image.set_interpolation("none")  # the PDF gets the pixels themselves
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Drawing(stem, caption, png.getvalue(), pdf.getvalue(), layout)
