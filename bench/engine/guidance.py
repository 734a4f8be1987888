"""What the guided tracks are given of each original, and guided repainting of each stained picture."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from inkmend.core.errors import BadInput, is_out_of_gpu_memory
from inkmend.core.system.devices import Machine
from inkmend.core.system.global_state import Settings
from inkmend.core.system.latency import timed
from inkmend.engine.cases import Case
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.interface import Guidance


class OriginalGuidance:
    """Read once for all methods, and from an original once for all cells too, with what it cost."""

    def __init__(self, machine: Machine, guidance: GuidanceConfig) -> None:
        import torch

        from inkmend.methods.guidance.guide import Guide

        with harness_work("loading the guidance networks"):
            self._guide = Guide(torch.device(machine.device()), guidance)
        self._read: dict[object, tuple[Guidance, float]] = {}

    def of(self, cases: Sequence[Case]) -> list[tuple[Guidance, float]]:
        """In plain float32, so that methods are given the same maps on any card."""
        from inkmend.metrics.network import full_precision

        keys = [case.image if case.stained is None else case.name for case in cases]
        read: dict[object, tuple[Guidance, float]] = {
            key: self._read[key] for key in keys if key in self._read
        }
        for key, case in zip(keys, cases, strict=True):
            if key not in read:
                labels = case.painting.labels if case.stained is None else None  # they are the original's
                reading = partial(self._guide.read, case.picture, labels)
                with harness_work(f"reading the maps of {case.image}"), full_precision(self._guide.device):
                    read[key] = timed(reading)
        self._read = read
        return [read[key] for key in keys]

    def forget(self) -> None:
        self._read = {}


@contextmanager
def harness_work(task: str) -> Iterator[None]:
    """For the harness's own networks: the libraries' default settings, and one line if a GPU is too small."""
    try:
        with Settings().applied():
            yield
    except RuntimeError as error:
        if not is_out_of_gpu_memory(error):
            raise
        raise BadInput(
            f"the GPU ran out of memory while {task}; lower --size, run fewer methods at once, "
            "or use --device cpu"
        ) from error
