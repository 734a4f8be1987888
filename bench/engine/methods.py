"""The methods of a run: loaded, warmed up, and called in timed batches. Each is a row of the tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Protocol

import numpy as np

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, MethodFailed, OutOfGpuMemory
from inkmend.core.hashing import digest, sha256_of
from inkmend.core.progress import note
from inkmend.core.seeds import derive_seed
from inkmend.core.system.devices import Machine
from inkmend.engine.cases import Case
from inkmend.engine.guidance import OriginalGuidance
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.interface import Guidance, Problem, Track, composite, make_problem
from inkmend.methods.networks.card import Card
from inkmend.methods.restorer import Restorer
from inkmend.methods.specs import Spec
from inkmend.methods.user.process import open_restorer
from inkmend.runs.record import MethodKey, MethodRecord

_ROUNDED_SHARE = 0.01  # of an output's values, which another order of summing may move by one level
_VARIES = "Its output varies from call to call despite the seed, so a repeat gives other scores."
# The track whose kind of problem a method gets there: the first that it declares. Its row says which.
_IN_THE_STAINS_TRACK = {
    Track.STAINS: "",
    Track.GUIDED: " (guided repainting)",
    Track.INPAINT: " (repainting)",
}


@dataclass(frozen=True)
class Output:
    image: Image  # as it is scored
    costs: dict[str, float] = field(default_factory=dict)  # latency, params and flops


class OutputSource(Protocol):
    """A method that runs here, or a folder of results that were made elsewhere."""

    @property
    def key(self) -> MethodKey: ...

    def outputs(self, cases: Sequence[Case]) -> Iterator[Output]:
        """One for each case, in order. MethodFailed names the image."""


@dataclass(frozen=True)
class MethodSettings:
    """What all the methods of a run have in common."""

    tracks: Sequence[Track]
    guidance: GuidanceConfig
    seed: int
    batch_size: int
    directory: Path  # in which a method's own process starts
    counted: Sequence[str] = ()  # of params and flops


def tracks_served(declared: Sequence[Track], asked: Sequence[Track]) -> list[Track]:
    """A method that takes no guidance still serves for comparison, and so does one that repaints stains."""
    if Track.STAINS in asked:
        return [Track.STAINS] if set(declared) & set(_IN_THE_STAINS_TRACK) else []
    if tracks := [track for track in dict.fromkeys(asked) if track in declared]:
        return tracks
    return [Track.INPAINT] if Track.GUIDED in asked and Track.INPAINT in declared else []


class NamedMethod:
    """What the user named, for all its tracks. It is loaded when first needed, and closed with `stack`."""

    def __init__(self, spec: Spec, machine: Machine, settings: MethodSettings, stack: ExitStack) -> None:
        self.spec, self._stack = spec, stack
        self._open = partial(open_restorer, spec, machine, settings.guidance, settings.directory)
        self.weights_sha256 = spec.weights_hash()
        self.file_sha256 = sha256_of(spec.file) if spec.file else None

    @cached_property
    def restorer(self) -> Restorer:
        restorer = self._stack.enter_context(self._open())
        if self.spec.built_in and restorer.weights_sha256 != self.weights_sha256:
            raise BadInput(f"{self.spec.weights} changed while it was in use; run the command again")
        return restorer

    @property
    def tracks(self) -> tuple[Track, ...]:
        """Those that it declares."""
        spec = self.spec
        declared = spec.entry.tracks if spec.entry and spec.built_in else self.restorer.tracks
        return tuple(track for track in Track if track in declared)

    def tracks_among(self, asked: Sequence[Track]) -> list[Track]:
        name, served = self.spec.name, tracks_served(self.tracks, asked)
        if not served:
            raise BadInput(f"{name} has no {' or '.join(asked)} track, only: {', '.join(self.tracks)}")
        if served[0] not in asked:
            note(f"{name} takes no guidance, so it runs in the inpaint track and is ranked apart.")
        return served

    def files_hash(self) -> str:
        """Of its options, and of the files that were named."""
        return digest(self.file_sha256, self.weights_sha256, self.spec.untrained, self.spec.options)


class RunningMethod:
    """A method in one track."""

    def __init__(
        self,
        named: NamedMethod,
        track: Track,
        guidance: Callable[[], OriginalGuidance],
        settings: MethodSettings,
    ) -> None:
        self._given, name = track, named.spec.name  # the track whose kind of problem it gets
        if track == Track.STAINS:
            self._given = next(each for each in _IN_THE_STAINS_TRACK if each in named.tracks)
            name += _IN_THE_STAINS_TRACK[self._given]
        self.named, self.key = named, (name, track.value)
        self._track, self._settings = track, settings
        self._guidance = guidance if self._given in (Track.GUIDED, Track.SYNTHESIS) else None
        self._batch_sizes: dict[tuple[int, ...], int] = {}  # by image shape, where one had to be halved
        self._counts: dict[str, float] | None = None

    def load(self) -> Card | None:
        """Returns the card of its training, if it has one."""
        card = self.named.restorer.card
        if self._guidance:
            self._guidance()
        return card if isinstance(card, Card) else None

    def record(self) -> MethodRecord:
        """Without what only a call shows."""
        spec, restorer = self.named.spec, self.named.restorer
        card, fingerprint = restorer.card, restorer.fingerprint
        return MethodRecord(
            name=self.key[0],
            track=self._track,
            repaints=None if self._given == self._track else self._given,
            fingerprint=fingerprint,
            stands_for=spec.stands_for,
            file=str(spec.file) if spec.file else None,
            code_sha256=fingerprint or self.named.file_sha256,
            weights_sha256=restorer.weights_sha256,
            preset=card.preset if card else None,
            parameters=card.parameters if card else None,
            budget=card.budget if card else None,
            smooth_start=card.smooth_start if isinstance(card, Card) and not card.cleans else None,
            batch_size=self._settings.batch_size,
            untrained=bool(spec.untrained),
        )

    def warm_up(self, case: Case) -> MethodRecord:
        """Its record, with the device and the memory that two calls show, or with their failure."""
        restorer = self.named.restorer
        try:
            cold, *_ = self.outputs([case] * self._batch_size(case))
            batch = [case] * self._batch_size(case)
            problems = [self._problem(case, guidance) for guidance, _ in self._guidance_of(batch)]
            with _naming(batch):
                (warm, *_), (device, memory, precision) = restorer.profiled(problems)
                # The first call may have imported PyTorch, too late for its generator to be seeded.
                varies = (
                    not self.named.spec.built_in
                    and not alike(cold.image, composite(case.picture, problems[0].hole, warm))
                    and not alike(warm, restorer.restore(problems)[0])
                )
        except MethodFailed as error:
            return self.record().changed(failure=str(error))
        if self._guidance:  # or the first timed call would be charged for a cold start of the guidance
            self._guidance().forget()
        return self.record().changed(
            device=device,
            precision=precision,
            batch_size=len(problems),
            peak_memory_mb=None if memory is None else round(memory, 1),
            varies=varies,
            remarks=(_VARIES,) if varies else (),
        )

    def outputs(self, cases: Sequence[Case]) -> Iterator[Output]:
        guidance, start = self._guidance_of(cases), 0
        while start < len(cases):
            batch = self._batch_from(start, cases)
            problems = [self._problem(cases[index], guidance[index][0]) for index in batch]
            restored = self._restore(problems, cases[start : batch.stop])
            if restored is None:
                continue
            images, batch_ms = restored
            for index, problem, image in zip(batch, problems, images, strict=True):
                costs = self._count(problem) | {"latency": batch_ms / len(batch) + guidance[index][1]}
                yield Output(composite(cases[index].picture, problem.hole, image), costs)
            start = batch.stop

    def _problem(self, case: Case, guidance: Guidance | None) -> Problem:
        assert case.hole is not None
        seed = derive_seed(self._settings.seed, case.image)
        assert (case.stained is not None) == (self._track == Track.STAINS)
        return make_problem(self._given, case.picture, case.hole, guidance, seed)

    def _guidance_of(self, cases: Sequence[Case]) -> Sequence[tuple[Guidance | None, float]]:
        """With the milliseconds that reading it took."""
        return self._guidance().of(cases) if self._guidance else [(None, 0.0)] * len(cases)

    def _restore(self, problems: list[Problem], cases: Sequence[Case]) -> tuple[list[Image], float] | None:
        """The images and their milliseconds; None where the batch was too large, and has been halved."""
        with _naming(cases):
            try:
                return self.named.restorer.timed(problems)
            except OutOfGpuMemory:
                if len(cases) == 1:
                    raise
        half = len(cases) // 2
        self._batch_sizes[cases[0].painting.image.shape] = half
        note(f"{self.key[0]} ran out of GPU memory on {len(cases)} images; trying {half} at a time.")
        return None

    def _count(self, problem: Problem) -> dict[str, float]:
        """In a call of its own, which is not timed. Only the operations differ between images."""
        if "flops" in self._settings.counted or self._counts is None:
            self._counts = self.named.restorer.counted([problem]) if self._settings.counted else {}
        return self._counts

    def _batch_size(self, case: Case) -> int:
        return self._batch_sizes.get(case.painting.image.shape, self._settings.batch_size)

    def _batch_from(self, start: int, cases: Sequence[Case]) -> range:
        """Neighbouring cases of one shape."""
        shape = cases[start].painting.image.shape
        end, last = start + 1, min(start + self._batch_size(cases[start]), len(cases))
        while end < last and cases[end].painting.image.shape == shape:
            end += 1
        return range(start, end)


@contextmanager
def _naming(cases: Sequence[Case]) -> Iterator[None]:
    try:
        yield
    except MethodFailed as error:
        names = ", ".join(dict.fromkeys(case.image for case in cases))
        raise MethodFailed(f"on {names} it {error}") from error


def build_methods(
    specs: Sequence[Spec], machine: Machine, settings: MethodSettings, stack: ExitStack
) -> list[RunningMethod]:
    guidance = cache(partial(OriginalGuidance, machine, settings.guidance))
    methods = []
    for spec in specs:
        named = NamedMethod(spec, machine, settings, stack)
        for track in named.tracks_among(settings.tracks):
            methods.append(RunningMethod(named, track, guidance, settings))
    return methods


def alike(one: Image, other: Image) -> bool:
    """Whether two outputs differ by no more than rounding."""
    error = np.abs(one.astype(np.int16) - other)
    return bool(error.max() <= 1 and error.mean() <= _ROUNDED_SHARE)
