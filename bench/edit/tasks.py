"""Slow work, whose progress the page shows and which the user can cancel."""

import contextvars
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from inkmend.edit.refusals import Refusal

Result = TypeVar("Result")

_LOOK_EVERY_S = 0.1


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

    def result_of(self, work: Callable[[], Result]) -> Result:
        """For work that cannot be stopped, such as a download. If it is cancelled, it ends by itself."""
        future: Future[Result] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

        in_background(run)
        while not wait([future], _LOOK_EVERY_S).done:
            self.progress()
        return future.result()


def in_background(work: Callable[[], object]) -> None:
    """With the caller's context, which holds the setting of --offline. It does not keep the process alive."""
    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()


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
