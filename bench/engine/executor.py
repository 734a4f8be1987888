"""Where a few paintings at a time are restored and scored: in this process, or in a worker's."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.hashing import content_hash
from inkmend.core.system.devices import Machine
from inkmend.core.system.limits import readers
from inkmend.engine.cases import CaseSource
from inkmend.engine.manifest import Case, CaseName, ImageHashes, load_cases
from inkmend.engine.methods import EvaluatedMethod, MethodKey, Output, harness_work
from inkmend.metrics.scorer import Comparison, Measurement, Scorer
from inkmend.runs.record import MethodRecord


@dataclass(frozen=True)
class Request:
    """What is wanted of one method."""

    method: MethodKey
    timed_on: str | None  # the device of the run's record, where latency is measured
    scored: frozenset[CaseName]
    pictured: frozenset[CaseName]
    # For a user's method only: the hashes of outputs whose scores are stored, and need not be computed.
    known: Mapping[CaseName, str] | None = None
    only_costs: bool = False  # for a network with random weights


@dataclass(frozen=True)
class Job:
    hashes: dict[str, ImageHashes]  # its paintings, as the manifest has them
    requests: tuple[Request, ...]


@dataclass
class JobResult:
    paintings: int
    originals: dict[str, Measurement] = field(default_factory=dict)
    measurements: list[tuple[MethodKey, CaseName, Measurement]] = field(default_factory=list)
    output_hashes: dict[tuple[MethodKey, CaseName], str] = field(default_factory=dict)  # of users' methods
    retimed: list[tuple[MethodKey, CaseName, float]] = field(default_factory=list)  # known outputs' latencies
    pictures: list[tuple[MethodKey, Case, Output]] = field(default_factory=list)
    failures: dict[MethodKey, str] = field(default_factory=dict)


class Executor(Protocol):
    """Runs a run's jobs, locally or on a cluster."""

    def warm_up(self, method: MethodKey) -> MethodRecord:
        """Warm a method up, and say what it is."""

    def work(self, jobs: Iterator[Job]) -> Iterator[JobResult]:
        """One for each job, in any order."""

    def hardware(self) -> dict[str, str]: ...


def run_jobs(
    call: Callable[..., Any],
    jobs: Iterator[Job],
    lock: Callable[[str | None], AbstractContextManager[object]] = lambda timed_on: nullcontext(),
) -> Iterator[JobResult]:
    """Run jobs on a `LocalExecutor`. `call(name, *arguments)` reaches its methods, wherever it is.

    Each call is made within `lock(device)` if it is timed on that device, and else within `lock(None)`.
    """
    if job := next(jobs, None):
        with lock(None):
            call("take", job)
    while job:
        for request in job.requests:
            with lock(request.timed_on):
                call("restore", request)
        job = next(jobs, None)
        with lock(None):
            done = call("score", job)
        yield done


