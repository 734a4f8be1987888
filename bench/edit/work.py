"""An open scan with its saved work. A change is saved first and shown second, so what is shown is safe."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from inkmend.core.hashing import sha256_of
from inkmend.datasets.scans import read_scan
from inkmend.edit.layers import Key, Layers, keys_over
from inkmend.edit.recipes import Recipes
from inkmend.edit.refusals import Refusal
from inkmend.edit.regions import Region
from inkmend.edit.store import Store, read_facts
from inkmend.restore.tiles import Box

Result = TypeVar("Result")
Status = Literal["new", "begun", "done"]

_revisions = itertools.count(1)  # shared, so that a scan that is opened again repeats none


class Work:
    def __init__(self, path: Path, folder: Path) -> None:
        """`folder` has a file for each version that the scan has had, so a changed scan spoils no work."""
        self._stamp = _stamp(path)
        scan = read_scan(path)
        self.scan = scan.with_used_range(~scan.transparent())
        self.sha256 = sha256_of(path)
        self.lock = threading.RLock()
        self.closed = False
        self.notice: str | None = None  # on a scan that has changed since it was last opened
        self.opening = self.revision = next(_revisions)
        self.revisions: dict[Key, int] = {}  # at which each block last changed
        self.repainted: dict[Key, int] = {}  # and at which its samples did
        self.layers = Layers(self.scan)

        folder.mkdir(parents=True, exist_ok=True)
        self.store = Store(folder / f"{self.sha256[:16]}.sqlite")
        try:
            self._load()
        except BaseException:
            self.store.close()
            raise

    def _load(self) -> None:
        store = self.store
        self.recipes = Recipes(store.recipes())
        self._show(store.at_step(self.layers, 0, store.head))
        earlier, known = _latest(store.path.parent, but=store.path), store.fact("stamp")
        if earlier and (facts := read_facts(earlier)).get("head"):
            if known:
                self.notice = "changed-back" if _latest(earlier.parent) == earlier else None
            elif tuple(facts["shape"]) == self.layers.shape:
                self._carry_over(earlier)
                self.notice = "changed-kept"
            else:
                self.notice = "changed-size"
        if known != self._stamp or self.notice:
            with store.transaction():
                store.set_fact("stamp", self._stamp)
                store.set_fact("shape", self.layers.shape)

    def _carry_over(self, path: Path) -> None:
        """The marks and guides. The repairs were made from other pixels, and are made again."""
        with closing(Store(path)) as earlier:
            saved, self.recipes = self.recipes.saved, Recipes(earlier.recipes())
            self.recipes.saved = saved
            blocks = earlier.marks()

        def copy(layers: Layers) -> None:
            layers.blocks.update(blocks)
            for key in blocks:
                box = layers.box(key)
                layers.paint(
                    "waiting", Region(box, layers.marked("loss", box) | layers.marked("stain", box)), True
                )

        self.step("", "carry-over", copy)

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self.store.close()

    @property
    def scan_changed(self) -> bool:
        """Since it was opened."""
        try:
            return _stamp(self.scan.path) != self._stamp
        except OSError:
            return True

    def step(self, identity: str, action: str, change: Callable[[Layers], Result]) -> Result:
        """Save what `change` does to the layers. It replaces the current step if that has this `identity`."""
        with self.held():
            after, before = self.base_of(identity)
            layers = before.copy()
            result = change(layers)
            changed = layers.differing(before)
            if changed or after != self.store.head:
                with self._saving():
                    self.store.begin_step(after, identity, action)
                    self.store.add_blocks(layers, changed)
                self._show(layers)
            return result

    def base_of(self, identity: str) -> tuple[int, Layers]:
        """The step on which one of this `identity` would build, with its layers."""
        with self.held():
            head = self.store.head
            if identity != self.store.head_id():
                return head, self.layers
            before = self.store.step_before()
            return before, self.store.at_step(self.layers, head, before)

    def amend(self, start: Layers, box: Box, change: Callable[[Layers], None]) -> None:
        """Add a repair to the current step, unless the `box` that it read has changed since `start`."""
        with self.held():
            if self.unchanged(start, box):
                layers = self.layers.copy()
                change(layers)
                with self._saving():
                    self.store.add_blocks(layers, layers.differing(self.layers))
                self._show(layers)

    def unchanged(self, start: Layers, box: Box) -> bool:
        now = self.layers
        return all(now.blocks.get(key) is start.blocks.get(key) for key in keys_over(box))

    def undo(self) -> None:
        with self.held():
            self._move(self.store.step_before())

    def redo(self) -> None:
        with self.held():
            self._move(self.store.step_after() or self.store.head)

    @property
    def status(self) -> Status:
        with self.held():
            return _status(self.store.head, self.store.fact("exported"))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other threads from changing it."""
        with self.lock:
            if self.closed:
                raise Refusal("closed")
            yield

    def _move(self, step: int) -> None:
        if step != self.store.head:
            layers = self.store.at_step(self.layers, self.store.head, step)
            with self._saving():
                self.store.set_fact("head", step)
            self._show(layers)

    @contextmanager
    def _saving(self) -> Iterator[None]:
        with self.store.transaction():
            for number in range(self.recipes.saved + 1, len(self.recipes) + 1):
                self.store.add_recipe(number, self.recipes[number].model_dump_json())
            yield
        self.recipes.saved = len(self.recipes)

    def _show(self, layers: Layers) -> None:
        self.revision = next(_revisions)
        for key in layers.differing(self.layers):
            self.revisions[key] = self.revision
            if layers.blocks.get(key, {}).get("samples") is not self.layers.blocks.get(key, {}).get(
                "samples"
            ):
                self.repainted[key] = self.revision
        self.layers = layers


def saved_status(path: Path, folder: Path) -> Status:
    """Of a scan that is not open, without reading it."""
    latest = _latest(folder)
    facts = read_facts(latest) if latest else {}
    same = path.exists() and facts.get("stamp") == _stamp(path)
    return _status(facts.get("head", 0), facts.get("exported") if same else None)


def _status(head: int, exported: int | None) -> Status:
    return "done" if exported == head else "begun" if head else "new"


def _latest(folder: Path, but: Path | None = None) -> Path | None:
    return max(
        (path for path in folder.glob("*.sqlite") if path != but),
        key=lambda path: path.stat().st_mtime_ns,
        default=None,
    )


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
