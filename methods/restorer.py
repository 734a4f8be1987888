"""Loading a method, and calling it under the contract: whatever it does wrong becomes MethodFailed."""

import copy
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput, InkmendError, MethodFailed, OutOfGpuMemory, is_out_of_gpu_memory
from inkmend.core.references import option_value
from inkmend.core.system.devices import processor_name
from inkmend.core.system.global_state import Settings, generators_kept, gpu_precision, seed_generators
from inkmend.core.system.latency import timed, usage_of
from inkmend.core.user_files import UserFile, describe_error
from inkmend.methods.fingerprint import fingerprint
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE, GuidanceConfig
from inkmend.methods.interface import Method, Problem, Track, accepted
from inkmend.methods.networks.card import Card, UserCheckpoint
from inkmend.methods.specs import Spec


class Profile(NamedTuple):
    """Where a call ran, under the names of `MethodRecord`."""

    device: str
    peak_memory_mb: float | None
    precision: str | None


@dataclass
class Restorer:
    """A method in this process or in one of its own."""

    spec: Spec
    tracks: tuple[Track, ...]
    weights_sha256: str | None
    card: Card | UserCheckpoint | None

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def fingerprint(self) -> str:
        """Empty for a user's method, which may depend on anything."""
        return fingerprint(self.spec) if self.spec.built_in else ""

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        """The method's whole output for each problem, not yet composited."""
        return self.timed(problems)[0]

    def timed(self, problems: Sequence[Problem]) -> tuple[list[Image], float]:
        """With the milliseconds that the method itself took."""
        raise NotImplementedError

    def profiled(self, problems: Sequence[Problem]) -> tuple[list[Image], Profile]:
        raise NotImplementedError

    def counted(self, problems: Sequence[Problem]) -> dict[str, float]:
        """Those of `params` and `flops` that can be known."""
        raise NotImplementedError

    def close(self) -> None:
        """End its process, if it has one. A later call starts another."""


@dataclass
class LocalRestorer(Restorer):
    method: Method
    settings: Settings | None = field(default_factory=Settings)  # None where it has the process to itself

    def timed(self, problems: Sequence[Problem]) -> tuple[list[Image], float]:
        with _apart(self.settings):
            return self._checked(problems)

    def profiled(self, problems: Sequence[Problem]) -> tuple[list[Image], Profile]:
        with _apart(self.settings):
            (images, _), usage = usage_of(partial(self._checked, problems))
            precision = gpu_precision() if usage.gpus else None
        declared = getattr(self.method, "device_name", None)
        if not usage.gpus and isinstance(declared, str):  # its memory is beyond PyTorch's sight
            return images, Profile(declared, None, None)
        return images, Profile(usage.gpus or processor_name(), usage.peak_memory_mb, precision)

    def counted(self, problems: Sequence[Problem]) -> dict[str, float]:
        if "torch" not in sys.modules:
            return {}
        from inkmend.core.system.cost import count

        # It has just restored these, so a failure here is the counting's.
        with _apart(self.settings), suppress(MethodFailed):
            return count(partial(self._checked, problems))
        return {}

    def _checked(self, problems: Sequence[Problem]) -> tuple[list[Image], float]:
        handed, images, total_ms = copy.deepcopy(list(problems)), [], 0.0
        batches = [[each] for each in handed] if isinstance(self.method, Function) else [list(handed)]
        for batch in batches:
            if not self.spec.built_in:  # a plain function has no other way to be repeatable
                seed_generators(batch[0].seed)
            count = len(batch)
            outputs, milliseconds = self._call(batch)
            # A method may hand back a buffer that it will fill again.
            images += [output.copy() for output in accepted(outputs, problems[0].damaged.shape, count)]
            total_ms += milliseconds
        for ours, theirs in zip(problems, handed, strict=True):
            if not (np.array_equal(ours.damaged, theirs.damaged) and np.array_equal(ours.hole, theirs.hole)):
                raise MethodFailed("wrote into its input; work on a copy")
        return images, total_ms

    def _call(self, batch: list[Problem]) -> tuple[object, float]:
        try:
            return timed(partial(self.method.restore, batch))
        except BadInput:  # a network that does not follow the conventions given for it
            raise
        except (Exception, SystemExit) as error:
            failure = f"raised {describe_error(error)}"
            if not is_out_of_gpu_memory(error):
                raise MethodFailed(failure) from error
        sys.modules["torch"].cuda.empty_cache()  # only now has the error let go of its tensors
        raise OutOfGpuMemory(failure)


