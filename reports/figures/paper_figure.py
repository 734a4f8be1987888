"""`bench figure`: the comparison grid of the paintings and methods that the user chose."""

import re
from typing import Any

from pydantic import field_validator

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.core.tracks import Track
from inkmend.reports import naming
from inkmend.reports.figures.drawing import COLUMN_INCHES, PAGE_INCHES, Drawing, Fonts, drawn
from inkmend.reports.figures.grid import Zoom, comparison_grid
from inkmend.reports.leaderboard import describe_cell
from inkmend.reports.pictures import cells_chosen, fully_pictured, methods_of_one_track
from inkmend.runs import gallery
from inkmend.runs.results import Results

_ROWS = 4
_MOST_ROWS = 24
_METHODS_IN_A_COLUMN = 4
_DPI = 600
_INCHES = {"mm": 1 / 25.4, "cm": 1 / 2.54, "in": 1, "pt": 1 / 72.27}  # TeX's point, as \the\columnwidth gives

_Names = str | list[str]


class FigureOptions(Record):
    methods: _Names | dict[str, str] | None = None
    images: _Names | None = None
    zoom: tuple[Zoom, ...] = ("auto",)
    width: float | None = None  # in inches
    mask_ratio: _Names | None = None
    masks: _Names | None = None
    track: Track | None = None

    @field_validator("zoom", mode="before")
    @classmethod
    def _zooms(cls, given: Any) -> list[Zoom]:
        zooms: list[Any] = []
        for text in given if isinstance(given, list) else str(given).split(","):
            text = str(text).strip().lower()
            if numbers := re.fullmatch(r"(\d+):(\d+):(0*[1-9]\d*)", text):
                left, top, side = map(int, numbers.groups())
                zooms.append((top, left, side))
            elif text in ("auto", "none"):
                zooms.append(text)
            else:
                raise ValueError("give auto, none, or a square's left, top and side in pixels, as 120:80:48")
        return zooms

    @field_validator("width", mode="before")
    @classmethod
    def _inches(cls, given: Any) -> float | None:
        if given in (None, "column", "page"):
            return {"column": COLUMN_INCHES, "page": PAGE_INCHES}.get(given)
        length = re.fullmatch(r"(\d+(?:\.\d+)?) ?(mm|cm|in|pt)", str(given))
        if not length or not 1 <= (inches := float(length[1]) * _INCHES[length[2]]) <= 12:
            raise ValueError("give column, page, or a length from 1in to 12in, in mm, cm, in or pt")
        return inches


def paper_figure(results: Results, options: FigureOptions) -> Drawing:
    results = naming.select(results, options.methods, None)
    methods = methods_of_one_track(results, options.track, all_named=options.methods is not None)
    cells = cells_chosen(results, options.masks, options.mask_ratio)
    if options.images is None:
        names = [case[2] for case in gallery.sample(results.cases) if case[:2] == cells[0]][:_ROWS]
    elif not (names := naming.paintings(options.images, results.cases["image"])):
        raise BadInput("--images names no painting; the run's cases.csv lists them")
    if len(options.zoom) not in (1, len(names)):
        raise BadInput(
            f"--zoom has {len(options.zoom)} entries for {len(names)} paintings; give one, or one each"
        )
    if len(cases := [(*cell, name) for name in names for cell in cells]) > _MOST_ROWS:
        raise BadInput(
            f"this figure would have {len(cases):,} rows, and the most is {_MOST_ROWS}; name fewer"
        )
    shown_cases = fully_pictured(results, cases, methods)
    zooms = [zoom for zoom in options.zoom for _ in cells] * (len(names) // len(options.zoom))
    inches = options.width or (COLUMN_INCHES if len(methods) <= _METHODS_IN_A_COLUMN else PAGE_INCHES)

    fonts = Fonts([*(method.name for method in methods), *(kind for kind, _ in cells)])
    subjects = "Synthetic paintings" if results.record.protocol.synthetic else "Paintings"
    if results.record.protocol.real_damage:
        subjects = "Damaged scans"
    caption = (
        f"{methods[0].track.capitalize()} track. "
        f"Damage: {', '.join(describe_cell(*cell) for cell in cells)}. "
        f"{subjects}, from the top: {', '.join(names)}.{fonts.explanation}"
    )
    for method in methods:
        if seen := [name for name in names if name in (method.seen_in_training or ())]:
            caption += f" {method.name} trained on {', '.join(seen)}."
    with fonts.styled():
        layout = comparison_grid(list(zip(shown_cases, zooms, strict=True)), methods, fonts, inches)
        return drawn("comparison", caption, layout, _DPI)
