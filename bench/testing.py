"""The regression gate as an assertion, for pytest or any other test runner."""

from os import PathLike
from pathlib import Path

from inkmend.gate import views
from inkmend.gate.verdict import check_run
from inkmend.runs.results import Results

__all__ = ["assert_no_regression"]


def assert_no_regression(
    run: Results | str | PathLike[str], baseline: str | PathLike[str], *, latency: bool = False
) -> None:
    """Fail where `bench check` would exit 1 or 3. `run` is a run's folder, or what `inkmend.run` returned."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    results = run if isinstance(run, Results) else Results.read(Path(run))
    verdict = check_run(results, Path(baseline), latency)
    if verdict.status:
        raise AssertionError(views.text(verdict))
