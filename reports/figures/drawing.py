"""A figure as PNG and PDF, with its caption, in fonts that can draw its names or with numbered stand-ins."""

import io
import string
import textwrap
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import matplotlib.style
from fontTools import subset
from matplotlib import font_manager
from matplotlib.figure import Figure
from rich.cells import cell_len

from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest
from inkmend.core.outputs import atomic, write_files
from inkmend.reports.notes import printable

PAGE_INCHES, COLUMN_INCHES = 7.0, 3.5  # of a two-column page's text

Box = tuple[float, float, float, float]  # left, top, width and height, in inches
_BASE_FONT = "DejaVu Sans"  # ships with matplotlib
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",  # the name under which matplotlib may know the whole collection
    "Noto Sans SC",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
    "Droid Sans Fallback",
    "AR PL SungtiL GB",
    "AR PL Mingti2L Big5",
)
_LONGEST = 48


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


class Fonts:
    def __init__(self, names: Iterable[str]) -> None:
        shown = {name: printable(name) for name in names}
        missing = _lacking(_BASE_FONT, set("".join(shown.values())))
        self.families = [_BASE_FONT]
        installed = set(font_manager.get_font_names())
        for font in _CJK_FONTS:
            if missing and font in installed and (rest := _lacking(font, missing)) != missing:
                self.families.append(font)
                missing = rest
        self._labels: dict[str, str] = {}
        stand_ins: list[str] = []
        for name, text in shown.items():
            if missing & set(text) or len(text) > _LONGEST:
                readable = "".join(c for c in text if c not in missing).strip()
                tag = f"[{len(stand_ins) + 1}]"
                stand_ins.append(f" {tag} is {text}.")
                text = f"{tag} {readable[:20]}{'…' if len(readable) > 20 else ''}".strip()
            self._labels[name] = text
        self.explanation = "".join(stand_ins)  # for the end of a caption

    def label(self, name: str, width: int = 24) -> str:
        """In lines of so many Latin letters' width."""
        label = self._labels[name]
        return textwrap.fill(label, max(1, width * len(label) // max(1, cell_len(label))))

    def styled(self) -> AbstractContextManager[None]:
        """The style of every figure, in these fonts."""
        style = {
            "grid.color": "0.92",
            "axes.linewidth": 0.8,
            "font.family": [_small_font(), *self.families],
            "font.size": 8,
            "lines.linewidth": 1.1,
            "axes.formatter.useoffset": False,
            "text.parse_math": False,  # a name may hold dollar signs
            # Publishers ask for TrueType, as which matplotlib cannot embed every CJK font.
            "pdf.fonttype": 42 if len(self.families) == 1 else 3,
        }
        return matplotlib.style.context(["default", "seaborn-v0_8-whitegrid", style])


@cache
def _small_font() -> str:
    """The base font's usual characters. A PDF takes 0.15 s to cut them from its 6,000, so it is done once."""
    family, path = "Inkmend Sans", Path(matplotlib.get_cachedir(), "inkmend-sans.ttf")
    if not path.is_file():
        options = subset.Options(layout_features=["kern"], drop_tables=["FFTM", "MATH"])
        with subset.load_font(_file_of(_BASE_FONT), options) as font, atomic(path) as partial:
            cutter = subset.Subsetter(options)
            cutter.populate(text=string.printable + "↑↓−×…")
            cutter.subset(font)
            names = {1: family, 2: "Regular", 4: family, 6: family.replace(" ", "")}  # by OpenType's name ID
            for name in font["name"].names:
                name.string = names.get(name.nameID, name.string)
            font["OS/2"].usWeightClass = 400
            font.save(partial)
    font_manager.fontManager.addfont(path)
    return family


def _file_of(family: str) -> str:
    return font_manager.findfont(font_manager.FontProperties(family=[family]))


def _lacking(family: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(_file_of(family))
    return {character for character in characters if not font.get_char_index(ord(character))}
