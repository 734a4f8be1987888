"""A user's method in a process of its own, which is sent only problems: the caller's side.

`inkmend.methods.user.server` is the other side. They exchange pickles over its standard input and output.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from inkmend.core.arrays import Image
from inkmend.core.errors import InkmendError, MethodFailed
from inkmend.core.networks.pretrained import is_offline
from inkmend.core.system.devices import Machine
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE, GuidanceConfig
from inkmend.methods.interface import Problem, Track
from inkmend.methods.restorer import Profile, Restorer, load_restorer
from inkmend.methods.specs import Spec

_PIPE_BYTES = 1 << 20  # the most that Linux grants by default; a problem of 256x256 then takes one write
_EXIT_S = 10  # for its exit handlers


class ProcessRestorer(Restorer):
    """After a crash, the next call starts it again."""

    def __init__(self, spec: Spec, device: str, directory: Path) -> None:
        # One that crashes as it loads cannot say its tracks, and fails in all that are asked for.
        super().__init__(spec, tuple(Track), None, None)
        self._directory = directory
        self._process: subprocess.Popen[bytes] | None = None
        self._start_message = spec, device, is_offline(), sys.path if spec.entry else []
        self._load_failure: str | None = None
        try:
            self._start()
        except MethodFailed as error:
            self._load_failure = str(error)

    def timed(self, problems: Sequence[Problem]) -> tuple[list[Image], float]:
        return self._call("timed", problems)

    def profiled(self, problems: Sequence[Problem]) -> tuple[list[Image], Profile]:
        return self._call("profiled", problems)

    def counted(self, problems: Sequence[Problem]) -> dict[str, float]:
        return self._call("counted", problems)

    def close(self) -> None:
        self._stop(_EXIT_S)

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "inkmend.methods.user.server", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._directory,
            start_new_session=True,  # Ctrl-C is for the caller, which then ends it and all that it started
        )
        if sys.platform == "linux":
            import fcntl

            with suppress(PermissionError):  # past the user's quota of pipe memory; it is only slower
                for pipe in filter(None, (self._process.stdin, self._process.stdout)):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        try:
            self.tracks, self.weights_sha256, self.card = self._ask(self._start_message)
        except InkmendError as error:
            self.close()
            if isinstance(error, MethodFailed):
                raise MethodFailed(f"{error} while it was loaded") from error
            raise

    def _call(self, name: str, problems: Sequence[Problem]) -> Any:
        if self._load_failure:
            raise MethodFailed(self._load_failure)
        if self._process is None:
            self._start()
        return self._ask((name, problems))

    def _ask(self, message: object) -> Any:
        process = self._process
        assert process
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump(message, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.close()
            raise MethodFailed(_ending(process.returncode)) from error
        except BaseException:
            self._stop(0)
            raise
        if isinstance(answer, InkmendError):
            raise answer
        return answer

    def _stop(self, patience_s: float) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        with suppress(OSError, subprocess.TimeoutExpired), process:
            try:
                assert process.stdin
                with suppress(OSError):
                    process.stdin.close()
                process.wait(patience_s)
            finally:
                process.kill()
                if sys.platform != "win32":
                    os.killpg(process.pid, signal.SIGKILL)


def _ending(status: int) -> str:
    if status >= 0:
        return f"ended its process with exit status {status}"
    if -status == signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    return f"crashed ({signal.strsignal(-status)})"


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
