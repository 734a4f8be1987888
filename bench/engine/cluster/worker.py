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

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, InkmendError, MethodFailed
from inkmend.core.hashing import hash_of_set, our_files
from inkmend.core.networks.pretrained import offline
from inkmend.core.system.devices import Machine, processor_name
from inkmend.core.tracks import Track
from inkmend.engine.cases import Case, DamagedDataset, load_cases
from inkmend.engine.executor import LocalExecutor, Request, Task
from inkmend.engine.methods import MethodSettings, RunningMethod, build_methods
from inkmend.engine.options import DataOptions, RunOptions
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.specs import Spec
from inkmend.metrics.custom import UserMetric
from inkmend.metrics.scorer import Scorer
from inkmend.runs.record import MethodKey, MethodRecord


@dataclass(frozen=True)
class _Setup:
    """All that a worker is told. Paths are absolute."""

    data: DataOptions
    names_hash: str
    device: str
    offline: bool
    specs: list[Spec]
    files_hashes: dict[MethodKey, str]
    settings: MethodSettings
    guidance_identity: str | None
    metrics: list[str | UserMetric]


def worker_setup(
    options: RunOptions,
    data: DamagedDataset,
    methods: Sequence[RunningMethod],
    settings: MethodSettings,
    metrics: list[str | UserMetric],
) -> bytes:
    """As bytes, which the scheduler passes on without importing the user's code."""
    import cloudpickle

    specs = {each.named.spec.name: each.named.spec for each in methods}.values()
    guidance = settings.guidance
    located = GuidanceConfig(
        guidance.sketcher, _absolute(guidance.sketcher_weights), _absolute(guidance.segmenter)
    )
    setup = _Setup(
        data.located,
        hash_of_set(data.names),
        options.device.partition(":")[0],
        options.offline,
        [replace(spec, file=_absolute(spec.file), weights=_absolute(spec.weights)) for spec in specs],
        {each.key: each.named.files_hash() for each in methods},
        replace(settings, guidance=located),
        guidance.identity(),
        metrics,
    )
    try:
        return bytes(cloudpickle.dumps(setup))
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError) as error:
        raise BadInput(
            f"a method or metric cannot be sent to workers ({error}); give it as FILE.py:NAME"
        ) from error


def _absolute(path: Path | None) -> Path | None:
    return path.absolute() if path else None


def software() -> dict[str, str]:
    return {**Machine.versions(), "inkmend's code and weights": our_files()[:12]}


class WorkerExecutor(LocalExecutor):
    """Lives as a task's result, so the scheduler frees it when the client leaves, however it leaves."""

    def __init__(self, expected: dict[str, str], packed: bytes) -> None:
        self._problem: InkmendError | None = None
        self._records: dict[MethodKey, MethodRecord] = {}
        stack = ExitStack()
        weakref.finalize(self, stack.close)  # ends the processes of users' methods
        try:
            for name, version in software().items():
                if version != expected.get(name):
                    raise BadInput(
                        f"it has {name} {version} and the client has {expected.get(name)}; "
                        "start it again from the client's installation"
                    )
            setup = pickle.loads(packed)
            self._offline = setup.offline
            with offline(self._offline):
                self._set_up(setup, stack)
        except InkmendError as error:
            self._problem = error

    def _set_up(self, setup: _Setup, stack: ExitStack) -> None:
        same_files = "give every machine the same files, at the same paths"
        data, machine, settings = (
            DamagedDataset(setup.data, check=False, stains=Track.STAINS in setup.settings.tracks),
            Machine(setup.device),
            setup.settings,
        )
        if hash_of_set(data.names) != setup.names_hash:
            raise BadInput(f"it finds other paintings in {setup.data.dataset}; {same_files}")
        for spec in setup.specs:
            for path in (spec.file, spec.weights):
                if path and not path.exists():
                    raise BadInput(f"it has no {path}; {same_files}")
        guidance = settings.guidance
        if not all(map(Path.is_file, guidance.files)) or guidance.identity() != setup.guidance_identity:
            raise BadInput(f"it has another sketcher or segmenter; {same_files}")
        if not settings.directory.is_dir():
            settings = replace(settings, directory=Path.cwd())
        methods = build_methods(setup.specs, machine, settings, stack)
        for method in methods:
            if setup.files_hashes.get(method.key) != method.named.files_hash():
                raise BadInput(f"its {method.key[0]} has other code or weights; {same_files}")
        self._running = {method.key: method for method in methods}
        super().__init__(data, methods, Scorer(setup.metrics, machine.device, required=True), machine)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a worker's networks are neither spilled to disk nor moved")

    def answer(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call one of this class's functions. Our own errors are returned: dask would print a traceback."""
        if self._problem:
            return self._problem
        try:
            with offline(self._offline):
                return function(self, *arguments)
        except InkmendError as error:
            return error

    def devices(self, on_gpu: bool) -> tuple[str, str | None]:
        """The processor's name, and which GPU it uses, if any. A method's own process shares that."""
        torch = import_module("torch") if on_gpu else sys.modules.get("torch")
        gpu = str(torch.cuda.get_device_properties().uuid) if torch and torch.cuda.is_available() else None
        return processor_name(), gpu

    @cached_property
    def _first_case(self) -> Case:
        return load_cases(self._data, self._data.names[0])[0]

    def warm_up(self, method: MethodKey) -> MethodRecord:
        if method not in self._records:
            self._records[method] = self._running[method].warm_up(self._first_case)
        return self._records[method]

    def first_output(self, method: MethodKey) -> Image | str:
        """Once it is warm; or why there is none."""
        try:
            return (
                self.warm_up(method).failure or next(self._running[method].outputs([self._first_case])).image
            )
        except MethodFailed as error:
            return str(error)

    def read(self, task: Task) -> None:
        super().read(task)
        for request in task.requests:  # now, while it need not have a device to itself
            if not request.method.untouched:
                self._running[request.method.key].load()

    def restore(self, request: Request) -> None:
        wanted = request.method
        # A user's method may import PyTorch in its first call, which is then not seeded.
        if request.timed or not wanted.fingerprint:
            own = self.warm_up(wanted.key)
            if own.failure:
                self.result.failures[wanted.key] = own.failure
                return
            if request.timed and wanted.device not in (None, own.device):
                raise BadInput(
                    f"{own.name} would be timed on {own.device}, but the run's times are from "
                    f"{wanted.device}; use one kind of device, or leave latency out of --metrics"
                )
        super().restore(request)
