"""Plots of one track's scores. Each panel has a cell of the figure to itself, with all its labels.

seaborn is imported where it draws: commands that only take the colours from here should not wait for it.
"""

import math
import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from inkmend.reports.figures.drawing import COLUMN_INCHES, PAGE_INCHES, FigureLayout, Fonts
from inkmend.reports.leaderboard import Leaderboard, TableEntry, even_parts, heading, percent, ratio_order
from inkmend.runs.record import MethodRecord, MetricRecord
from inkmend.runs.statistics import LATENCY

# seaborn's palette "colorblind"
COLOURS = (
    *("#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc"),
    *("#ca9161", "#fbafe4", "#949494", "#ece133", "#56b4e9"),
)
MARKERS = "osD^vP<X>*h"  # one more than the colours, so that their pairs do not repeat
# In inches. Margins are fixed, as a layout engine would draw every figure twice more.
_LEFT, _RIGHT, _TOP, _BOTTOM, _LINE, _DIGIT, _KEY = 0.52, 0.12, 0.24, 0.42, 0.13, 0.072, 1.75


@dataclass(frozen=True)
class MethodStyle:
    """What stays the same for a method from plot to plot."""

    methods: tuple[MethodRecord, ...]
    fonts: Fonts

    def colour(self, method: MethodRecord) -> str:
        return COLOURS[self.methods.index(method) % len(COLOURS)]

    def marker(self, method: MethodRecord) -> str:
        return MARKERS[self.methods.index(method) % len(MARKERS)]

    def draw(self, axes: Axes, points: list[tuple[MethodRecord, float, TableEntry]]) -> None:
        """A line for each method. The intervals are those of the tables: seaborn estimates nothing."""
        import seaborn as sns

        if not points:
            return
        methods, xs, entries = zip(*points, strict=True)
        names = [method.name for method in methods]
        sns.lineplot(
            x=xs, y=[entry.value for entry in entries], hue=names, style=names, estimator=None, errorbar=None,
            palette={method.name: self.colour(method) for method in methods},
            markers={method.name: self.marker(method) for method in methods},
            dashes=False, markersize=4.5, markeredgewidth=0.3, legend=False, zorder=3, ax=axes,
        )  # fmt: skip
        for method, x, entry in points:  # with caps, which tell overlapping intervals apart
            axes.plot([x, x], [entry.low, entry.high], "_-", color=self.colour(method), lw=0.7, alpha=0.7)


def against_ratio(
    leaderboards: list[Leaderboard], metrics: dict[str, MetricRecord], style: MethodStyle
) -> FigureLayout:
    """A row of panels for each kind of damage."""
    kinds = list(dict.fromkeys(leaderboard.cell.mask_kind for leaderboard in leaderboards))
    methods = list(style.methods)
    most = max(sum(each.cell.mask_kind == kind for each in leaderboards) for kind in kinds)
    layout, panels = _panels(
        len(kinds), metrics, 1.45, style, methods, bottom=_BOTTOM + 0.27 if most > 3 else _BOTTOM
    )
    for kind, row in zip(kinds, panels, strict=True):
        own = [leaderboard for leaderboard in leaderboards if leaderboard.cell.mask_kind == kind]
        own.sort(key=lambda leaderboard: ratio_order(leaderboard.cell.mask_ratio))
        middles = np.array([np.mean(ratio_order(leaderboard.cell.mask_ratio) or [0]) for leaderboard in own])
        gap = min(np.diff(np.unique(middles)), default=10)
        # Single points stand side by side. Sloping lines must not: a shift would read as a gain or a loss.
        spread = gap * 0.7 / len(methods) if len(own) == 1 else 0
        shifts = {method: (place - (len(methods) - 1) / 2) * spread for place, method in enumerate(methods)}
        for axes, name in zip(row, metrics, strict=True):
            points = [
                (method, middle + shifts[method], entry)
                for middle, leaderboard in zip(middles, own, strict=True)
                for method, entry in leaderboard.scored(name).items()
                if method in methods
            ]
            style.draw(axes, points)
            ticks = [percent(leaderboard.cell.mask_ratio) for leaderboard in own]
            axes.set_xticks(middles, ticks, rotation=45 if len(own) > 3 else 0)
            axes.set_xlim(middles.min() - gap / 2, middles.max() + gap / 2)
            axes.set_xlabel(f"Mask ratio ({style.fonts.label(kind, 48)[:20]})")
    return layout


