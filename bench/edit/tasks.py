"""Slow work, whose progress the page shows and which the user can cancel."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from inkmend.edit.refusals import Refusal


@dataclass(eq=False)
class Task:
    name: str  # one of the page's sentences
    share: float | None = None  # that is done, if it can be known
    cancelled: bool = False

    def progress(self, share: float | None = None) -> None:
        """Raises once it is cancelled."""
        if self.cancelled:
            raise Refusal("cancelled")
        self.share = self.share if share is None else share


class Tasks:
    def __init__(self) -> None:
        self.running: list[Task] = []

    @contextmanager
    def run(self, name: str) -> Iterator[Task]:
        task = Task(name)
        self.running.append(task)
        try:
            yield task
        finally:
            self.running.remove(task)

    def foremost(self) -> Task | None:
        """The one that the user is waiting for, before repairs that go on beside it."""
        return min(list(self.running), key=lambda task: task.name == "repairing", default=None)

    def cancel(self) -> None:
        for task in list(self.running):
            task.cancelled = True
