"""A run's tables for the terminal."""

from inkmend.reports.results import Results


def render(results: Results) -> str:
    return results.summary.to_string(index=False)
