"""The methods of `bench run`: loaded, warmed up, and called in timed batches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, MethodFailed, OutOfGpuMemory
from inkmend.core.hashing import digest, sha256_of
from inkmend.core.progress import note
from inkmend.core.seeds import derive_seed
from inkmend.core.system.devices import Machine
from inkmend.engine.manifest import Case
from inkmend.engine.maps import Maps
from inkmend.engine.methods import Output, alike
from inkmend.methods.contract import composite, pose
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.interface import Guidance, Problem, Track
from inkmend.methods.networks.card import Card
from inkmend.methods.restorer import Restorer
from inkmend.methods.specs import Spec
from inkmend.methods.user.process import open_restorer
from inkmend.runs.record import MethodRecord

_VARIES = "Its output varies from call to call despite the seed, so a repeat gives other scores."


@dataclass(frozen=True)
class Conditions:
    """What all the methods of a run have in common."""

    tracks: Sequence[Track]
    guidance: GuidanceConfig
    seed: int
    batch_size: int
    directory: Path  # in which a method's own process starts
    rehearsed: bool = True  # without a rehearsal, a record says nothing of device and memory
    counted: Sequence[str] = ()  # of params and flops


class Source:
    """What the user named, loaded when it is first needed, and closed with `stack`."""

    def __init__(self, spec: Spec, machine: Machine, conditions: Conditions, stack: ExitStack) -> None:
        self.spec, self._stack = spec, stack
        self._open = partial(open_restorer, spec, machine, conditions.guidance, conditions.directory)
        self.weights_sha256 = spec.weights_hash()

    @cached_property
    def restorer(self) -> Restorer:
        restorer = self._stack.enter_context(self._open())
        if self.spec.built_in and restorer.weights_sha256 != self.weights_sha256:
            raise BadInput(f"{self.spec.weights} changed while it was in use; run the command again")
        return restorer

    @property
    def tracks(self) -> Sequence[Track]:
        return self.spec.entry.tracks if self.spec.entry and self.spec.built_in else self.restorer.tracks

    @property
    def files(self) -> str:
        """A hash of its options, and of the files that were named."""
        spec = self.spec
        code = spec.file and sha256_of(spec.file)
        return digest(spec.entry and spec.entry.name, code, self.weights_sha256, spec.untrained, spec.options)


class RunningMethod:
    def __init__(
        self, source: Source, track: Track, maps: Callable[[], Maps], conditions: Conditions
    ) -> None:
        self.source, self.key = source, (source.spec.name, track.value)
        self._track, self._conditions = track, conditions
        self._maps = None if track == Track.INPAINT else maps
        self._fitting: dict[tuple[int, ...], int] = {}  # by image shape, the batch left after halving
        self._counts: dict[str, float] | None = None

    def load(self) -> Card | None:
        card = self.source.restorer.card
        if self._maps:
            self._maps()
        return card if isinstance(card, Card) else None

    def identity(self) -> str | None:
        return self.source.files if self.source.spec.built_in else None

    def warm_up(self, first: Callable[[], Case]) -> MethodRecord:
        restorer, card, file = self.source.restorer, self.source.restorer.card, self.source.spec.file
        record = MethodRecord(
            name=restorer.name,
            track=self._track,
            fingerprint=restorer.fingerprint,
            stands_for=self.source.spec.stands_for,
            file=str(file) if file else None,
            weights_sha256=restorer.weights_sha256,
            preset=card.preset if card else None,
            parameters=card.parameters if card else None,
            budget=card.budget if card else None,
            batch_size=self._conditions.batch_size,
            untrained=bool(self.source.spec.untrained),
        )
        try:
            return record.model_copy(update=self._rehearse(first()) if self._conditions.rehearsed else {})
        except MethodFailed as error:
            return record.model_copy(update={"failure": str(error)})

    def _rehearse(self, case: Case) -> dict[str, object]:
        """What two calls show, as fields of its record."""
        cold, *_ = self.outputs([case] * self._batch_for(case))
        problems = [self._pose(case, maps) for maps, _ in self._guidance([case] * self._batch_for(case))]
        with _naming([case]):
            (warm, *_), (device, memory, precision) = self.source.restorer.profiled(problems)
            # The first call may have imported PyTorch, too late for its generator to be seeded.
            varies = (
                not self.source.spec.built_in
                and not alike(cold.image, composite(case.painting.image, problems[0].hole, warm))
                and not alike(warm, self.source.restorer.restore(problems)[0])
            )
        if self._maps:  # or the first timed call would be charged for a cold start of the guidance
            self._maps().forget()
        return {
            "device": device,
            "precision": precision,
            "batch_size": len(problems),
            "peak_memory_mb": memory and round(memory, 1),
            "varies": varies,
            "remarks": (_VARIES,) * varies,
        }

    def outputs(self, cases: Sequence[Case]) -> Iterator[Output]:
        guidance, start = self._guidance(cases), 0
        while start < len(cases):
            batch = self._batch_from(start, cases)
            problems = [self._pose(cases[index], guidance[index][0]) for index in batch]
            if result := self._restore(problems, cases[start : batch.stop]):
                for index, problem, image in zip(batch, problems, result[0], strict=True):
                    scored = composite(cases[index].painting.image, problem.hole, image)
                    yield Output(scored, result[1] / len(batch) + guidance[index][1], self._count(problem))
                start = batch.stop

    def _count(self, problem: Problem) -> dict[str, float]:
        """In a call of its own, which is not timed. Only the operations differ between images."""
        if "flops" in self._conditions.counted or self._counts is None:
            self._counts = self.source.restorer.counted([problem]) if self._conditions.counted else {}
        return self._counts

    def _guidance(self, cases: Sequence[Case]) -> Sequence[tuple[Guidance | None, float]]:
        return self._maps().of(cases) if self._maps else [(None, 0.0)] * len(cases)

    def _restore(self, problems: list[Problem], cases: Sequence[Case]) -> tuple[list[Image], float] | None:
        """The images and their milliseconds; None where the batch was too large, and has been halved."""
        with _naming(cases):
            try:
                return self.source.restorer.timed(problems)
            except OutOfGpuMemory:
                if len(cases) == 1:
                    raise
        self._fitting[cases[0].painting.image.shape] = half = len(cases) // 2
        note(f"{self.key[0]} ran out of GPU memory on {len(cases)} images; trying {half} at a time.")
        return None

    def _batch_for(self, case: Case) -> int:
        return self._fitting.get(case.painting.image.shape, self._conditions.batch_size)

    def _batch_from(self, start: int, cases: Sequence[Case]) -> range:
        """A run of neighbouring cases of one shape."""
        shape, end = cases[start].painting.image.shape, min(start + self._batch_for(cases[start]), len(cases))
        return range(
            start, next((i for i in range(start, end) if cases[i].painting.image.shape != shape), end)
        )

    def _pose(self, case: Case, guidance: Guidance | None) -> Problem:
        assert case.hole is not None
        seed = derive_seed(self._conditions.seed, case.image)
        return pose(self._track, case.painting.image, case.hole, guidance, seed)


@contextmanager
def _naming(cases: Sequence[Case]) -> Iterator[None]:
    try:
        yield
    except MethodFailed as error:
        names = ", ".join(dict.fromkeys(case.image for case in cases))
        raise MethodFailed(f"on {names} it {error}") from error


def _tracks_for(source: Source, asked: Sequence[Track]) -> list[Track]:
    """Those asked for that the method declares. One that takes no guidance still serves as a yardstick."""
    name, declared = source.spec.name, source.tracks
    if tracks := [track for track in dict.fromkeys(asked) if track in declared]:
        return tracks
    if Track.GUIDED in asked and Track.INPAINT in declared:
        note(f"{name} takes no guidance, so it runs in the inpaint track and is ranked apart.")
        return [Track.INPAINT]
    raise BadInput(f"{name} has no {' or '.join(asked)} track, only: {', '.join(declared)}")


def build_methods(
    specs: Sequence[Spec], machine: Machine, conditions: Conditions, stack: ExitStack
) -> list[RunningMethod]:
    maps = cache(partial(Maps, machine, conditions.guidance))
    return [
        RunningMethod(source, track, maps, conditions)
        for source in (Source(spec, machine, conditions, stack) for spec in specs)
        for track in _tracks_for(source, conditions.tracks)
    ]
