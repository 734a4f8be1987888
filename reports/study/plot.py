"""The plot of a study: a panel for each criterion, with each method's score and interval."""

import math

from matplotlib.figure import Figure

from inkmend.reports.figures.drawing import PAGE_INCHES, Drawing, FigureLayout, drawn
from inkmend.reports.figures.fonts import Fonts
from inkmend.reports.figures.plots import COLOURS
from inkmend.reports.study.key import TOP_RATING
from inkmend.reports.study.scoring import StudyResults

_COLUMNS = 3


def plot(results: StudyResults) -> Drawing:
    """Its caption explains the numbered stand-ins, where a name could not be drawn."""
    fonts = Fonts([*results.key.methods, *results.scores["criterion"].unique()])
    with fonts.styled():
        return drawn("scores", fonts.explanation, FigureLayout(_figure(results, fonts)))


def _figure(results: StudyResults, fonts: Fonts) -> Figure:
    key, criteria = results.key, results.scores.groupby("criterion", sort=False)
    rows = math.ceil(criteria.ngroups / _COLUMNS)
    columns = math.ceil(criteria.ngroups / rows)
    labels, places = [fonts.label(method) for method in key.methods], range(len(key.methods))
    line_inches = 0.14 + 0.13 * max(label.count("\n") + 1 for label in labels)
    figure = Figure((PAGE_INCHES, 0.3 + rows * (0.6 + line_inches * len(labels))), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    colours = [COLOURS[place % len(COLOURS)] for place in places]
    for axes, (criterion, own) in zip(panels, criteria, strict=False):
        axes.hlines(places, own["ci_low"], own["ci_high"], colors=colours, linewidth=1.3)
        axes.scatter(own["score"], places, c=colours, s=22, zorder=3, clip_on=False)
        axes.set_title(fonts.label(criterion, 30), fontsize=9)
        axes.set(xlim=(0, TOP_RATING), xticks=range(TOP_RATING + 1), ylim=(len(labels) - 0.5, -0.5))
        axes.set_yticks(places, labels)
    for axes in panels[criteria.ngroups :]:
        axes.remove()
    facts = f"raters: {len(results.panel.raters)}, images: {len(key.cases)}, {key.track} track"
    figure.supxlabel(f"Mean rating and 95% interval ({facts})", fontsize=8)
    return figure
