"""Which figures a run gets, with their captions, as PDF and PNG."""

import math
from collections.abc import Iterator

from inkmend.core.system.limits import in_threads
from inkmend.core.tracks import Track
from inkmend.reports.figures import plots
from inkmend.reports.figures.drawing import PAGE_INCHES, Drawing, FigureLayout, drawn
from inkmend.reports.figures.fonts import Fonts
from inkmend.reports.figures.grid import comparison_grid
from inkmend.reports.leaderboard import Leaderboard, describe_cell, shown_metrics
from inkmend.reports.pictures import sampled
from inkmend.runs.record import MetricRecord
from inkmend.runs.results import Results
from inkmend.runs.statistics import LATENCY, in_cell, measures_quality

_GRID_ROWS, _GRID_METHODS = 4, 6
_PANELS = 3
_USUAL = ("psnr", "ssim", "lpips")
_TILE_INCHES = 1.3


def drawings(results: Results, leaderboards: list[Leaderboard]) -> list[Drawing]:
    record = results.record
    fonts = Fonts(
        [
            *(method.name for method in record.methods if not method.failure),
            *(cell.mask_kind for cell in record.protocol.cells),
            *(info.label for info in record.metrics.values()),
        ]
    )
    figures = (
        (f"{track}-{name}", f"{track.capitalize()} track. {caption}{fonts.explanation}", layout)
        for track in Track
        if (own := [leaderboard for leaderboard in leaderboards if leaderboard.track == track])
        for name, caption, layout in _figures(results, own, fonts)
    )
    with fonts.styled():  # one figure is compressed while another is drawn
        return list(in_threads(lambda figure: drawn(*figure), figures))


def _figures(
    results: Results, leaderboards: list[Leaderboard], fonts: Fonts
) -> Iterator[tuple[str, str, FigureLayout]]:
    record, track = results.record, leaderboards[0].track
    methods = tuple(m for m in record.methods if not m.untrained and any(m in s.rows for s in leaderboards))
    style = plots.MethodStyle(methods, fonts)
    data = f"N = {record.protocol.images:,}{' synthetic' * record.protocol.synthetic} images"

    scenes = sorted(sampled(results, track), key=lambda scene: -len(scene.methods))[:_GRID_ROWS]
    if pictured := [method for method in methods if any(method in scene.methods for scene in scenes)]:
        length = math.ceil(len(pictured) / math.ceil(len(pictured) / _GRID_METHODS))
        inches = min(PAGE_INCHES, _TILE_INCHES * (length + 2))
        damage = ", ".join(dict.fromkeys(describe_cell(*scene.case[:2]) for scene in scenes))
        for number, start in enumerate(range(0, len(pictured), length), 1):
            yield (
                "comparison" + f"-{number}" * (number > 1),
                f"{'Synthetic paintings' if record.protocol.synthetic else 'Paintings'} drawn by lot. "
                f"Damage: {damage}. "
                f"The insets magnify where most brushwork {'was lost' if scenes[0].has_hole else 'is'}.",
                comparison_grid(
                    [(s, "auto") for s in scenes], pictured[start : start + length], fonts, inches
                ),
            )

    if metrics := _headline(shown_metrics(record, leaderboards)):
        caption = f"Scores against mask ratio, with 95% intervals; {data}."
        yield "mask-ratio", caption, plots.against_ratio(leaderboards, metrics, style)

    if LATENCY in record.metrics:
        fullest = max(leaderboards, key=lambda leaderboard: len(leaderboard.scored(LATENCY)))
        if set(methods) & set(fullest.scored(LATENCY)) and (
            metrics := _headline(shown_metrics(record, [fullest]))
        ):
            caption = f"Quality, with 95% intervals, against latency. Damage: {fullest.damage}; {data}."
            yield "latency", caption, plots.against_latency(fullest, metrics, style)

    fullest = max(leaderboards, key=lambda leaderboard: len(leaderboard.rows))
    if metrics := _headline(
        {name: of for name, of in shown_metrics(record, [fullest]).items() if of.per_image}
    ):
        scores = in_cell(results.scores, fullest.cell)
        yield (
            "distributions",
            f"Scores of single images: median, quartiles and range. Damage: {fullest.damage}; {data}.",
            plots.distributions(fullest, scores[scores["track"] == track.value], metrics, style),
        )


def _headline(metrics: dict[str, MetricRecord]) -> dict[str, MetricRecord]:
    names = [
        name
        for name in dict.fromkeys([*_USUAL, *metrics])
        if name in metrics and measures_quality(name, metrics[name])
    ]
    return {name: metrics[name] for name in names[:_PANELS]}
