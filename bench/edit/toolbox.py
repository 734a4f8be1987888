"""The methods and networks that the editor works with. Each is loaded on first use, and kept."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.system.devices import Machine, resolve_device
from inkmend.core.tracks import Track
from inkmend.edit.options import EditOptions
from inkmend.edit.recipes import CLEANER, Recipe
from inkmend.edit.refusals import Refusal
from inkmend.methods.registry import entries, shipped_weights
from inkmend.methods.specs import Spec, parse_spec, parse_specs
from inkmend.methods.user.process import open_restorer
from inkmend.restore.jobs import RestoreOptions
from inkmend.restore.record import RestorationSettings

if TYPE_CHECKING:
    from inkmend.detect.clicks import ClickSelector
    from inkmend.methods.cleaning.method import CleanerMethod
    from inkmend.methods.detection.network import Detector
    from inkmend.restore.filling import Filler

Tool = TypeVar("Tool")

DEFAULT_METHOD = "texture-transfer"
CLASS_METHOD = "ssgr-map"


class Toolbox:
    def __init__(self, options: EditOptions) -> None:
        self.machine = Machine(options.device)
        # For the values that `bench restore` has by default. No file is named through it.
        self.options = RestoreOptions.checked({"image": Path(), "out": Path(), "seed": options.seed})
        self._own = {spec.name: spec for spec in parse_specs(options.method)} if options.method else {}
        ours = {entry.name: entry.description for entry in entries() if entry.ready and not entry.cleans}
        del ours["bench-restore"]  # the editor already fills as that command does
        # The page can only choose from these names, so it cannot make the server run a file.
        self.methods = dict.fromkeys([*self._own, DEFAULT_METHOD], "") | ours
        self._loaded: dict[tuple[str, ...], Any] = {}
        self._loading = threading.RLock()  # two threads that import torch at once can each see half of it
        self._processes = ExitStack()

    def close(self) -> None:
        self._processes.close()

    def offered(self, name: str) -> str:
        if name not in self.methods:
            raise unknown_name("method", name, self.methods)
        return name

    def reads_classes(self, name: str) -> bool:
        spec = self._spec(name)
        return spec.entry.guided if spec.entry and spec.built_in else self.filler(name).reads_maps

    def filler(self, name: str) -> "Filler":
        def load() -> "Filler":
            from inkmend.restore.filling import Filler

            method = self._processes.enter_context(open_restorer(self._spec(name), self.machine))
            if not {Track.INPAINT, Track.GUIDED} & set(method.tracks):
                raise BadInput(f"{name} fills no losses.")
            return Filler(method, self.options.tile, self.options.seed)

        return self._once(load, "filler", name)

    def load_libraries(self) -> None:
        """Those that repair and export. They take a second, for which the first picture need not wait."""
        self._once(lambda: import_module("inkmend.edit.exporting"), "libraries")

    def warm_up(self) -> None:
        """So that the first stroke is filled as soon as any other."""
        self.load_libraries()
        first = next(iter(self.methods))
        self.filler(first)
        self.signed(Recipe(method=first))

    def cleaner(self) -> "CleanerMethod":
        def load() -> "CleanerMethod":
            from inkmend.methods.cleaning.method import CleanerMethod

            return CleanerMethod(None, self.machine.device())

        return self._once(load, "cleaner")

    def detector(self) -> "Detector":
        def load() -> "Detector":
            from inkmend.methods.detection.network import load_network

            return load_network(resolve_device(self.machine.device()), None)

        return self._once(load, "detector")

    def selector(self) -> "ClickSelector":
        def load() -> "ClickSelector":
            if not find_spec("transformers"):
                raise Refusal("no-clicks", 'pip install ".[select]"')
            from inkmend.detect.clicks import ClickSelector

            return ClickSelector(self.machine.device())

        return self._once(load, "selector")

    def signed(self, recipe: Recipe) -> Recipe:
        """With the identity of the code and weights that carry it out."""
        if recipe.copied_from:
            return Recipe(method=recipe.method, copied_from=recipe.copied_from)
        if recipe.method == CLEANER:
            settings = self.settings(cleaning=True)
            return recipe.changed(
                weights_sha256=settings.cleaner_sha256, fingerprint=settings.cleaner_fingerprint
            )
        settings = self._once(
            lambda: RestorationSettings.of(self.options, self._spec(recipe.method)), "settings", recipe.method
        )
        return recipe.changed(**settings.model_dump(include={"weights_sha256", "fingerprint", "seed"}))

    def settings(self, cleaning: bool) -> RestorationSettings:
        """Those that all repairs share."""
        cleaner = shipped_weights(CLEANER) if cleaning else None
        return self._once(
            lambda: RestorationSettings.of(self.options, None, cleaner), "shared", str(cleaning)
        )

    def _spec(self, name: str) -> Spec:
        if name not in self.methods:
            raise Refusal("no-method", name)
        return self._own.get(name) or parse_spec(name)

    def _once(self, load: Callable[[], Tool], *key: str) -> Tool:
        if key not in self._loaded:
            with self._loading:
                if key not in self._loaded:
                    self._loaded[key] = load()
        return self._loaded[key]