def against_latency(
    leaderboard: Leaderboard, metrics: dict[str, MetricRecord], style: MethodStyle
) -> FigureLayout:
    """A row of panels for each device and batch size: other times share no axis."""
    timed = {m: max(e.value, 1e-3) for m, e in leaderboard.scored(LATENCY).items() if m in style.methods}
    places = {}
    for device, batch in (method.timing for method in timed):
        batches = f"in batches of {batch} " if (batch or 1) > 1 else ""
        places[device, batch] = textwrap.fill(f"{batches}on {device or 'an unknown device'}", 30, max_lines=3)
    bottom = _BOTTOM + _LINE * max(map(_lines, places.values()))
    layout, panels = _panels(len(places), metrics, 1.5, style, list(timed), bottom=bottom)
    for (timing, place), row in zip(places.items(), panels, strict=True):
        times = {method: time for method, time in timed.items() if method.timing == timing}
        low, high = min(times.values()) / 2, max(times.values()) * 2
        for axes, name in zip(row, metrics, strict=True):
            style.draw(axes, [(m, times[m], e) for m, e in leaderboard.scored(name).items() if m in times])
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
    import seaborn as sns

    methods = [method for method in leaderboard.rows if method in style.methods]
    labels = [style.fonts.label(method.name, 30) for method in methods]
    row_inches = 0.22 + _LINE * max(map(_lines, labels))
    layout, (row,) = _panels(1, metrics, row_inches * len(methods), style, [], left=0.2, bottom=0.26)
    colours, half = {method.name: style.colour(method) for method in methods}, 0.07 / row_inches
    for axes, name in zip(row, metrics, strict=True):
        # Not sns.boxplot, which passes an argument that matplotlib has deprecated.
        sns.boxenplot(
            scores[(scores["metric"] == name) & np.isfinite(scores["value"])],
            x="value", y="method", hue="method", order=list(colours), hue_order=list(colours),
            palette=colours, orient="y", dodge=False, width=2 * half, flier_kws={"s": 5},
            saturation=1, legend=False, ax=axes,
        )  # fmt: skip
        for place, label in enumerate(labels):
            axes.text(0.02, place - 1.2 * half, label, transform=axes.get_yaxis_transform(), va="bottom")
        axes.set(xlabel="", ylabel="", yticks=[], ylim=(len(methods) - 1 + 1.6 * half, 1.4 * half - 1))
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
        title = heading(info.changed(label=style.fonts.label(info.label, 48)[:26]))
        axes.set_title(title, size=8, y=1, pad=4)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        panels.append(axes)
    keys = []
    for number, (method, label) in enumerate(zip(in_legend, labels, strict=True)):
        x, y = number % in_a_line * _KEY, rows * down + number // in_a_line * key_height
        middle = height - y - key_height / 2
        sample = Line2D([x + 0.08, x + 0.18, x + 0.28], [middle] * 3, transform=figure.dpi_scale_trans)
        sample.set(color=style.colour(method), marker=style.marker(method), markersize=4, markevery=[1])
        figure.add_artist(sample)
        figure.text(x + 0.34, middle, label, transform=figure.dpi_scale_trans, va="center")
        keys.append((x, y, _KEY, key_height))
    return FigureLayout(figure, tuple(boxes), tuple(keys)), even_parts(panels, len(metrics))


def _lines(text: str) -> int:
    return text.count("\n") + 1
