"""Plots of one track's scores. Each panel has a cell of the figure to itself, with all its labels."""

import math
import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from inkmend.core.seeds import rng_for
from inkmend.reports.figures.drawing import COLUMN_INCHES, PAGE_INCHES, FigureLayout
from inkmend.reports.figures.fonts import Fonts
from inkmend.reports.leaderboard import Entry, Leaderboard, heading, percent
from inkmend.reports.tables.tables import ratio_order
from inkmend.runs.record import MethodRecord, MetricRecord
from inkmend.runs.statistics import LATENCY

# seaborn's palette "colorblind"
COLOURS = (
    *("#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc"),
    *("#ca9161", "#fbafe4", "#949494", "#ece133", "#56b4e9"),
)
MARKERS = "osD^vP<X>*h"  # one more than the colours, so that their pairs do not repeat
_DOTS = 150
# In inches. Margins are fixed, as a layout engine would draw every figure twice more.
_LEFT, _RIGHT, _TOP, _BOTTOM, _LINE, _DIGIT, _KEY = 0.52, 0.12, 0.24, 0.42, 0.13, 0.072, 1.75


@dataclass(frozen=True)
class MethodStyle:
    """What stays the same for a method from plot to plot."""

    methods: tuple[MethodRecord, ...]
    fonts: Fonts

    def colour(self, method: MethodRecord) -> str:
        return COLOURS[self.methods.index(method) % len(COLOURS)]

    def line(self, method: MethodRecord, xs: list[float], ys: list[float]) -> Line2D:
        marker = MARKERS[self.methods.index(method) % len(MARKERS)]
        return Line2D(xs, ys, color=self.colour(method), marker=marker, markersize=4, zorder=3)

    def draw(self, axes: Axes, method: MethodRecord, xs: list[float], entries: list[Entry]) -> None:
        ends = [end for entry in entries for end in (entry.low, entry.high, math.nan)]
        axes.add_line(self.line(method, xs, [entry.value for entry in entries]))
        axes.plot(np.repeat(xs, 3), ends, "_-", color=self.colour(method), linewidth=0.7, alpha=0.7)


def against_ratio(
    leaderboards: list[Leaderboard], metrics: dict[str, MetricRecord], style: MethodStyle
) -> FigureLayout:
    """A row of panels for each kind of damage."""
    kinds = list(dict.fromkeys(leaderboard.cell.mask_kind for leaderboard in leaderboards))
    methods = list(style.methods)
    most = max(sum(each.cell.mask_kind == kind for each in leaderboards) for kind in kinds)
    layout, panels = _panels(len(kinds), metrics, 1.45, style, methods, bottom=_BOTTOM + 0.27 * (most > 3))
    for kind, row in zip(kinds, panels, strict=True):
        own = [leaderboard for leaderboard in leaderboards if leaderboard.cell.mask_kind == kind]
        own.sort(key=lambda leaderboard: ratio_order(leaderboard.cell.mask_ratio))
        middles = np.array([np.mean(ratio_order(leaderboard.cell.mask_ratio) or [0]) for leaderboard in own])
        gap = min(np.diff(np.unique(middles)), default=10)
        # Single points stand side by side. Sloping lines must not: a shift would read as a gain or a loss.
        spread = gap * 0.7 / len(methods) * (len(own) == 1)
        for axes, name in zip(row, metrics, strict=True):
            for place, method in enumerate(methods):
                found = [i for i, leaderboard in enumerate(own) if method in leaderboard.scored(name)]
                xs = middles[found] + (place - (len(methods) - 1) / 2) * spread
                style.draw(axes, method, xs.tolist(), [own[i].rows[method][name] for i in found])
            ticks = [percent(leaderboard.cell.mask_ratio) for leaderboard in own]
            axes.set_xticks(middles, ticks, rotation=45 * (len(own) > 3))
            axes.set_xlim(middles.min() - gap / 2, middles.max() + gap / 2)
            axes.set_xlabel(f"Mask ratio ({style.fonts.label(kind, 48)[:20]})")
    return layout


def against_latency(
    leaderboard: Leaderboard, metrics: dict[str, MetricRecord], style: MethodStyle
) -> FigureLayout:
    """A row of panels for each device: times from different hardware share no axis."""
    timed = {
        method: entry for method, entry in leaderboard.scored(LATENCY).items() if method in style.methods
    }
    devices = list(dict.fromkeys(method.device for method in timed))
    places = [textwrap.fill(f"on {device or 'an unknown device'}", 30, max_lines=3) for device in devices]
    bottom = _BOTTOM + _LINE * max(map(_lines, places))
    layout, panels = _panels(len(devices), metrics, 1.5, style, list(timed), bottom=bottom)
    for device, place, row in zip(devices, places, panels, strict=True):
        times = {method: max(entry.value, 1e-3) for method, entry in timed.items() if method.device == device}
        low, high = min(times.values()) / 2, max(times.values()) * 2
        for axes, name in zip(row, metrics, strict=True):
            for method, time in times.items():
                style.draw(axes, method, [time], [leaderboard.rows[method][name]])
            axes.set(xscale="log", xlim=(low, high), xlabel=f"Median latency (ms) ↓\n{place}")
            ticks = _log_ticks(low, high, axes.get_position().width * layout.figure.get_figwidth())
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            axes.xaxis.set_minor_locator(NullLocator())
    return layout


