"""An executor on a worker, and the checks that it would give the scores that the client would."""

import pickle
import sys
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from inkmend.core.errors import BadInput, InkmendError
from inkmend.core.hashing import hash_of_set, our_files
from inkmend.core.networks.pretrained import offline
from inkmend.core.system.devices import Machine, processor_name
from inkmend.engine.damaged import DamagedDataset
from inkmend.engine.executor import LocalExecutor
from inkmend.engine.manifest import Case
from inkmend.engine.methods import MethodKey
from inkmend.engine.options import DataOptions, RunOptions
from inkmend.engine.running import Conditions, RunningMethod, build_methods
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.specs import Spec
from inkmend.metrics.custom import UserMetric
from inkmend.metrics.scorer import Scorer


@dataclass(frozen=True)
class _Terms:
    """All that a worker is told. Paths are absolute."""

    data: DataOptions
    names: str  # their hash
    options: dict[str, Any]
    specs: list[Spec]
    files: dict[MethodKey, str]
    conditions: Conditions
    guidance_identity: str | None
    metrics: list[str | UserMetric]


@dataclass(frozen=True)
class WorkerSetup:
    """The client's side of a run."""

    options: RunOptions
    data: DamagedDataset
    methods: Sequence[RunningMethod]
    conditions: Conditions
    metrics: list[str | UserMetric]
    first: Callable[[], Case]

    @cached_property
    def packed(self) -> bytes:
        """As bytes, which the scheduler passes on without importing the user's code."""
        import cloudpickle

        specs = {each.source.spec.name: each.source.spec for each in self.methods}.values()
        guidance = self.conditions.guidance
        located = GuidanceConfig(
            guidance.sketcher, _absolute(guidance.sketcher_weights), _absolute(guidance.segmenter)
        )
        terms = _Terms(
            self.data.located,
            hash_of_set(self.data.names),
            self.options.model_dump(include={"device", "offline"}),
            [replace(spec, file=_absolute(spec.file), weights=_absolute(spec.weights)) for spec in specs],
            {each.key: each.source.files for each in self.methods},
            replace(self.conditions, guidance=located),
            guidance.identity(),
            self.metrics,
        )
        try:
            return bytes(cloudpickle.dumps(terms))
        except (TypeError, ValueError, RuntimeError, pickle.PicklingError) as error:
            raise BadInput(
                f"a method or metric cannot be sent to workers ({error}); give it as FILE.py:NAME"
            ) from error


def _absolute(path: Path | None) -> Path | None:
    return path and path.absolute()


def software() -> dict[str, str]:
    return {**Machine.versions(), "inkmend's code and weights": our_files()[:12]}


class WorkerExecutor:
    """Lives as a task's result, so the scheduler frees it when the client leaves, however it leaves."""

    def __init__(self, expected: dict[str, str], packed: bytes) -> None:
        self._problem: InkmendError | None = None
        self._offline = False
        weakref.finalize(self, (stack := ExitStack()).close)  # ends the processes of users' methods
        try:
            for name, version in software().items():
                if version != (wanted := expected.get(name)):
                    raise BadInput(
                        f"it has {name} {version} and the client has {wanted}; "
                        "start it again from the client's installation"
                    )
            terms = pickle.loads(packed)
            self._offline = terms.options["offline"]
            with offline(self._offline):
                self._executor = _set_up(terms, stack)
        except InkmendError as error:
            self._problem = error

    def __reduce__(self) -> NoReturn:
        raise TypeError("a worker's networks are neither spilled to disk nor moved")

    def answer(self, name: str, *arguments: Any) -> Any:
        """Our own errors are returned: dask would print them with a traceback."""
        if self._problem:
            return self._problem
        try:
            with offline(self._offline):
                return _place(*arguments) if name == "place" else getattr(self._executor, name)(*arguments)
        except InkmendError as error:
            return error


def _place(on_gpu: bool) -> tuple[str, str | None]:
    """The processor's name, and which GPU it has taken to, if any. A method's own process shares that."""
    torch = import_module("torch") if on_gpu else sys.modules.get("torch")
    card = str(torch.cuda.get_device_properties().uuid) if torch and torch.cuda.is_available() else None
    return processor_name(), card


def _set_up(terms: _Terms, stack: ExitStack) -> LocalExecutor:
    options, conditions = terms.options, terms.conditions
    data, machine = (DamagedDataset(terms.data, check=False), Machine(options["device"].partition(":")[0]))
    if hash_of_set(data.names) != terms.names:
        raise BadInput(f"it finds other paintings in {terms.data.dataset}; give every machine the same files")
    for path in (path for spec in terms.specs for path in (spec.file, spec.weights) if path):
        if not path.exists():
            raise BadInput(f"it has no {path}; give every machine the same files, at the same paths")
    guidance = conditions.guidance
    if not all(map(Path.is_file, guidance.files)) or guidance.identity() != terms.guidance_identity:
        raise BadInput("it has another sketcher or segmenter; give every machine the same files")
    if not conditions.directory.is_dir():
        conditions = replace(conditions, directory=Path.cwd())
    methods = build_methods(terms.specs, machine, conditions, stack)
    for each in methods:
        if terms.files.get(each.key) != each.source.files:
            raise BadInput(f"its {each.key[0]} has other code or weights; give every machine the same files")
    return LocalExecutor(data, methods, Scorer(terms.metrics, machine.device, required=True), machine)
