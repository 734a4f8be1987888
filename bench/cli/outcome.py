"""How a command that made a run ends."""

from inkmend.core.errors import MethodFailed
from inkmend.core.progress import note
from inkmend.reports.tables.terminal import render
from inkmend.runs.results import Results


def announce(results: Results) -> int:
    print(render(results), flush=True)
    note(f"Report: {results.folder / 'report.html'}")
    return MethodFailed.status if results.failures else 0
