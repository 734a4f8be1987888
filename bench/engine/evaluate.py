"""From the methods' records to a finished run: whatever the store lacks is asked of the executor.

A user's method has no fingerprint until it has finished, so it is run on every case. Only the scoring of an
output that was seen before is saved.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.progress import Bar, note
from inkmend.core.system.devices import Machine
from inkmend.engine.executor import Executor, Request, Task
from inkmend.engine.folder import default_folder, opened, with_other_rows, write_run
from inkmend.engine.manifest import Manifest
from inkmend.engine.options import RunOptions, ScoreOptions, ScoringOptions
from inkmend.engine.real_damage import SoundPaintings, untouched_row
from inkmend.engine.run_config import with_source_from, write_config
from inkmend.engine.stains import UNTOUCHED_STAINS, remarks_on_repainting
from inkmend.engine.store import Store, open_store
from inkmend.metrics.catalog import OF_THE_METHOD
from inkmend.metrics.custom import UserMetric
from inkmend.metrics.family import PIXELS_AT_ONCE
from inkmend.metrics.scorer import Scorer
from inkmend.reports import naming, publish
from inkmend.runs import gallery
from inkmend.runs.record import MethodKey, MethodRecord, MetricRecord, RunRecord
from inkmend.runs.results import CaseName, Results, picture_path
from inkmend.runs.statistics import summarise
from inkmend.suite.rows import shipped_rows

_PAINTINGS_AT_ONCE = 8  # the most that an interruption costs a worker, unless a batch is larger


def make_scorer(metrics: Sequence[str | UserMetric], options: ScoringOptions, machine: Machine) -> Scorer:
    names = [name for name in metrics if name not in OF_THE_METHOD]
    return Scorer(names, machine.device, required=options.metrics is not None)


def new_record(
    manifest: Manifest,
    metrics: Sequence[str | UserMetric],
    scorer: Scorer,
    remarks: Sequence[str],
    suite: str | None,
) -> RunRecord:
    """As yet without methods."""
    side, name = min((min(of.height, of.width), name) for name, of in manifest.hashes.items())
    if side < scorer.min_side:
        raise BadInput(f"{name} has a side of {side} pixels, and these metrics need {scorer.min_side}")
    described = scorer.describe(metrics, manifest.protocol.images, paired=not manifest.protocol.real_damage)
    return RunRecord(
        finished=False,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        protocol=manifest.protocol,
        protocol_hash=manifest.protocol.digest(),
        metrics={of.name: MetricRecord.of(of) for of in described},
        methods=(),
        versions=Machine.versions(),
        hardware={},
        suite=suite,
        remarks=tuple(remarks),
    )


def evaluate(
    manifest: Manifest,
    record: RunRecord,
    executor: Executor,
    options: RunOptions | ScoreOptions,
    views: bool = True,
    sound: SoundPaintings | None = None,
) -> Results:
    """Without `views`, the run gets no picture and no report."""
    if record.protocol.stains:
        record = record.changed(methods=(UNTOUCHED_STAINS, *record.methods))
    named = None if options.pictures is None else naming.paintings(options.pictures, manifest.hashes)
    pixels = sum(of.height * of.width for of in manifest.hashes.values())
    pictured = gallery.pictured(record, manifest.cases, pixels, options.save_images, named)
    shipped = shipped_rows(record)
    if shipped and shipped.record.methods:
        remark = f"The rows of methods that were not run here come with the suite {record.suite}."
        record = record.changed(remarks=(*record.remarks, remark))
    folder = options.out or default_folder(record)
    record = record.changed(methods=tuple(with_source_from(folder, each, options) for each in record.methods))
    with (
        opened(folder, record, manifest.cases, options.overwrite) as earlier,
        open_store(folder, manifest, record, sound) as store,
    ):
        if earlier is None:  # so that it serves for resuming too
            write_config(folder, options, record, record)
        protected = [] if earlier is None or options.overwrite else earlier.record.scored_methods
        evaluation = _Evaluation(folder, manifest, record, executor, store, protected)
        evaluation.score(lambda case: views and pictured(case))

        methods = tuple(each if each.failure else store.completed(each) for each in evaluation.methods)
        hardware = earlier.record.hardware if earlier and not evaluation.worked else executor.hardware()
        finished = record.changed(finished=True, methods=methods, hardware=hardware)
        # A method that failed gets no row: a mean over the images that it managed would pass for a whole one.
        scored = finished.scored_methods
        finished = finished.changed(methods=(*untouched_row(finished), *methods))
        scores, sets = store.rows(finished.scored_methods)
        for other in (earlier, shipped):
            if other:
                finished, scores, sets = with_other_rows(finished, scores, sets, other)
        finished = finished.changed(remarks=(*finished.remarks, *remarks_on_repainting(finished.methods)))
        summary = summarise(finished, manifest.cases, scores, sets)
        results = Results(folder, finished, summary, scores, manifest.cases, sets)

        if views:
            evaluation.add_pictures(gallery.beside_worst(results.record, results.scores))
        write_run(results, store.new_pictures(scored), earlier)
        store.discard_other_pictures()
        if views:
            publish.publish(results, "long", options.overwrite)
        write_config(folder, options, record, results.record)
    return results


class _Evaluation:
    """If a method fails that has a row among `protected`, the command stops and the earlier run stands."""

    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        record: RunRecord,
        executor: Executor,
        store: Store,
        protected: Sequence[MethodRecord],
    ) -> None:
        self._folder, self._manifest, self._executor, self._store = folder, manifest, executor, store
        self._methods = {method.key: method for method in record.methods}
        self._metrics, self._protected = record.metrics, {method.key for method in protected}
        self.worked = False

    @property
    def methods(self) -> list[MethodRecord]:
        return list(self._methods.values())

    def score(self, pictured: Callable[[CaseName], bool]) -> None:
        for method in self.methods:
            if method.failure:
                self._fail(method.key, method.failure)
        total, done = len(self._manifest.hashes), 0

        def tasks() -> Iterator[Task]:
            nonlocal done
            for names in self._chunks():
                cases = self._manifest.case_names(names)
                working = [method for method in self.methods if not method.failure]
                requests = [self._request(method, cases, pictured) for method in working]
                if wanted := [request for request in requests if request.scored or request.pictured]:
                    yield self._task(names, wanted)
                else:
                    done += len(names)

        with Bar("Restoring and scoring", total) as bar:
            for result in self._executor.work(tasks()):
                self._store.keep(result)
                self.worked = True
                for key, failure in result.failures.items():
                    if not self._methods[key].failure:
                        self._fail(key, failure)
                done += result.paintings
                if done < total:
                    bar.update(done, f"{done}/{total}")
            bar.update(total, f"{total}/{total}")

    def add_pictures(self, wanted: set[tuple[MethodKey, CaseName]]) -> None:
        """Such as those of the worst cases, which are known only once all are scored."""
        tasks = []
        for key, case in sorted(wanted, key=lambda each: each[::-1]):
            method = self._methods.get(key)
            # Another call of a method that varies would not show what was scored.
            if method and not method.varies and not self._store.has_picture(method, case):
                tasks.append(self._task([case[2]], [Request(method, frozenset(), frozenset([case]), False)]))
        for result in self._executor.work(iter(tasks)):
            self._store.keep(result)
            for (name, _), failure in result.failures.items():
                note(f"{name} has no picture in the report: {failure}")

    def _fail(self, key: MethodKey, failure: str) -> None:
        if key in self._protected:
            raise MethodFailed(
                f"{key[0]} failed: {failure}. The earlier run in {self._folder} is left as it was"
            )
        self._methods[key] = self._methods[key].changed(failure=failure)
        note(f"{key[0]} failed: {failure}")

    def _chunks(self) -> Iterator[list[str]]:
        """Whole batches. They follow from the paintings alone, so the number of workers has no say."""
        batch_size = max(method.batch_size or 1 for method in self.methods)
        chunk, pixels = [], 0
        for name, hashes in self._manifest.hashes.items():
            chunk.append(name)
            pixels += hashes.height * hashes.width * len(self._manifest.cells)
            full = len(chunk) >= _PAINTINGS_AT_ONCE or pixels >= PIXELS_AT_ONCE
            if full and len(chunk) % batch_size == 0:
                yield chunk
                chunk, pixels = [], 0
        if chunk:
            yield chunk

    def _request(
        self, method: MethodRecord, cases: Sequence[CaseName], pictured: Callable[[CaseName], bool]
    ) -> Request:
        scored, pictures, known = set(), set(), {}
        for case in cases:
            stored = self._store.stored_output(method, case)
            if stored:
                known[case] = stored
            if stored is None or not method.fingerprint:
                scored.add(case)
                # An earlier picture is made again too, so that it shows what the row is of.
                if pictured(case) or picture_path(self._folder, *case, method).exists():
                    pictures.add(case)
            elif pictured(case) and not self._store.has_picture(method, case):
                pictures.add(case)
        timed = "latency" in self._metrics and bool(scored) and not method.untouched
        pictures = pictures if gallery.has_pictures(method) else set()
        return Request(method, frozenset(scored), frozenset(pictures), timed, known)

    def _task(self, names: Sequence[str], requests: Sequence[Request]) -> Task:
        return Task({name: self._manifest.hashes[name] for name in names}, tuple(requests))
