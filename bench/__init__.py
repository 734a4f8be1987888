"""A benchmark for restoring damaged Chinese paintings. Importing it loads no numerical library."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from inkmend.core.system.thread_settings import thread_defaults

if TYPE_CHECKING:
    from pathlib import Path

    from inkmend.reports.results import ViewableResults
    from inkmend.runs.results import Results

__version__ = "0.5.1"


@contextmanager
def _random_kept() -> Iterator[None]:
    """Importing rich draws from Python's generator, which the caller may have seeded."""
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)


@thread_defaults()
@_random_kept()
def run(methods: Any, **options: Any) -> "ViewableResults":
    """`bench run`, with its options as keywords. `methods` may hold functions and objects as well as names.

    The result has `.summary` and `.scores` data frames, `.folder` and `.failures`.
    """
    from inkmend.engine.options import RunOptions
    from inkmend.engine.run import run

    results = run(RunOptions.checked({"methods": methods, **options}))
    return _viewable(results)


@thread_defaults()
@_random_kept()
def score(restored: Any, **options: Any) -> "ViewableResults":
    """`bench score` on one folder or a list of them, with its options as keywords."""
    from inkmend.engine.external.score import score
    from inkmend.engine.options import ScoreOptions

    results = score(ScoreOptions.checked({"restored": restored, **options}))
    return _viewable(results)


@_random_kept()
def load(folder: "Path | str") -> "ViewableResults":
    """A finished run, from its folder."""
    from inkmend.runs.results import Results

    return _viewable(Results.read(folder))


def _viewable(results: "Results") -> "ViewableResults":
    from inkmend.reports.results import ViewableResults

    if results.record.suite:
        from inkmend.engine.pictures import with_pictures_on_demand

        results = with_pictures_on_demand(results)
    return ViewableResults(**vars(results))
