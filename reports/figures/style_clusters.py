"""The figure of Algorithm 1: the style clusters, their silhouette curve, and examples of each."""

from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inkmend.core.arrays import Floats, Image
from inkmend.core.outputs import atomic
from inkmend.reports.figures.drawing import PAGE_INCHES, FigureLayout, Fonts, drawn
from inkmend.reports.figures.plots import COLOURS, MARKERS

_PLOT_INCHES = 2.6


def write_cluster_figure(
    stem: Path,
    plane: Floats,
    attributes: np.ndarray,
    silhouettes: Mapping[int, float],
    examples: Sequence[Sequence[Image]],
) -> Figure:
    """`plane` and `attributes` have a row a painting; `examples` has each cluster's most typical ones."""
    with Fonts([]).styled():
        columns = max(8, *map(len, examples))
        heights = [_PLOT_INCHES, 0.95 * PAGE_INCHES / columns * len(examples)]
        figure = Figure((PAGE_INCHES, sum(heights)), layout="constrained")
        plots, gallery = figure.subfigures(2, height_ratios=heights, squeeze=False)[:, 0]
        scatter, curve = plots.subplots(1, 2)
        for style, row in enumerate(gallery.subplots(len(examples), columns, squeeze=False)):
            members, colour = plane[attributes == style], COLOURS[style % len(COLOURS)]
            scatter.scatter(*members.T, s=9, color=colour, marker=MARKERS[style % len(MARKERS)], label=style)
            for axes in row:
                axes.set(xticks=[], yticks=[], frame_on=False)
            for axes, image in zip(row, examples[style], strict=False):
                axes.imshow(image)
            row[0].set_ylabel(f"style {style}\nN = {len(members):,}")
        scatter.set(xlabel="First principal component", ylabel="Second principal component")
        scatter.legend(
            title="Style", ncols=ceil(len(examples) / 10), loc="center left", bbox_to_anchor=(1, 0.5)
        )
        _draw_curve(curve, silhouettes, len(examples))
        drawing = drawn(stem.name, "", FigureLayout(figure))
    for suffix, content in ((".png", drawing.png), (".pdf", drawing.pdf)):
        with atomic(stem.with_suffix(suffix)) as partial:
            partial.write_bytes(content)
    return figure


def _draw_curve(axes: Axes, silhouettes: Mapping[int, float], chosen: int) -> None:
    axes.set(xlabel="Clusters", ylabel="Mean silhouette", xticks=list(silhouettes))
    if not silhouettes:
        axes.text(0.5, 0.5, "Needs three different paintings", ha="center", transform=axes.transAxes)
        return
    axes.plot(list(silhouettes), list(silhouettes.values()), color="0.2", marker="o", markersize=3)
    axes.plot(chosen, silhouettes[chosen], "o", color="C3", markersize=9, fillstyle="none", label="used")
    axes.axhline(0, color="0.6", linewidth=0.8)  # or small differences between poor scores look decisive
    axes.legend()
