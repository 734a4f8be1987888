"""report.html: one file, which needs no network, with pictures as exact as a fixed number of bytes allows."""

import io
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

import numpy as np
import PIL.Image

from inkmend.core.tracks import Track
from inkmend.datasets.images import read_image
from inkmend.reports import notes
from inkmend.reports.figures.drawing import Drawing
from inkmend.reports.leaderboard import Leaderboard, decimals, describe_cell, heading, shown_metrics
from inkmend.reports.pictures import PicturedCase, pictured_cases
from inkmend.reports.tables.table import BY_RATIO, Table, csv_text, slug, tables_of
from inkmend.reports.templating import template, uri
from inkmend.runs import gallery
from inkmend.runs.results import Results
from inkmend.runs.statistics import CELL, LATENCY

Paintings = dict[str, list[PicturedCase]]  # by name: each damage, in each track
Result = tuple[str, ...]  # a method, its track and a case
_BYTES, _FIGURE_BYTES = 14_000_000, 6_000_000  # in all, and for figures' own files; base64 adds a third
_PREVIEW_BYTES, _PREVIEW_SIDE = 50_000, 768
_FIGURE_PREVIEW_BYTES, _FIGURE_PREVIEW_SIDE = 1_500_000, 2400  # for all figures together


def page(results: Results, leaderboards: list[Leaderboard], drawings: list[Drawing]) -> str:
    record, ranks = results.record, _ranks(results)
    tracks = list(dict.fromkeys(leaderboard.track for leaderboard in leaderboards))
    worst, sample = _paintings(results, tracks, ranks)
    shown = [case for cases in (worst | sample).values() for case in cases]
    figures = embed_figures(drawings)
    tables = [table for table in tables_of(results, leaderboards) if table.axis == BY_RATIO]
    return template("inkmend.reports.html", "report.html").render(
        record=record,
        real_damage=record.protocol.real_damage,
        data=notes.data(results),
        leaderboards=leaderboards,
        tables=sorted(tables, key=lambda table: list(Track).index(table.leaderboards[0].track)),
        exported=_exported,
        rounded=_rounded,
        notes=notes,
        heading=heading,
        describe_cell=describe_cell,
        shown_metrics=shown_metrics,
        latency=LATENCY,
        caveats=notes.caveats(record, leaderboards, shown_metrics(record, leaderboards)),
        figures=figures,
        sample=sample,
        worst=worst,
        pictures=embed_pictures([_picture_files(case) for case in shown], figures, results.folder),
        ranks=ranks,
        scores=_scores(results, shown),
        several_tracks=len(tracks) > 1,
    )


def _exported(table: Table, section: str | None = None) -> dict[str, str]:
    """The LaTeX and CSV of one section, or of all side by side, under a name that tables/ does not have."""
    if section is None:
        table = replace(table, stem=f"{table.stem}-wide", wide=True)
    else:
        own = table.sections[section]
        stem, caption = f"{table.stem}-{slug(own.cell.mask_ratio)}", f"{table.caption} {BY_RATIO}: {section}."
        table = replace(table, stem=stem, caption=caption, sections={section: own})
    # Only in the wide layout does a row stand alone, so that report.js can move it.
    latex = replace(table, wide=True).latex(intervals=True)
    return {"stem": table.stem, "tex": latex, "csv": csv_text(table.frame())}


def _rounded(difference: float) -> str:
    """To two significant digits, as a difference may be far smaller than the scores' last one."""
    return np.format_float_positional(difference, 2, fractional=False, trim="-", sign=True)


def _ranks(results: Results) -> dict[Result, int]:
    """Of each method's worst cases, from 0."""
    ranks, counts = {}, Counter[tuple[str, str]]()
    for method, case in gallery.worst(results.record, results.scores):
        ranks[method.key + case] = counts[method.key]
        counts[method.key] += 1
    return dict(sorted(ranks.items(), key=lambda item: item[1]))


def _paintings(
    results: Results, tracks: list[Track], ranks: dict[Result, int]
) -> tuple[Paintings, Paintings]:
    """Those with a method's worst cases, and the other ones of the sample. Each painting is there once."""
    worst: Paintings = defaultdict(list)
    sample: Paintings = defaultdict(list)
    ranked = dict.fromkeys(result[1:] for result in ranks)
    for track, kind, ratio, image in ranked:
        for shown in pictured_cases(results, [(kind, ratio, image)], Track(track)):
            worst[image].append(shown)
    for track in tracks:
        for shown in pictured_cases(results, gallery.sample(results.cases), track):
            if (track, *shown.case) not in ranked:
                paintings = worst if shown.case[2] in worst else sample
                paintings[shown.case[2]].append(shown)
    return worst, sample


def _picture_files(shown: PicturedCase) -> list[Path]:
    given = ["original", "stained" if shown.is_stained else "hole"] if shown.has_hole else ["original"]
    return [*map(shown.file, given), *map(shown.file, shown.methods)]


def _scores(results: Results, shown: list[PicturedCase]) -> dict[Result, str]:
    """The score under each restoration."""
    scores, captions = results.scores, {}
    scores = scores[scores["image"].isin({each.case[2] for each in shown})]
    for _, own in scores.groupby(["method", "track"]):
        if metric := gallery.judging_metric(results.record, own):
            label, digits = results.record.metrics[metric].label, decimals(results, metric)
            rows = own[own["metric"] == metric][["method", "track", *CELL, "image", "value"]]
            for *key, value in rows.itertuples(index=False):
                text = "undefined" if np.isnan(value) else f"{value:.{digits}f}"
                captions[tuple(key)] = f"{label} {text}"
    return captions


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


def embed_figures(drawings: Sequence[Drawing]) -> list[EmbeddedFigure]:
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


def embed_pictures(
    cases: list[list[Path]], figures: list[EmbeddedFigure], folder: Path
) -> dict[Path, Embedded]:
    """`cases` are the files that are compared with each other, the most important first.

    A case is exact as a whole, as long as that leaves a preview's worth for each other picture.
    """
    room = _BYTES - sum(len(figure.picture.uri) + len(figure.pdf) for figure in figures) * 3 // 4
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
