"""report.html: one file, which needs no network and stays small however large the run is."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from inkmend.core.tracks import Track
from inkmend.reports import notes
from inkmend.reports.figures.drawing import Drawing
from inkmend.reports.html.embedding import embed
from inkmend.reports.html.templating import template
from inkmend.reports.leaderboard import Leaderboard, describe_cell, heading, shown_metrics
from inkmend.reports.pictures import Scene, sampled, scene_of
from inkmend.reports.tables.tables import BY_RATIO, Table, csv_text, slug, tables_of
from inkmend.runs import gallery
from inkmend.runs.results import Case, Results
from inkmend.runs.statistics import CELL, LATENCY

_RANKS = ("worst", "second worst", "third worst")


@dataclass(frozen=True)
class _Tile:
    title: str
    file: Path
    score: str
    rank: str  # among the method's own results


@dataclass(frozen=True)
class _Strip:
    """One case in one track."""

    title: str
    original: Path
    hole: Path | None
    restored: list[_Tile]

    @property
    def files(self) -> list[Path]:
        return [self.original, *filter(None, [self.hole]), *(tile.file for tile in self.restored)]


def page(results: Results, leaderboards: list[Leaderboard], drawings: list[Drawing]) -> str:
    record = results.record
    worst, sample = _paintings(results, list(dict.fromkeys(each.track for each in leaderboards)))
    cases = [strip.files for strips in (worst | sample).values() for strip in strips]
    figures, pictures = embed(drawings, cases, results.folder)
    tables = [table for table in tables_of(results, leaderboards) if table.axis == BY_RATIO]
    return template("inkmend.reports.html", "report.html").render(
        record=record,
        data=notes.data(results),
        leaderboards=leaderboards,
        tables=sorted(tables, key=lambda table: list(Track).index(table.leaderboards[0].track)),
        files=_files,
        notes=notes,
        heading=heading,
        describe_cell=describe_cell,
        shown_metrics=shown_metrics,
        latency=LATENCY,
        caveats=notes.caveats(record, leaderboards, shown_metrics(record, leaderboards)),
        figures=figures,
        sample=sample,
        worst=worst,
        pictures=pictures,
    )


def _files(table: Table, section: str | None = None) -> dict[str, str]:
    """The LaTeX and CSV of one section, or of all side by side."""
    if section:
        stem = f"{table.stem}-{slug(table.sections[section].cell.mask_ratio)}"
        table = replace(table, stem=stem, sections={section: table.sections[section]})
    else:
        table = replace(table, wide=True)
    return {"stem": table.stem, "tex": table.latex(), "csv": csv_text(table.frame())}


def _paintings(
    results: Results, tracks: list[Track]
) -> tuple[dict[str, list[_Strip]], dict[str, list[_Strip]]]:
    """Those with a method's worst cases, and the other ones of the sample. Each painting is there once."""
    methods, counts = results.record.methods, Counter[tuple[str, str]]()
    ranks: dict[tuple[str, ...], int] = {}
    for method, case in gallery.worst(results.record, results.scores):
        ranks[*method.key, *case] = counts[method.key]
        counts[method.key] += 1
    scenes: dict[tuple[Case, str], Scene | None] = {}
    for _, track, kind, ratio, image in sorted(ranks, key=ranks.__getitem__):
        scenes[(kind, ratio, image), track] = scene_of(
            results, (kind, ratio, image), [m for m in methods if m.track == track and not m.failure]
        )
    worst = {scene.case[2] for scene in scenes.values() if scene}
    scenes |= {(scene.case, track.value): scene for track in tracks for scene in sampled(results, track)}
    shown = list(filter(None, scenes.values()))
    scores, paintings = _scores(results, shown), defaultdict(list)
    for scene in shown:
        tiles = []
        for method in scene.methods:
            rank = _RANKS[ranks[key]] if (key := (*method.key, *scene.case)) in ranks else ""
            tiles.append(_Tile(method.name, scene.file(method), scores.get(key, ""), rank))
        title = describe_cell(*scene.case[:2]) + f", {scene.methods[0].track} track" * (len(tracks) > 1)
        hole = scene.file("hole") if scene.has_hole else None
        paintings[scene.case[2]].append(_Strip(title, scene.file("original"), hole, tiles))
    return (
        {name: strips for name, strips in paintings.items() if name in worst},
        {name: strips for name, strips in paintings.items() if name not in worst},
    )


def _scores(results: Results, scenes: list[Scene]) -> dict[tuple[str, ...], str]:
    """The score under each restoration, by method, track and case."""
    scores, captions = results.scores, {}
    scores = scores[scores["image"].isin({scene.case[2] for scene in scenes})]
    for _, own in scores.groupby(["method", "track"]):
        if metric := gallery.judging_metric(results.record, own):
            info = results.record.metrics[metric]
            rows = own[own["metric"] == metric][["method", "track", *CELL, "image", "value"]]
            for *key, value in rows.itertuples(index=False):
                captions[tuple(key)] = (
                    f"{info.label} {'undefined' if np.isnan(value) else f'{value:.{info.digits}f}'}"
                )
    return captions
