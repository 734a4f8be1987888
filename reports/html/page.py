"""report.html: one file, which needs no network and stays small however large the run is."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from inkmend.core.tracks import Track
from inkmend.reports import notes
from inkmend.reports.figures.drawing import Drawing
from inkmend.reports.html.embedding import embed
from inkmend.reports.leaderboard import Leaderboard, decimals, describe_cell, heading, shown_metrics
from inkmend.reports.pictures import PicturedCase, pictured_case, sampled
from inkmend.reports.tables.table import BY_RATIO, Table, csv_text, slug, tables_of
from inkmend.reports.templating import template
from inkmend.runs import gallery
from inkmend.runs.results import Results
from inkmend.runs.statistics import CELL, LATENCY

Paintings = dict[str, list[PicturedCase]]  # by name: each damage, in each track
Result = tuple[str, ...]  # a method, its track and a case


def page(results: Results, leaderboards: list[Leaderboard], drawings: list[Drawing]) -> str:
    record, ranks = results.record, _ranks(results)
    tracks = list(dict.fromkeys(leaderboard.track for leaderboard in leaderboards))
    worst, sample = _paintings(results, tracks, ranks)
    shown = [case for cases in (worst | sample).values() for case in cases]
    figures, pictures = embed(drawings, [_picture_files(case) for case in shown], results.folder)
    tables = [table for table in tables_of(results, leaderboards) if table.axis == BY_RATIO]
    return template("inkmend.reports.html", "report.html").render(
        record=record,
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
        pictures=pictures,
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
        methods = [m for m in results.record.methods if m.track == track and not m.failure]
        if shown := pictured_case(results, (kind, ratio, image), methods):
            worst[image].append(shown)
    for track in tracks:
        for shown in sampled(results, track):
            if (track, *shown.case) not in ranked:
                paintings = worst if shown.case[2] in worst else sample
                paintings[shown.case[2]].append(shown)
    return worst, sample


def _picture_files(shown: PicturedCase) -> list[Path]:
    given = ["original", "hole"] if shown.has_hole else ["original"]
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
