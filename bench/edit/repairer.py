"""The thread that repairs whatever is waiting, the latest marks first, while the user goes on."""

import threading
import time
from contextlib import suppress

from inkmend.edit.layers import Layers
from inkmend.edit.refusals import Refusal, as_refusal
from inkmend.edit.regions import Region
from inkmend.edit.repairs import Repair, next_repair
from inkmend.edit.tasks import Task, Tasks, in_background
from inkmend.edit.toolbox import Toolbox
from inkmend.edit.work import Work

_WARM_UP_S = 1.0  # of rest after which the first method is loaded; any sooner would hold up the first tiles


class _Outdated(Exception):
    """What a repair was made from has changed."""


class Repairer:
    def __init__(self, work: Work, toolbox: Toolbox, tasks: Tasks) -> None:
        self._work, self._toolbox, self._tasks = work, toolbox, tasks
        self.failure: Refusal | None = None
        self._failed: set[int] = set()  # recipes, which are tried again only when the user has done something
        self._cancelled, self._not_before = False, 0.0
        self._resting = self._ended = False
        self._changed = threading.Condition()
        in_background(self._run)

    @property
    def paused(self) -> bool:
        """Whether marks are waiting that it will not repair unless it is woken."""
        return self._resting and bool(self._work.layers.holding("waiting"))

    def wake(self, delay: float = 0) -> None:
        with self._changed:
            self._not_before = time.monotonic() + delay
            self._failed, self.failure, self._cancelled, self._resting = set(), None, False, False
            self._changed.notify_all()

    def pause(self) -> None:
        self._cancelled = True

    def wait(self, seconds: float | None = None) -> None:
        """Until it has done all that it can."""
        with self._changed:
            self._changed.wait_for(lambda: self._resting or self._ended, seconds)

    def _run(self) -> None:
        work, warm = self._work, False
        while not work.closed:
            time.sleep(max(self._not_before - time.monotonic(), 0))
            with self._changed:
                repair = None if self._cancelled else self._next()
                if repair is None:
                    self._resting = True
                    self._changed.notify_all()
                    if self._changed.wait_for(lambda: not self._resting, None if warm else _WARM_UP_S):
                        continue
            warm = True
            if repair is None:
                with suppress(Exception):  # it is reported when the method is first needed
                    self._toolbox.warm_up()
                continue
            with self._tasks.run("repairing") as task:
                self._try(repair, task)
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _next(self) -> Repair | None:
        layers, revisions = self._work.layers, self._work.revisions
        keys = sorted(layers.holding("waiting"), key=lambda key: -revisions[key])
        try:
            return next_repair(layers, keys, self._failed)
        except Exception as error:
            self.failure = as_refusal(error)
            return None

    def _try(self, repair: Repair, task: Task) -> None:
        work = self._work
        recipe = work.recipes[repair.recipe_number]
        box = repair.window(recipe)

        def progress(share: float) -> None:
            task.progress(share)
            if work.closed or not work.unchanged(repair.layers, box):
                raise _Outdated

        try:
            self._toolbox.load_libraries()
            from inkmend.edit.restoring import carry_out

            scan, followed = carry_out(repair, recipe, self._toolbox, progress)

            def insert(layers: Layers) -> None:
                wanted = Region(box, repair.wanted.within(box))
                layers.paint("samples", wanted, scan.samples)
                layers.paint(repair.layer, wanted, work.recipes.number(followed))
                layers.paint("waiting", wanted, False)

            work.amend(repair.layers, box, insert)
        except _Outdated:
            pass
        except Exception as error:
            refusal = as_refusal(error)
            if refusal.code != "cancelled" and work.unchanged(repair.layers, box):
                self._failed.add(repair.recipe_number)
                self.failure = Refusal(refusal.code, refusal.detail)  # without the frames, which hold pixels
