"""Distributing tasks to workers, which may come and go. The client alone writes the run's folder."""

import queue
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any, Self

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, InkmendError
from inkmend.core.progress import note
from inkmend.engine.cluster.connection import Cluster
from inkmend.engine.cluster.lock import DeviceLock
from inkmend.engine.cluster.worker import WorkerExecutor, software
from inkmend.engine.executor import Task, TaskResult
from inkmend.engine.methods import RunningMethod, alike
from inkmend.runs.record import MethodKey, MethodRecord

_POLL_S = 0.25
_WAIT_FOR_WORKERS_S = 300
_SILENCE_S = 60  # of a scheduler that has answered before, and may only be busy
_ATTEMPTS = 3  # a method that brings down its worker would otherwise bring down each in turn
_NO_SCHEDULER = "the scheduler has stopped answering; start it again, and repeat the command to carry on"


class _Lost(Exception):
    """The worker has gone, or the client no longer waits for it."""


class _Worker:
    def __init__(self, address: str, cluster: Cluster, setup: bytes) -> None:
        self.address, self._client = address, cluster.client
        self.host = address.rpartition(":")[0]
        self.processor, self.gpu = "", None
        self.gone = threading.Event()
        self.tasks: deque[Task] = deque()  # taken, and not yet done
        self.compared: set[MethodKey] = set()
        self._executor = self._submit(WorkerExecutor, software(), setup)

    def _submit(self, *task: Any) -> Any:
        return self._client.submit(*task, workers=[self.address], pure=False)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            future = self._submit(WorkerExecutor.answer, self._executor, function, *arguments)
            # A task that is bound to a dead worker never ends, so the wait is broken to check.
            while not self.gone.is_set() and not _is_done(future):
                pass
            if self.gone.is_set():
                raise _Lost
            answer = future.result(_WAIT_FOR_WORKERS_S)
        except _Lost:
            raise
        except (Exception, CancelledError) as error:
            if self._client.status != "running":
                raise BadInput(_NO_SCHEDULER) from error
            if self.gone.wait(8 * _POLL_S):  # the watcher may not have heard of its death yet
                raise _Lost from error
            answer = BadInput(f"{type(error).__name__}: {error}; see its log, and what workers must share")
        if isinstance(answer, InkmendError):
            raise type(answer)(f"the worker at {self.address}: {answer}")
        return answer

    def locate(self, on_gpu: bool = False) -> None:
        self.processor, self.gpu = self.call(WorkerExecutor.devices, on_gpu)

    def require_same(self, first_outputs: dict[MethodKey, Image]) -> None:
        """Only its output shows that a user's method has the same checkpoints here as on the others."""
        for method in first_outputs.keys() - self.compared:
            own, place = self.call(WorkerExecutor.first_output, method), f"the worker at {self.address}"
            if isinstance(own, str):
                raise BadInput(f"{place}: {method[0]} works on another worker but fails here: {own}")
            if not alike(own, first_outputs[method]):
                raise BadInput(
                    f"{place}: its {method[0]} restores the first painting otherwise than another worker's "
                    "does; give every machine the same files and kind of device"
                )
            self.compared.add(method)


def _is_done(future: Any) -> bool:
    try:
        future.exception(_POLL_S)
    except TimeoutError:
        return False
    return True


