"""What the guided tracks are given of each original."""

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
    """The guidance of the undamaged originals, read once for all methods and cells, with what it cost."""

    def __init__(self, machine: Machine, guidance: GuidanceConfig) -> None:
        import torch

        from inkmend.methods.guidance.guide import Guide

        with harness_work("loading the guidance networks"):
            self._guide = Guide(torch.device(machine.device()), guidance)
        self._read: dict[str, tuple[Guidance, float]] = {}

    def of(self, cases: Sequence[Case]) -> list[tuple[Guidance, float]]:
        """In plain float32, so that methods are given the same maps on any card."""
        from inkmend.metrics.network import full_precision

        read = {case.image: self._read[case.image] for case in cases if case.image in self._read}
        for case in cases:
            if case.image not in read:
                reading = partial(self._guide.read, case.painting.image, case.painting.labels)
                with harness_work(f"reading the maps of {case.image}"), full_precision(self._guide.device):
                    read[case.image] = timed(reading)
        self._read = read
        return [read[case.image] for case in cases]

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
