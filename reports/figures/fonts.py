"""Names in figures: drawn in a font that has their characters, or else replaced by a numbered stand-in."""

import string
import textwrap
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

import matplotlib.style
from fontTools import subset
from matplotlib import font_manager
from rich.cells import cell_len

from inkmend.core.outputs import atomic
from inkmend.reports.notes import printable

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
        self.key: dict[str, str] = {}  # what each stand-in stands for
        for name, text in shown.items():
            if missing & set(text) or len(text) > _LONGEST:
                readable = "".join(c for c in text if c not in missing).strip()
                tag = f"[{len(self.key) + 1}]"
                self.key[tag] = text
                text = f"{tag} {readable[:20]}{'…' if len(readable) > 20 else ''}".strip()
            self._labels[name] = text

    def label(self, name: str, width: int = 24) -> str:
        """In lines of so many Latin letters' width."""
        label = self._labels[name]
        return textwrap.fill(label, max(1, width * len(label) // max(1, cell_len(label))))

    @property
    def explanation(self) -> str:
        """Of the stand-ins, for the end of a caption."""
        return "".join(f" {tag} is {name}." for tag, name in self.key.items())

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