@contextmanager
def _apart(settings: Settings | None) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))  # stdout is for the tables
        if settings:
            stack.enter_context(settings.applied())
            stack.enter_context(generators_kept())
        yield


def load_restorer(
    spec: Spec, device: Callable[[], str], guidance: GuidanceConfig = DEFAULT_GUIDANCE
) -> LocalRestorer:
    """In this process. `device` is asked only by a network, since finding a GPU means importing torch.

    A built-in method works under the libraries' default settings. A user's begins with the caller's.
    """
    entry = spec.entry
    if entry is None or entry.plugin:
        settings = None if spec.given is None else Settings.current()
        with _apart(settings):
            seed_generators(0)
            users, tracks, card = _load_user_method(spec, device)
        return LocalRestorer(spec, tracks, spec.weights_hash(), card, users, settings)
    with _apart(Settings()):
        target = pkgutil.resolve_name(entry.target)
        weights: Any = spec.weights
        if spec.untrained:
            from inkmend.methods.networks.checkpoint import RandomWeights

            seed_generators(0)
            weights = RandomWeights.of(entry, spec.untrained)
        if weights is None:
            method: Any = target() if inspect.isclass(target) else Function(target)
            return LocalRestorer(spec, entry.tracks, None, None, method)
        more: list[object] = [spec.options] if entry.guided or entry.pipeline else []
        if entry.guided:
            more.append(guidance)
        method, card = target(weights, device(), *more)
    return LocalRestorer(spec, entry.tracks, spec.weights_hash(), card, method)


class Function:
    """`function(image, hole)` as a method."""

    tracks = (Track.INPAINT,)

    def __init__(self, function: Callable[[Image, Hole], Image]) -> None:
        self.function, self.device_name = function, getattr(function, "device_name", None)

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        return [self.function(problem.damaged, problem.hole) for problem in problems]


def _load_user_method(
    spec: Spec, device: Callable[[], str]
) -> tuple[Method, tuple[Track, ...], Card | UserCheckpoint | None]:
    """The method, the tracks that it declares, and what is known of a network's weights."""
    try:
        found = _find(spec)
        if _is_network(spec, found):
            from inkmend.methods.user_network import load_network

            network, card = load_network(spec, found, device())
            return network, network.tracks, card
        arguments = {key: option_value(value) for key, value in spec.options.items()}
        target: Any = found(**arguments) if inspect.isclass(found) else found
    except InkmendError:
        raise
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot load {spec.name}: {describe_error(error)}") from error
    if not hasattr(target, "restore") and not callable(target):
        raise BadInput(f"{spec.name} is not a function, an nn.Module or a class with a `restore` method")
    method = target if hasattr(target, "restore") else Function(target)
    declared = [Track.STAINS if spec.stains else Track.INPAINT]
    if method is target:
        declared = getattr(method, "tracks", declared)
    if not declared or not set(declared) <= set(Track):
        raise BadInput(f"{spec.name} declares the tracks {declared!r}; give a list from: {', '.join(Track)}")
    return method, tuple(map(Track, declared)), None


def _is_network(spec: Spec, found: Any) -> bool:
    """A module or its class; or, since it is given weights or options, a function that builds one."""
    if spec.weights or (spec.options and not inspect.isclass(found)):
        return True
    if "torch" not in sys.modules or hasattr(found, "restore"):
        return False
    from torch import nn

    from inkmend.methods.user_network import Network

    return issubclass(found if inspect.isclass(found) else type(found), nn.Module | Network)


def _find(spec: Spec) -> Any:
    if spec.entry:
        return pkgutil.resolve_name(spec.entry.target)
    if spec.file is None:
        return spec.given
    file = UserFile(spec.file)
    file.install()  # for good, since the process is its own
    return file.get(spec.attribute)
