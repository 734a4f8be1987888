"""A user's method in a process of its own, which is sent only problems."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inkmend.core.arrays import Image
from inkmend.core.errors import InkmendError, MethodFailed
from inkmend.core.networks.pretrained import is_offline, offline
from inkmend.core.system.children import Child, ChildEnded
from inkmend.core.system.devices import Machine
from inkmend.core.user_files import describe_error
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE, GuidanceConfig
from inkmend.methods.interface import Problem, Track
from inkmend.methods.restorer import Profile, Restorer, load_restorer
from inkmend.methods.specs import Spec


@dataclass
class _Host:
    """Sent to the child, where it keeps the loaded method."""

    spec: Spec
    device: str
    is_offline: bool
    callers_path: list[str]  # on which a package's method may lie

    def answer(self, action: str, *arguments: Any) -> Any:
        try:
            with offline(self.is_offline):
                if action != "load":
                    return getattr(self._restorer, action)(*arguments)
                sys.path += [folder for folder in self.callers_path if folder not in sys.path]
                self._restorer: Restorer = load_restorer(self.spec, Machine(self.device).device)
                return self._restorer.tracks, self._restorer.weights_sha256, self._restorer.card
        except InkmendError:
            raise
        except Exception as error:  # its class may be unknown to the caller
            raise MethodFailed(f"raised {describe_error(error)}") from error


class ProcessRestorer(Restorer):
    """After a crash, the next call starts it again."""

    def __init__(self, spec: Spec, device: str, directory: Path) -> None:
        # One that crashes as it loads cannot say its tracks, and fails in all that are asked for.
        super().__init__(spec, tuple(Track), None, None)
        self._host = _Host(spec, device, is_offline(), sys.path if spec.entry else [])
        self._directory = directory
        self._child: Child | None = None
        self._load_failure: str | None = None
        try:
            self._start()
        except MethodFailed as error:
            self._load_failure = str(error)

    def timed(self, problems: Sequence[Problem]) -> tuple[list[Image], float]:
        return self._ask("timed", problems)

    def profiled(self, problems: Sequence[Problem]) -> tuple[list[Image], Profile]:
        return self._ask("profiled", problems)

    def counted(self, problems: Sequence[Problem]) -> dict[str, float]:
        return self._ask("counted", problems)

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = None

    def _start(self) -> Child:
        self._child = child = Child(directory=self._directory)
        try:
            self.tracks, self.weights_sha256, self.card = child.call(self._host.answer, "load")
        except BaseException as error:
            self.close()
            if isinstance(error, ChildEnded | MethodFailed):
                raise MethodFailed(f"{error} while it was loaded") from error
            raise
        return child

    def _ask(self, action: str, problems: Sequence[Problem]) -> Any:
        if self._load_failure:
            raise MethodFailed(self._load_failure)
        child = self._child or self._start()
        try:
            return child.call(self._host.answer, action, problems)
        except ChildEnded as error:
            self.close()
            raise MethodFailed(str(error)) from error


@contextmanager
def open_restorer(
    spec: Spec, machine: Machine, guidance: GuidanceConfig = DEFAULT_GUIDANCE, directory: Path | None = None
) -> Iterator[Restorer]:
    """A method in a file or in another package gets its own process, which starts in `directory`, or here."""
    if spec.built_in or spec.given is not None:
        yield load_restorer(spec, machine.device, guidance)
    else:
        with closing(ProcessRestorer(spec, machine.requested, directory or Path.cwd())) as restorer:
            yield restorer
