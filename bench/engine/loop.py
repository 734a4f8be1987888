"""The loop of a run: whatever is not yet in the store is requested from the executor, and stored.

A user's method, which has no fingerprint until it has finished, is run on every case. Only the scoring of an
output that was seen before is saved.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from inkmend.core.hashing import hash_of_set
from inkmend.core.progress import Bar, note
from inkmend.engine.executor import Executor, Job, JobResult, Request
from inkmend.engine.history import visit
from inkmend.engine.keys import Keys, OutputHashes
from inkmend.engine.manifest import CaseName, Manifest
from inkmend.engine.methods import MethodKey
from inkmend.engine.pictures import PictureStore
from inkmend.engine.store import Store
from inkmend.metrics.catalog import COUNTS
from inkmend.metrics.family import PIXELS_AT_ONCE
from inkmend.runs.record import MethodRecord, RunRecord

_PAINTINGS_AT_ONCE = 8  # the most that an interruption costs a worker, unless a batch is larger


class Runner:
    def __init__(
        self, manifest: Manifest, record: RunRecord, executor: Executor, store: Store, run_id: str
    ) -> None:
        self.methods = {method.key: method for method in record.methods}
        self.keys = Keys(manifest, record.computed, run_id)
        self._manifest, self._executor, self.store = manifest, executor, store
        self._pictures = PictureStore(store, self.keys)
        self._timed = "latency" in record.metrics
        self._counted = not record.metrics.keys().isdisjoint(COUNTS)
        for method in record.methods:
            self._recall_outputs(method, store)

    def has_all(self, method: MethodRecord) -> bool:
        self._recall_outputs(method, self.store)
        return all(self.keys.output(method, case) in self.store for case in self._all_cases())

    def borrow(self, key: MethodKey, folder: Path) -> None:
        """Copy what the run in `folder` has of a method."""
        method = self.methods[key]
        if folder.samefile(self.store.folder):
            return
        with visit(folder) as other:
            self._remember_outputs(method, self._recall_outputs(method, other))
            originals = map(self.keys.original, self._manifest.hashes)
            outputs = (self.keys.output(method, case) for case in self._all_cases())
            # A user's method has been timed again, so its measurements replace those that are here.
            lacking = (each for each in outputs if key in self.keys.output_hashes or each not in self.store)
            for keys in ((each for each in originals if each not in self.store), lacking):
                self.store.put((each, other.measurement(each)) for each in keys if each in other)
            self._pictures.borrow(PictureStore(other, self.keys), method, self._all_cases())

    def run(self, pictured: Callable[[CaseName], bool]) -> None:
        total, finished = len(self._manifest.hashes), 0

        def jobs() -> Iterator[Job]:
            nonlocal finished
            for names in self._chunks(list(self._manifest.hashes)):
                if requests := self._requests(
                    self._cases(names), lambda _, case: pictured(case), scored=True
                ):
                    yield self._job(names, requests)
                else:
                    finished += len(names)

        with Bar("Restoring and scoring", total) as bar:
            for done in self._executor.work(jobs()):
                self._keep(done)
                for key, failure in done.failures.items():
                    if not self.methods[key].failure:
                        self.methods[key] = self.methods[key].model_copy(update={"failure": failure})
                        note(f"{key[0]} failed: {failure}")
                if (finished := finished + done.paintings) < total:
                    bar.update(finished, f"{finished}/{total}")
            bar.update(total, f"{total}/{total}")
        for key, method in self.methods.items():
            if not method.fingerprint and not method.failure:
                whole = _fingerprint(self.keys.output_hashes[key])
                self.methods[key] = method.model_copy(update={"fingerprint": whole})

    def add_pictures(self, wanted: set[tuple[MethodKey, CaseName]]) -> None:
        """Such as the worst cases, which are known only once all are scored."""
        # Another call of a method that varies would not show what was scored.
        wanted = {(key, case) for key, case in wanted if key in self.methods and not self.methods[key].varies}
        jobs = (
            self._job([name], requests)
            for name in sorted({case[2] for _, case in wanted})
            if (requests := self._requests(self._cases([name]), lambda *each: each in wanted, scored=False))
        )
        for done in self._executor.work(jobs):
            self._keep(done)
            for key, failure in done.failures.items():
                note(f"{key[0]} has no picture in the report: {failure}")

    def prune_pictures(self, method: MethodRecord) -> None:
        self._pictures.prune(method, self._all_cases())

    def _recall_outputs(self, method: MethodRecord, store: Store) -> OutputHashes:
        """Key a user's method by its last outputs in `store`, unless it has a fingerprint that they lack."""
        latest = {}
        for case in self._all_cases():
            if found := list(store.recall(self.keys.latest_output(method, case))):
                latest[case] = found[0]
            elif method.fingerprint:
                return {}
        if not method.fingerprint:
            latest |= self.keys.output_hashes.get(method.key, {})
        elif method.fingerprint != _fingerprint(latest):
            return {}
        self.keys.output_hashes[method.key] = latest
        return latest

    def _remember_outputs(self, method: MethodRecord, hashes: OutputHashes) -> None:
        self.store.remember((self.keys.latest_output(method, case), [of]) for case, of in hashes.items())

    def _all_cases(self) -> Iterator[CaseName]:
        return self._cases(self._manifest.hashes)

    def _cases(self, names: Iterable[str]) -> Iterator[CaseName]:
        return ((*cell, name) for name in names for cell in self._manifest.cells)

    def _chunks(self, names: Sequence[str]) -> Iterator[list[str]]:
        """Whole batches. They follow from the paintings alone, so the number of workers has no say."""
        batch_size = max(method.batch_size or 1 for method in self.methods.values())
        chunk, pixels = [], 0
        for name in names:
            chunk.append(name)
            pixels += self._manifest.hashes[name].height * self._manifest.hashes[name].width
            full = len(chunk) >= _PAINTINGS_AT_ONCE or pixels * len(self._manifest.cells) >= PIXELS_AT_ONCE
            if full and not len(chunk) % batch_size:
                yield chunk
                chunk, pixels = [], 0
        if chunk:
            yield chunk

    def _requests(
        self, cases: Iterable[CaseName], pictured: Callable[[MethodKey, CaseName], bool], *, scored: bool
    ) -> list[Request]:
        requests, cases = [], list(cases)
        for key, method in self.methods.items():
            if method.failure:
                continue
            stored = {case for case in cases if self.keys.output(method, case) in self.store}
            hashes = self.keys.output_hashes.get(key)
            # Another network may give the same output, so its counts do not follow from a known one.
            known = None if hashes is None else {case: hashes[case] for case in stored if not self._counted}
            again = not method.fingerprint
            scores = frozenset(c for c in cases if scored and (again or c not in stored))
            pictures = frozenset(
                c
                for c in cases
                if pictured(key, c) and not method.untrained and (again or not self._pictures.has(method, c))
            )
            if scores or pictures:
                timed_on = method.device if self._timed and scores else None
                requests.append(Request(key, timed_on, scores, pictures, known, method.untrained))
        return requests

    def _job(self, names: Sequence[str], requests: list[Request]) -> Job:
        return Job({name: self._manifest.hashes[name] for name in names}, tuple(requests))

    def _keep(self, done: JobResult) -> None:
        for (key, case), content in done.output_hashes.items():
            self.keys.output_hashes[key][case] = content
        self._pictures.keep((self.methods[key], case, output) for key, case, output in done.pictures)
        pieces = [(self.keys.original(name), measurement) for name, measurement in done.originals.items()]
        pieces += [(self.keys.output(self.methods[key], case), of) for key, case, of in done.measurements]
        for key, case, latency_ms in done.retimed:
            measurement = self.store.measurement(place := self.keys.output(self.methods[key], case))
            measurement.values["latency"] = latency_ms
            pieces.append((place, measurement))
        self.store.put(pieces)
        self.store.remember(
            (self.keys.latest_output(self.methods[key], case), [content])
            for (key, case), content in done.output_hashes.items()
        )


def _fingerprint(hashes: OutputHashes) -> str:
    return hash_of_set(hashes.values())