class DaskExecutor:
    def __init__(self, cluster: Cluster, methods: Sequence[RunningMethod], setup: bytes) -> None:
        self._cluster, self._methods, self._setup = cluster, methods, setup
        self._workers: dict[str, _Worker] = {}
        self._locks: dict[tuple[str, str | None], DeviceLock] = defaultdict(DeviceLock)
        self._first_outputs: dict[MethodKey, Image] = {}  # of users' methods that do not vary
        self._present: frozenset[str] = frozenset()
        self._trouble: InkmendError | None = None
        self._closed, self._watcher = threading.Event(), threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        for each in self._methods:  # it has declared its tracks, and may hold a worker's GPU
            if not each.named.spec.built_in:
                each.named.restorer.close()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        for worker in list(self._workers.values()):
            worker.gone.set()

    def warm_up(self, method: RunningMethod) -> MethodRecord:
        record, spec = self._ask_any(WorkerExecutor.warm_up, method.key), method.named.spec
        if not (spec.built_in or record.failure or record.varies):
            output = self._ask_any(WorkerExecutor.first_output, method.key)
            if not isinstance(output, str):
                self._first_outputs[method.key] = output
        return record.changed(file=str(spec.file) if spec.file else None)

    def hardware(self) -> dict[str, str]:
        return self._ask_any(WorkerExecutor.hardware)

    def _ask_any(self, function: Callable[..., Any], *arguments: Any) -> Any:
        for _ in range(_ATTEMPTS):
            try:
                return self._wait_for_workers()[0].call(function, *arguments)
            except _Lost:
                continue
        raise InkmendError(f"{_ATTEMPTS} workers died in turn while warming up; see their logs")

    def work(self, tasks: Iterator[Task]) -> Iterator[TaskResult]:
        """`tasks` is read only in the caller's thread. Each worker has a thread that waits on it."""
        waiting: deque[Task] = deque()
        events: queue.SimpleQueue[tuple[_Worker, TaskResult | Exception | None]] = queue.SimpleQueue()
        busy: set[_Worker] = set()
        deaths: Counter[str] = Counter()
        while True:
            waiting.extend(islice(tasks, max(len(self._present) + 1 - len(waiting), 0)))
            if not waiting and not busy:
                return
            if not busy:
                self._wait_for_workers()
            for worker in [each for each in self._live_workers() if each not in busy][: len(waiting)]:
                busy.add(worker)
                threading.Thread(target=self._serve, args=(worker, waiting, events), daemon=True).start()
            try:
                worker, event = events.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            if isinstance(event, TaskResult):
                yield event
                continue
            busy.remove(worker)
            if isinstance(event, _Lost):
                note(f"The worker at {worker.address} is lost; its paintings go to the others.")
                self._requeue(worker, waiting, deaths)
            elif event:
                raise event

    def _serve(self, worker: _Worker, waiting: deque[Task], events: queue.SimpleQueue[Any]) -> None:
        def take() -> Task | None:
            try:
                worker.tasks.append(waiting.popleft())
            except IndexError:
                return None
            return worker.tasks[-1]

        try:
            with self._lock(worker, None):
                worker.locate()  # one that has just joined is checked before it is given anything
                worker.require_same(self._first_outputs)
            task = take()
            while task:
                with self._lock(worker, None):
                    worker.call(WorkerExecutor.read, task)
                for request in task.requests:
                    with self._lock(worker, request.method.device if request.timed else None):
                        worker.call(WorkerExecutor.restore, request)
                task = take()
                with self._lock(worker, None):
                    result = worker.call(WorkerExecutor.score, task)
                worker.tasks.popleft()
                events.put((worker, result))
            events.put((worker, None))
        except Exception as error:
            events.put((worker, error))

    @contextmanager
    def _lock(self, worker: _Worker, timed_on: str | None) -> Iterator[None]:
        """A call that is timed on the processor has the host to itself; one on a GPU has that GPU."""
        host, on_gpu = self._locks[worker.host, None], timed_on not in (None, worker.processor)
        with ExitStack() as stack:
            stack.enter_context(host.alone() if timed_on and not on_gpu else host.together())
            if on_gpu and worker.gpu is None:  # known only once torch is imported
                worker.locate(on_gpu)
            if worker.gpu:
                gpu = self._locks[worker.host, worker.gpu]
                stack.enter_context(gpu.alone() if on_gpu else gpu.together())
            yield

    def _requeue(self, worker: _Worker, waiting: deque[Task], deaths: Counter[str]) -> None:
        if worker.tasks:
            names = ", ".join(worker.tasks[0].hashes)
            deaths[names] += 1
            if deaths[names] == _ATTEMPTS:
                raise InkmendError(f"{_ATTEMPTS} workers died in turn on {names}; see their logs")
        waiting.extendleft(reversed(worker.tasks))

    def _wait_for_workers(self) -> list[_Worker]:
        """Wait for workers, and have all that are there checked before any is used."""
        if self._watcher.ident is None:
            self._cluster.client  # noqa: B018
            self._poll()
            self._watcher.start()
        deadline, told = time.monotonic() + _WAIT_FOR_WORKERS_S, False
        while True:
            processes = self._cluster.processes
            running = sum(process.poll() is None for process in processes)
            if processes and not running:
                raise InkmendError("every worker has died; repeat the command to carry on")
            if len(workers := self._live_workers()) >= max(running, 1):
                try:
                    for worker in workers:
                        if not worker.processor:
                            worker.locate()
                    return workers
                except _Lost:
                    continue
            if time.monotonic() > deadline:
                raise BadInput(
                    f"the scheduler has had no worker for {_WAIT_FOR_WORKERS_S} seconds; start some with "
                    "`dask worker ADDRESS`, and repeat the command"
                )
            if not processes and not told:
                note(f"The scheduler has no worker; waiting up to {_WAIT_FOR_WORKERS_S} seconds for one.")
                told = True
            time.sleep(_POLL_S)

    def _live_workers(self) -> list[_Worker]:
        if self._trouble:
            raise self._trouble
        for address in sorted(self._present):
            if address not in self._workers or self._workers[address].gone.is_set():
                self._workers[address] = _Worker(address, self._cluster, self._setup)
        return [worker for worker in self._workers.values() if not worker.gone.is_set()]

    def _watch(self) -> None:
        while not self._closed.wait(_POLL_S) and not self._trouble:
            self._poll()

    def _poll(self) -> None:
        try:
            client = self._cluster.client
            self._present = frozenset(client.sync(client.scheduler.ncores, callback_timeout=_SILENCE_S))
        except (Exception, CancelledError):
            self._trouble = BadInput(_NO_SCHEDULER)
            self._present = frozenset()
        for address, worker in list(self._workers.items()):
            if address not in self._present:
                worker.gone.set()
