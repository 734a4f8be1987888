"""Write a run's views into its folder."""

from inkmend.core.files import write_text
from inkmend.reports.results import Results


def publish(results: Results) -> None:
    write_text(results.folder / "report.html", results.summary.to_html(index=False))
