"""The scan that is open, and everything that the page can do with it."""

from pathlib import Path

from inkmend.edit.actions import Action, Click, Thin
from inkmend.edit.marking import Layer
from inkmend.edit.refusals import Refusal
from inkmend.edit.regions import Region, box_of, parts, rectangle_of
from inkmend.edit.repairer import Repairer
from inkmend.edit.selecting import Selecting
from inkmend.edit.steps import Steps
from inkmend.edit.tasks import Tasks
from inkmend.edit.tiles import Tiles
from inkmend.edit.toolbox import Toolbox
from inkmend.edit.work import Work

Answer = dict[str, object]

_OUTLINE_S = 0.15  # for which a guessed outline has the cores to itself, since the user waits to judge it
_MOST_PROPOSALS = 2000  # that are listed at once


class Session:
    def __init__(self, name: str, work: Work, out: Path, toolbox: Toolbox) -> None:
        self.name, self.work, self._out, self._toolbox = name, work, out, toolbox
        self.tiles, self._tasks = Tiles(work.scan), Tasks()
        self.selecting = Selecting(work.scan, toolbox, self._tasks)
        self._steps = Steps(work, toolbox, self.selecting)
        self.repairer = Repairer(work, toolbox, self._tasks)

    def close(self) -> None:
        """What is still waiting is repaired when the scan is next opened."""
        self._tasks.cancel()
        self.work.close()
        self.repairer.wake()

    def facts(self) -> Answer:
        work, header = self.work, self.work.scan.header
        return {
            "name": self.name,
            "height": header.shape[0],
            "width": header.shape[1],
            "bits": header.bits,
            "profile": header.profile is not None,
            "opening": work.opening,
            "notice": work.notice or ("brightened" if work.scan.gain != 1 else None),
        }

    def state(self, since: int) -> Answer:
        """With the blocks that have changed after the revision `since`."""
        work, failure = self.work, self.repairer.failure
        task = self._tasks.foremost()
        with work.held():
            return {
                "opening": work.opening,
                "revision": work.revision,
                "blocks": [
                    [*key, revision, work.repainted.get(key, 0)]
                    for key, revision in work.revisions.items()
                    if revision > since
                ],
                "head": work.store.head_id(),
                "undo": work.store.head > 0,
                "redo": work.store.step_after() is not None,
                "waiting": bool(work.layers.holding("waiting")),
                "paused": self.repairer.paused,
                "changed": work.scan_changed,
                "status": work.status,
                "task": task and {"name": task.name, "share": task.share},
                "failure": failure and {"code": failure.code, "detail": failure.detail},
            }

    def part(self, x: int, y: int, first: Layer, reach: int) -> Answer | None:
        """The mark at this pixel, or else one within `reach` of it."""
        layers = self.work.layers
        for margin in dict.fromkeys((0, reach)):
            box = box_of(x - margin, y - margin, 2 * margin + 1, 2 * margin + 1, layers.shape)
            for layer in dict.fromkeys((first, "loss", "stain")):
                numbers = layers.read(layer, box)
                if near := Region(box, numbers > 0):
                    recipe = self.work.recipes[int(numbers[near.mask][0])].model_dump()
                    whole = layers.part_at(layer, *near.point())
                    return {
                        "layer": layer,
                        "at": near.point(),
                        "box": rectangle_of(whole.box),
                        "recipe": recipe,
                    }
        return None

    def proposals(self, layer: Layer) -> list[Answer]:
        found = parts(self.work.layers.region(f"proposed-{layer}"))[:_MOST_PROPOSALS]
        return [{"layer": layer, "at": part.point(), "box": rectangle_of(part.box)} for part in found]

    def step(self, action: Action) -> Answer:
        answer = self._steps.take(action)
        self.repairer.wake(_OUTLINE_S if isinstance(action, Click | Thin) else 0)
        return answer

    def undo(self) -> None:
        self.work.undo()
        self.repairer.wake()

    def redo(self) -> None:
        self.work.redo()
        self.repairer.wake()

    def cancel(self) -> None:
        self.repairer.pause()
        self._tasks.cancel()

    def resume(self) -> None:
        self.repairer.wake()

    def export(self, head: str | None) -> Answer:
        """Once the repairs are done. `head` is the id of the last step that the page knows of."""
        work = self.work
        if work.layers.holding("waiting"):
            self.repairer.wait()
        with work.held():
            layers, step = work.layers, work.store.head
            if head != work.store.head_id():
                raise Refusal("moved-on")
        if layers.holding("waiting"):
            raise Refusal("unfinished")
        with self._tasks.run("exporting") as task:
            self._toolbox.load_libraries()
            from inkmend.edit.exporting import export

            answer = export(work, layers, self.name, self._out, self._toolbox, task)
        with work.held(), work.store.transaction():
            work.store.set_fact("exported", step)
        return answer
