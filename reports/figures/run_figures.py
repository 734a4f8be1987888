"""Which figures a run gets, with their captions, as PDF and PNG."""

from collections.abc import Iterator

from inkmend.core.system.limits import in_threads
from inkmend.core.tracks import Track
from inkmend.reports import notes
from inkmend.reports.figures import plots
from inkmend.reports.figures.drawing import PAGE_INCHES, Drawing, FigureLayout, Fonts, drawn
from inkmend.reports.figures.grid import comparison_grid
from inkmend.reports.leaderboard import Leaderboard, describe_cell, even_parts, shown_metrics
from inkmend.reports.pictures import pictured_cases
from inkmend.runs import gallery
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
            *(method.name for method in record.scored_methods),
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
    synthetic = "synthetic " if record.protocol.synthetic else ""
    real_damage = record.protocol.real_damage
    data = f"N = {record.protocol.images:,} {synthetic}{'damaged scans' if real_damage else 'images'}."
    data = " ".join([data, *notes.leaks(record, [method for method in methods if method.seen_in_training])])

    sample = pictured_cases(results, gallery.sample(results.cases), track)
    shown_cases = sorted(sample, key=lambda shown: -len(shown.methods))[:_GRID_ROWS]
    if pictured := [method for method in methods if any(method in shown.methods for shown in shown_cases)]:
        parts = even_parts(pictured, _GRID_METHODS)
        inches = min(PAGE_INCHES, _TILE_INCHES * (len(parts[0]) + 2))
        damage = ", ".join(dict.fromkeys(describe_cell(*shown.case[:2]) for shown in shown_cases))
        fate = "is stained" if record.protocol.stains else "was lost" if shown_cases[0].has_hole else "is"
        caption = (
            f"A random sample of the {synthetic}paintings. Damage: {damage}. "
            f"The insets magnify where most brushwork {fate}."
        )
        if real_damage:
            caption = (
                f"A random sample of the damaged scans. Masks: {damage}. The insets magnify some damage."
            )
        for number, part in enumerate(parts, 1):
            grid = comparison_grid([(shown, "auto") for shown in shown_cases], part, fonts, inches)
            yield f"comparison-{number}" if number > 1 else "comparison", caption, grid

    if metrics := _headline(shown_metrics(record, leaderboards)):
        caption = f"Scores against mask ratio, with 95% intervals; {data}"
        yield "mask-ratio", caption, plots.against_ratio(leaderboards, metrics, style)

    if LATENCY in record.metrics:
        fullest = max(leaderboards, key=lambda leaderboard: len(leaderboard.scored(LATENCY)))
        metrics = _headline(shown_metrics(record, [fullest]))
        if metrics and set(methods) & set(fullest.scored(LATENCY)):
            caption = f"Quality, with 95% intervals, against latency. Damage: {fullest.damage}; {data}"
            if len({method.timed_in for method in fullest.scored(LATENCY)}) > 1:
                caption += " The methods were not timed together."
            yield "latency", caption, plots.against_latency(fullest, metrics, style)

    fullest = max(leaderboards, key=lambda leaderboard: len(leaderboard.rows))
    per_image = {name: info for name, info in shown_metrics(record, [fullest]).items() if info.per_image}
    if metrics := _headline(per_image):
        scores = in_cell(results.scores, fullest.cell)
        layout = plots.distributions(fullest, scores[scores["track"] == track.value], metrics, style)
        boxes = "the median, boxes around the middle half, three quarters and so on, and the rest as points"
        yield "distributions", f"Scores of single images: {boxes}. Damage: {fullest.damage}; {data}", layout


def _headline(metrics: dict[str, MetricRecord]) -> dict[str, MetricRecord]:
    names = [
        name
        for name in dict.fromkeys([*_USUAL, *metrics])
        if name in metrics and measures_quality(name, metrics[name])
    ]
    return {name: metrics[name] for name in names[:_PANELS]}
