"""Progress and notes, on stderr."""

import sys
import time
from collections.abc import Collection, Iterator
from types import TracebackType
from typing import Self, TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")

_LOG_EVERY_S = 30


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Bar:
    """A bar on a terminal; in a log, a line every half minute and one at the end."""

    def __init__(self, title: str, total: float) -> None:
        self._title, self._total = title, total
        self._console = Console(stderr=True)
        self._display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            progress.TextColumn("{task.fields[detail]}", markup=False),
            console=self._console,
            disable=not self._console.is_terminal,
            refresh_per_second=2,  # drawing takes the interpreter's lock from whatever is being timed
            redirect_stdout=False,
        )
        self._task = self._display.add_task(title, total=total, detail="")
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._display.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._console.is_terminal:
            self._display.stop()

    def update(self, done: float, detail: str = "") -> None:
        self._display.update(self._task, completed=done, detail=detail)
        due = done >= self._total or time.monotonic() - self._logged > _LOG_EVERY_S
        if due and not self._console.is_terminal:
            self._logged = time.monotonic()
            note(f"{self._title}: {min(done / self._total, 1):.0%} {detail}".rstrip())


def tracked(items: Collection[Item], title: str) -> Iterator[Item]:
    with Bar(title, len(items)) as bar:
        for done, item in enumerate(items, 1):
            yield item
            bar.update(done, f"{done}/{len(items)}")
