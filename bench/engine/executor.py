"""Where a few paintings at a time are read, restored and scored: in this process, or in a worker's."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Protocol

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.hashing import content_hash
from inkmend.core.system.devices import Machine
from inkmend.core.system.limits import thread_pool
from inkmend.engine.cases import Case, CaseSource, load_cases
from inkmend.engine.guidance import harness_work
from inkmend.engine.manifest import ImageHashes
from inkmend.engine.methods import Output, OutputSource
from inkmend.engine.stains import Untouched
from inkmend.metrics.family import Measurement
from inkmend.metrics.scorer import Comparison, Scorer
from inkmend.runs.record import MethodKey, MethodRecord
from inkmend.runs.results import CaseName


@dataclass(frozen=True)
class Request:
    """What is wanted of one method."""

    method: MethodRecord
    scored: frozenset[CaseName]
    pictured: frozenset[CaseName]
    timed: bool
    # For a user's method: the hashes of outputs whose scores are stored, and need not be computed again.
    known: Mapping[CaseName, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    hashes: dict[str, ImageHashes]  # its paintings, as the manifest has them
    requests: tuple[Request, ...]


@dataclass
class Scored:
    """One method's output on one case."""

    method: MethodKey
    case: CaseName
    costs: dict[str, float]
    output_sha256: str  # empty unless the method is a user's
    measurement: Measurement | None = None  # None where the output is a known one


@dataclass
class TaskResult:
    paintings: int
    originals: dict[str, Measurement] = field(default_factory=dict)
    scored: list[Scored] = field(default_factory=list)
    pictures: list[tuple[MethodKey, Case, Image]] = field(default_factory=list)
    failures: dict[MethodKey, str] = field(default_factory=dict)


class Executor(Protocol):
    def work(self, tasks: Iterator[Task]) -> Iterator[TaskResult]:
        """One result for each task, in any order."""

    def hardware(self) -> dict[str, str]: ...


class LocalExecutor:
    """A task's three steps are separate calls, so that a cluster can give a timed one the device alone."""

    def __init__(
        self, data: CaseSource, methods: Sequence[OutputSource], scorer: Scorer, machine: Machine
    ) -> None:
        self._data, self._scorer, self._machine = data, scorer, machine
        sources: list[OutputSource] = [Untouched(), *methods]
        self._methods = {source.key: source for source in sources}
        self._read_ahead: dict[str, list[Case]] = {}
        self._cases: list[Case] = []
        self._outputs: list[tuple[Request, Case, Output]] = []
        self.result = TaskResult(0)

    def hardware(self) -> dict[str, str]:
        return self._machine.hardware()

    def work(self, tasks: Iterator[Task]) -> Iterator[TaskResult]:
        for task, following in pairwise(chain(tasks, [None])):
            assert task
            self.read(task)
            for request in task.requests:
                self.restore(request)
            yield self.score(following)

    def read(self, task: Task) -> None:
        self._outputs, self.result = [], TaskResult(len(task.hashes))
        if self._read_ahead.keys() != task.hashes.keys():
            with thread_pool() as pool:
                self._read_ahead = dict(pool.map(self._load, task.hashes, task.hashes.values()))
        self._cases = list(chain.from_iterable(self._read_ahead.values()))

    def restore(self, request: Request) -> None:
        cases = [case for case in self._cases if case.name in request.scored | request.pictured]
        try:
            for case, output in zip(cases, self._methods[request.method.key].outputs(cases), strict=True):
                self._outputs.append((request, case, output))
        except MethodFailed as error:
            self.result.failures[request.method.key] = str(error)

    def score(self, following: Task | None) -> TaskResult:
        """The following task's paintings are decoded meanwhile, so that no decoding overlaps a timed call."""
        ahead = following.hashes if following else {}
        with thread_pool() as pool:
            loading = pool.map(self._load, ahead, ahead.values())
            self._score_outputs()
            self._read_ahead = dict(loading)
        return self.result

    def _load(self, name: str, expected: ImageHashes) -> tuple[str, list[Case]]:
        cases = load_cases(self._data, name)
        if ImageHashes.of(cases) != expected:
            raise BadInput(
                f"the painting {name}, its labels or its mask is not what it was when the run began; "
                "put that right and repeat the command"
            )
        return name, cases

    def _score_outputs(self) -> None:
        unscored = defaultdict(list)  # by painting
        for request, case, output in self._outputs:
            method = request.method
            if case.name in request.pictured:
                self.result.pictures.append((method.key, case, output.image))
            if case.name not in request.scored:
                continue
            sha256 = "" if method.fingerprint else content_hash(output.image)
            scored = Scored(method.key, case.name, output.costs, sha256)
            self.result.scored.append(scored)
            if method.untrained:
                scored.measurement = Measurement({})
            elif request.known.get(case.name) != sha256:
                unscored[case.image].append((scored, case, output.image))
        if unscored:
            with harness_work("computing the metrics"):
                self._measure(unscored)

    def _measure(self, unscored: Mapping[str, list[tuple[Scored, Case, Image]]]) -> None:
        """A painting's own features are computed once, for all methods and cells."""
        comparisons = []
        for own in unscored.values():
            painting = own[0][1].painting
            restored = [(image, case.hole) for _, case, image in own]
            comparisons.append(Comparison(painting.image, painting.labels, restored))
        for name, (features, measurements) in zip(unscored, self._scorer.compare(comparisons), strict=True):
            self.result.originals[name] = Measurement({}, features)
            for (scored, _, _), measurement in zip(unscored[name], measurements, strict=True):
                scored.measurement = measurement
