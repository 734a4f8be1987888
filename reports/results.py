"""What `inkmend.run`, `score` and `load` return: the rows of a run, with its tables and figures."""

from typing import TYPE_CHECKING, Any

from inkmend.core.errors import BadInput
from inkmend.reports.naming import Choice, paintings, select
from inkmend.runs.results import Results

if TYPE_CHECKING:
    from inkmend.reports.figures.drawing import Drawing
    from inkmend.reports.pictures import PicturedCase
    from inkmend.reports.tables.table import Layout, Table


class ViewableResults(Results):
    """Its methods import what draws when they are called, since that takes longer than reading a run."""

    def select(self, methods: Choice | None = None, metrics: Choice | None = None) -> "ViewableResults":
        """Only these, in this order. `Label=name`, or a mapping from labels to names, renames."""
        return ViewableResults(**vars(select(self, methods, metrics)))

    def tables(self, layout: "Layout" = "long") -> dict[str, "Table"]:
        """Those of `tables/`, by the names of their files."""
        from inkmend.reports.leaderboard import leaderboards_of
        from inkmend.reports.tables.table import tables_of

        return {table.stem: table for table in tables_of(self, leaderboards_of(self), layout)}

    def table(self, layout: "Layout" = "long") -> "Table":
        """The first of the tables with most sections."""
        if not (tables := self.tables(layout)):
            raise BadInput(f"the run in {self.folder} has no scores")
        return max(tables.values(), key=lambda table: len(table.sections))

    def figures(self) -> dict[str, "Drawing"]:
        """Those of `figures/`, by the names of their files."""
        from inkmend.reports.figures.run_figures import drawings
        from inkmend.reports.leaderboard import leaderboards_of

        return {drawing.stem: drawing for drawing in drawings(self, leaderboards_of(self))}

    def figure(self, **options: Any) -> "Drawing":
        """`bench figure`, with its options as keywords."""
        from inkmend.reports.figures.paper_figure import FigureOptions, paper_figure

        return paper_figure(self, FigureOptions.checked(options))

    def pictures(
        self, image: str, *, mask_ratio: str | None = None, masks: str | None = None, track: str | None = None
    ) -> "PicturedCase":
        """One painting's arrays. The defaults are those of `figure`."""
        from inkmend.reports.pictures import cells_chosen, fully_pictured, methods_of_one_track

        case = (*cells_chosen(self, masks, mask_ratio)[0], paintings([image], self.cases["image"])[0])
        return fully_pictured(self, [case], methods_of_one_track(self, track))[0]

    def _repr_html_(self) -> str:
        from inkmend.reports.notes import gaps
        from inkmend.reports.tables.table import BY_RATIO, notebook_html

        tables = [table for table in self.tables().values() if table.axis == BY_RATIO]
        return notebook_html(tables, gaps(self.record, [each for of in tables for each in of.leaderboards]))