class LocalExecutor:
    """Restores and scores in this process."""

    def __init__(
        self, data: CaseSource, methods: Sequence[EvaluatedMethod], scorer: Scorer, machine: Machine
    ) -> None:
        self._data, self._scorer, self._machine = data, scorer, machine
        self._methods = {evaluated.key: evaluated for evaluated in methods}
        self._records: dict[MethodKey, MethodRecord] = {}
        self._cases: dict[CaseName, Case] = {}
        self._outputs: list[tuple[Request, Case, Output]] = []
        self._done = JobResult(0)
        self.first = cache(lambda: load_cases(data, data.names[0])[0])

    def hardware(self) -> dict[str, str]:
        return self._machine.hardware()

    def warm_up(self, method: MethodKey) -> MethodRecord:
        if method not in self._records:
            self._records[method] = self._methods[method].warm_up(self.first)
        return self._records[method]

    def work(self, jobs: Iterator[Job]) -> Iterator[JobResult]:
        return run_jobs(lambda name, *arguments: getattr(self, name)(*arguments), jobs)

    def take(self, job: Job) -> None:
        with readers() as pool:
            self._start_job(job, [pool.submit(self._read, *each) for each in job.hashes.items()])

    def first_output(self, method: MethodKey) -> Image | str:
        """Once it is warm; or why there is none."""
        try:
            return self.warm_up(method).failure or next(self._methods[method].outputs([self.first()])).image
        except MethodFailed as error:
            return str(error)

    def restore(self, request: Request) -> None:
        # A user's method may import PyTorch in its first call, which is then not seeded.
        if request.timed_on or request.known is not None:
            record = self.warm_up(request.method)
            if record.failure:
                self._done.failures[request.method] = record.failure
                return
            if request.timed_on not in (None, record.device):
                raise BadInput(
                    f"{record.name} would be timed on {record.device}, but the run's times are from "
                    f"{request.timed_on}; use one kind of device, or leave latency out of --metrics"
                )
        cases = [
            case for name, case in self._cases.items() if name in request.scored or name in request.pictured
        ]
        try:
            for case, output in zip(cases, self._methods[request.method].outputs(cases), strict=True):
                self._outputs.append((request, case, output))
        except MethodFailed as error:
            self._done.failures[request.method] = str(error)

    def score(self, following: Job | None) -> JobResult:
        """The following job is read meanwhile, and is in hand before its first call is timed."""
        done, outputs = self._done, self._outputs
        with readers() as pool:
            loading = (
                [pool.submit(self._read, *each) for each in following.hashes.items()] if following else []
            )
            done.pictures = [
                (r.method, case, output) for r, case, output in outputs if case.name in r.pictured
            ]
            if unscored := list(self._unscored(outputs, done)):
                with harness_work("computing the metrics"):
                    self._measure(unscored, done)
            self._start_job(following or Job({}, ()), loading)
        return done

    def _unscored(
        self, outputs: list[tuple[Request, Case, Output]], done: JobResult
    ) -> Iterator[tuple[MethodKey, Case, Output]]:
        for request, case, output in outputs:
            if case.name not in request.scored:
                continue
            if request.only_costs:
                done.measurements.append((request.method, case.name, Measurement(output.costs)))
                continue
            if request.known is not None:
                done.output_hashes[request.method, case.name] = content = content_hash(output.image)
                if request.known.get(case.name) == content:
                    if request.timed_on and output.latency_ms is not None:
                        done.retimed.append((request.method, case.name, output.latency_ms))
                    continue
            yield request.method, case, output

    def _read(self, name: str, expected: ImageHashes) -> list[Case]:
        cases = load_cases(self._data, name)
        if ImageHashes.of(cases) != expected:
            raise BadInput(
                f"the painting {name}, its labels or its mask is not what it was when the run began; "
                "put that right and repeat the command"
            )
        return cases

    def _start_job(self, job: Job, loading: list[Future[list[Case]]]) -> None:
        self._outputs, self._done = [], JobResult(len(job.hashes))
        self._cases = {case.name: case for cases in loading for case in cases.result()}
        for request in job.requests:
            self._methods[request.method].load()

    def _measure(self, outputs: list[tuple[MethodKey, Case, Output]], done: JobResult) -> None:
        """A painting's own features are computed once, for all methods and cells."""
        by_painting = defaultdict(list)
        for each in outputs:
            by_painting[each[1].image].append(each)
        comparisons = []
        for own in by_painting.values():
            painting, restored = own[0][1].painting, [(output.image, case.hole) for _, case, output in own]
            comparisons.append(Comparison(painting.image, painting.labels, restored))
        scored = self._scorer.compare(comparisons)
        for (name, own), (features, measurements) in zip(by_painting.items(), scored, strict=True):
            done.originals[name] = Measurement({}, features)
            for (method, case, output), measurement in zip(own, measurements, strict=True):
                done.measurements.append(
                    (method, case.name, Measurement(measurement.values | output.costs, measurement.features))
                )
