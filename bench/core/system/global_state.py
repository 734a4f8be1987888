"""Process-wide settings and random generators, kept apart between the caller, each method and the metrics.

Nothing here imports torch or OpenCV: a library that is not loaded has no state to keep.
"""

import os
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np


class _Setting(NamedTuple):
    get: Callable[[], Any]
    set: Callable[[Any], object]
    default: Any = None  # None where it depends on the machine


def _flag(owner: Any, name: str, default: object) -> _Setting:
    return _Setting(lambda: getattr(owner, name), lambda value: setattr(owner, name, value), default)


def _torch_settings(torch: Any) -> dict[str, _Setting]:
    """In the order of writing: a general precision, or one of the older interface, also sets those below."""

    def precision(path: str, default: str = "none") -> _Setting:
        return _flag(attrgetter(path)(torch), "fp32_precision", default)

    def autocast(kind: str) -> _Setting:
        return _Setting(
            lambda: torch.is_autocast_enabled(kind), lambda on: torch.set_autocast_enabled(kind, on), False
        )

    cudnn = torch.backends.cudnn
    return {
        "threads": _Setting(torch.get_num_threads, torch.set_num_threads),
        "dtype": _Setting(torch.get_default_dtype, torch.set_default_dtype, torch.float32),
        "device": _Setting(
            lambda: str(torch.get_default_device()),
            lambda name: torch.set_default_device(None if name == "cpu" else name),
            "cpu",
        ),
        "grad": _Setting(torch.is_grad_enabled, torch.set_grad_enabled, True),
        "cpu autocast": autocast("cpu"),
        "cuda autocast": autocast("cuda"),
        "deterministic": _Setting(
            lambda: (
                torch.are_deterministic_algorithms_enabled(),
                torch.is_deterministic_algorithms_warn_only_enabled(),
            ),
            lambda pair: torch.use_deterministic_algorithms(pair[0], warn_only=pair[1]),
            (False, False),
        ),
        "cudnn": _flag(cudnn, "enabled", True),
        "cudnn benchmark": _flag(cudnn, "benchmark", False),
        "cudnn deterministic": _flag(cudnn, "deterministic", False),
        "precision": precision("backends"),
        "cuda precision": precision("backends.cudnn"),
        "cudnn tf32": _flag(cudnn, "allow_tf32", True),
        "matmul": _Setting(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "highest"),
        "cuda convolutions": precision("backends.cudnn.conv", "tf32"),
        "cuda products": precision("backends.cuda.matmul"),
        "cpu convolutions": precision("backends.mkldnn.conv"),
        "cpu products": precision("backends.mkldnn.matmul"),
    }


def _settings() -> dict[str, _Setting]:
    settings = {"directory": _Setting(os.getcwd, os.chdir)}
    if cv2 := sys.modules.get("cv2"):
        settings["opencv threads"] = _Setting(cv2.getNumThreads, cv2.setNumThreads)
    if torch := sys.modules.get("torch"):
        settings |= _torch_settings(torch)
    return settings


def _value(setting: _Setting) -> Any:
    with suppress(RuntimeError):  # PyTorch's older interface to precision, once the newer contradicts it
        return setting.get()
    return None


def _write(values: dict[str, Any]) -> None:
    for name, setting in _settings().items():
        if (wanted := values.get(name, setting.default)) is not None and _value(setting) != wanted:
            setting.set(wanted)


class Settings:
    """The working directory, thread counts and PyTorch's switches. A new one has the libraries' defaults."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    @classmethod
    def current(cls) -> Self:
        settings = cls()
        settings._values = {name: _value(setting) for name, setting in _settings().items()}
        return settings

    @contextmanager
    def applied(self) -> Iterator[None]:
        """What the block changes is undone after it, and holds again in the next such block."""
        outer = self.current()
        try:
            _write(self._values)
            yield
        finally:
            self._values = self.current()._values
            _write(outer._values)


def gpu_precision() -> str:
    """Of float32 arithmetic on a GPU under the present settings, for a method's record."""
    backends = sys.modules["torch"].backends
    convolutions, products = (
        "TF32" if each.fp32_precision == "tf32" else "float32"
        for each in (backends.cudnn.conv, backends.cuda.matmul)
    )
    benchmark = "on" if backends.cudnn.benchmark else "off"
    return f"convolutions in {convolutions}, matrix products in {products}, cudnn.benchmark {benchmark}"


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        # `torch.manual_seed` would also leave a seed waiting for CUDA's start, which cannot be taken back.
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed)


@contextmanager
def generators_kept() -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        yield
