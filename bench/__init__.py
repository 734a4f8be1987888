"""A benchmark for restoring damaged Chinese paintings. Importing it loads no numerical library."""

from typing import TYPE_CHECKING, Any

from inkmend.core.thread_settings import thread_defaults

if TYPE_CHECKING:
    from pathlib import Path

    from inkmend.reports.results import Results

__version__ = "0.4.1"


@thread_defaults()
def run(methods: Any, **options: Any) -> "Results":
    """`bench run`, with its options as keywords. `methods` may hold functions and objects as well as names.

    The result has `.summary` and `.scores` data frames, `.folder` and `.failures`.
    """
    from inkmend.engine.options import RunOptions
    from inkmend.engine.run import run

    return run(RunOptions.checked({"methods": methods, **options}))


@thread_defaults()
def score(restored: Any, **options: Any) -> "Results":
    """`bench score` on one folder or a list of them, with its options as keywords."""
    from inkmend.engine.options import ScoreOptions
    from inkmend.engine.score import score

    return score(ScoreOptions.checked({"restored": restored, **options}))


def load(folder: "Path | str") -> "Results":
    """A finished run, from its folder."""
    from pathlib import Path

    from inkmend.reports.results import Results

    return Results.read(Path(folder))
