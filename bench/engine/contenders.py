"""A contender is one row of a table: a method in a track."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Protocol

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.progress import note
from inkmend.core.seeds import derive_seed
from inkmend.engine.latency import peak_memory_mb, timed
from inkmend.engine.machine import Machine
from inkmend.engine.survey import Case, content_hash, hash_of_set
from inkmend.methods.contract import composite, pose
from inkmend.methods.interface import Guidance, Problem, Track
from inkmend.methods.restorer import Restorer
from inkmend.reports.record import MethodRecord


@dataclass(frozen=True)
class Output:
    image: Image  # as it is scored
    latency_ms: float | None = None


class Contender(Protocol):
    def enter(self, first: Case) -> MethodRecord:
        """Get ready, and say what it is. The record has a `failure` if it cannot take part."""

    def outputs(self, cases: Sequence[Case]) -> Iterator[Output]:
        """One for each case, in order. MethodFailed names the image."""


class Maps:
    """The guidance of the undamaged originals, read once for all methods and cells, with what it cost."""

    def __init__(self, machine: Machine) -> None:
        import torch

        from inkmend.methods.guidance.guide import Guide

        self._guide = Guide(torch.device(machine.device()))
        self._read: dict[str, tuple[Guidance, float]] = {}

    def of(self, cases: Sequence[Case]) -> list[tuple[Guidance, float]]:
        read = {case.image: self._read[case.image] for case in cases if case.image in self._read}
        for case in cases:
            if case.image not in read:
                read[case.image] = timed(partial(self._guide.read, case.painting.image, case.painting.labels))
        self._read = read
        return [read[case.image] for case in cases]

    def forget(self) -> None:
        self._read = {}


@dataclass(frozen=True)
class RunningMethod:
    restorer: Restorer
    track: Track
    maps: Maps | None  # None in the inpaint track
    machine: Machine
    seed: int
    batch_size: int

    def enter(self, first: Case) -> MethodRecord:
        restorer, card = self.restorer, self.restorer.card
        record = MethodRecord(
            name=restorer.name,
            track=self.track,
            fingerprint=restorer.fingerprint,
            weights_sha256=restorer.weights_sha256,
            preset=card.preset if card else None,
            parameters=card.parameters if card else None,
            budget=card.budget if card else None,
            batch_size=self.batch_size,
        )

        def warm_up() -> Output:
            output, *_ = self.outputs([first] * self.batch_size)
            if self.maps:  # or the first timed call would be charged for a cold reading
                self.maps.forget()
            return output

        try:
            allocations = _gpu_allocations()
            probe = warm_up()
            on_gpu = _gpu_allocations() > allocations
            memory = peak_memory_mb(warm_up, on_gpu)
        except MethodFailed as error:
            return record.model_copy(update={"failure": str(error)})
        known = {"device": self.machine.name(on_gpu), "peak_memory_mb": round(memory, 1)}
        if restorer.foreign:  # its output shows a change in the checkpoints and modules that it loads
            known["fingerprint"] = hash_of_set([restorer.fingerprint, content_hash(probe.image)])
        return record.model_copy(update=known)

    def outputs(self, cases: Sequence[Case]) -> Iterator[Output]:
        guidance: Sequence[tuple[Guidance | None, float]] = [(None, 0.0)] * len(cases)
        if self.maps:
            guidance = self.maps.of(cases)
        for batch in _batches(cases, self.batch_size):
            problems = [self._pose(cases[index], guidance[index][0]) for index in batch]
            try:
                images, elapsed_ms = timed(partial(self.restorer.restore, problems))
            except MethodFailed as error:
                raise MethodFailed(
                    f"on {', '.join(cases[index].image for index in batch)} it {error}"
                ) from error
            for index, problem, image in zip(batch, problems, images, strict=True):
                result = composite(cases[index].painting.image, problem.hole, image)
                yield Output(result, elapsed_ms / len(batch) + guidance[index][1])

    def _pose(self, case: Case, guidance: Guidance | None) -> Problem:
        assert case.hole is not None
        return pose(self.track, case.painting.image, case.hole, guidance, derive_seed(self.seed, case.image))


def _gpu_allocations() -> int:
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return 0
    return int(torch.cuda.memory_stats().get("allocation.all.allocated", 0))


def _batches(cases: Sequence[Case], size: int) -> list[list[int]]:
    """Runs of neighbouring cases of one shape."""
    batches: list[list[int]] = []
    for index, case in enumerate(cases):
        if (
            not index
            or len(batches[-1]) == size
            or case.painting.image.shape != cases[index - 1].painting.image.shape
        ):
            batches.append([])
        batches[-1].append(index)
    return batches


def tracks_for(restorer: Restorer, asked: Sequence[Track]) -> list[Track]:
    """Those asked for that the method declares. One that takes no guidance still serves as a yardstick."""
    if tracks := [track for track in dict.fromkeys(asked) if track in restorer.tracks]:
        return tracks
    if Track.GUIDED in asked and Track.INPAINT in restorer.tracks:
        note(f"{restorer.name} takes no guidance, so it runs in the inpaint track and is ranked apart.")
        return [Track.INPAINT]
    raise BadInput(f"{restorer.name} has no {' or '.join(asked)} track, only: {', '.join(restorer.tracks)}")


def line_up(
    restorers: Sequence[Restorer], asked: Sequence[Track], machine: Machine, seed: int, batch_size: int
) -> list[RunningMethod]:
    maps = cache(partial(Maps, machine))
    pairs = [(restorer, track) for restorer in restorers for track in tracks_for(restorer, asked)]
    return [
        RunningMethod(restorer, track, None if track == Track.INPAINT else maps(), machine, seed, batch_size)
        for restorer, track in pairs
    ]