def _log_ticks(low: float, high: float, inches: float) -> list[float]:
    """The finest round values whose labels stay apart on an axis of this length."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    for steps, stride in (((1, 2, 5), 1), ((1, 3), 1), *(((1,), stride) for stride in range(1, 6))):
        every = (step * 10.0**decade for decade in decades for step in steps)
        ticks = [tick for tick in every if low <= tick <= high][::stride]
        gaps = np.diff(np.log(ticks)) / math.log(high / low) * inches
        widths = np.array([len(f"{tick:g}") + 1 for tick in ticks]) * _DIGIT
        if (gaps >= (widths[1:] + widths[:-1]) / 2).all():
            break
    return ticks


def distributions(
    leaderboard: Leaderboard, scores: pd.DataFrame, metrics: dict[str, MetricRecord], style: MethodStyle
) -> FigureLayout:
    """`scores` are the leaderboard's own rows."""
    methods = [method for method in leaderboard.rows if method in style.methods]
    labels = [style.fonts.label(method.name, 30) for method in methods]
    row_inches = 0.22 + _LINE * max(map(_lines, labels))
    layout, (row,) = _panels(1, metrics, row_inches * len(methods), style, [], left=0.2, bottom=0.26)
    scores, half = scores[np.isfinite(scores["value"])], 0.07 / row_inches
    found = dict(list(scores.groupby(["metric", "method"])["value"]))
    for axes, name in zip(row, metrics, strict=True):
        for place, (method, label) in enumerate(zip(methods, labels, strict=True)):
            axes.text(0.02, place - 1.2 * half, label, transform=axes.get_yaxis_transform(), va="bottom")
            if not len(values := np.sort(found.get((name, method.name), []))):
                continue
            colour, above, below = style.colour(method), place - half, place + half
            least, first, median, third, most = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
            axes.plot([least, first, math.nan, third, most], [place] * 5, color=colour)
            axes.fill([first, third, third, first], [above, above, below, below], fc=(colour, 0.2), ec=colour)
            axes.plot([median] * 2, [above, below], color="0.15")
            dots = values[np.linspace(0, len(values) - 1, min(len(values), _DOTS)).round().astype(int)]
            jitter = rng_for("dots").uniform(-0.7, 0.7, len(dots)) * half
            axes.plot(dots, place + jitter, ".", color=colour, markersize=2.5, alpha=0.7)
        axes.set(yticks=[], ylim=(len(methods) - 1 + 1.6 * half, 1.4 * half - 1))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    return layout


def _panels(
    rows: int,
    metrics: dict[str, MetricRecord],
    inches: float,
    style: MethodStyle,
    in_legend: list[MethodRecord],
    left: float = _LEFT,
    bottom: float = _BOTTOM,
) -> tuple[FigureLayout, list[list[Axes]]]:
    """A column of axes, so many `inches` high, for each metric, and the legend beneath."""
    width = PAGE_INCHES if len(metrics) > 1 else COLUMN_INCHES
    across, down = width / len(metrics), _TOP + inches + bottom
    labels = [style.fonts.label(method.name, 21) for method in in_legend]
    in_a_line, key_height = round(width / _KEY), 0.06 + _LINE * max(map(_lines, labels), default=0)
    height = rows * down + math.ceil(len(labels) / in_a_line) * key_height
    figure = Figure((width, height))
    boxes = [
        (column * across, row * down, across, down) for row in range(rows) for column in range(len(metrics))
    ]
    panels = []
    for (x, y, _, _), info in zip(boxes, [*metrics.values()] * rows, strict=True):
        place = (x + left) / width, 1 - (y + _TOP + inches) / height
        axes = figure.add_axes((*place, (across - left - _RIGHT) / width, inches / height))
        title = heading(info.model_copy(update={"label": style.fonts.label(info.label, 48)[:26]}))
        axes.set_title(title, size=8, y=1, pad=4)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        panels.append(axes)
    keys = []
    for number, (method, label) in enumerate(zip(in_legend, labels, strict=True)):
        x, y = number % in_a_line * _KEY, rows * down + number // in_a_line * key_height
        middle = height - y - key_height / 2
        sample = style.line(method, [x + 0.08, x + 0.18, x + 0.28], [middle] * 3)
        sample.set(markevery=[1], transform=figure.dpi_scale_trans)
        figure.add_artist(sample)
        figure.text(x + 0.34, middle, label, transform=figure.dpi_scale_trans, va="center")
        keys.append((x, y, _KEY, key_height))
    grid = [panels[start : start + len(metrics)] for start in range(0, len(panels), len(metrics))]
    return FigureLayout(figure, tuple(boxes), tuple(keys)), grid


def _lines(text: str) -> int:
    return text.count("\n") + 1
