"""The paintings and methods of a run, described from history where none of their files has changed."""

import uuid
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest, installation
from inkmend.core.progress import tracked
from inkmend.core.system.devices import processor_name
from inkmend.core.system.limits import in_threads
from inkmend.engine.cases import CaseSource
from inkmend.engine.executor import Executor
from inkmend.engine.history import History
from inkmend.engine.leaks import Leaks
from inkmend.engine.manifest import ImageHashes, Manifest, build_manifest, manifest_of
from inkmend.engine.methods import EvaluatedMethod, MethodKey
from inkmend.engine.store import Store
from inkmend.runs.record import MethodRecord


class RunPlan:
    """`setting` is what else bears on a method's record and scores, such as the device and the metrics."""

    def __init__(
        self,
        data: CaseSource,
        methods: Sequence[EvaluatedMethod],
        history: History,
        setting: object,
        guidance: str | None = None,
    ) -> None:
        self._data, self._methods, self._history = data, methods, history
        self._setting, self._guidance, self._sources = setting, guidance, data.sources()
        # Generated paintings and masks can differ by a pixel between libraries and processors.
        self._key = digest("manifest", installation(), processor_name(), self._sources)
        self._leaks: Leaks | None = None
        self._record_keys: dict[MethodKey, str] = {}
        self.earlier_runs: dict[MethodKey, Path] = {}  # the runs in which methods were finished before
        self.run_id = uuid.uuid4().hex
        self.warmed_up = False  # whether any method was

    @cached_property
    def manifest(self) -> Manifest:
        if hashes := self._history.recall(self._key, ImageHashes.from_json):
            return manifest_of(self._data, hashes, self._guidance)
        # In order of cost, so that a mistake is reported as early as it can be.
        self._data.check()
        self._data.read_ahead()
        self._leaks = Leaks([evaluated.load() for evaluated in self._methods])
        manifest = build_manifest(self._data, self._leaks.check, self._guidance)
        if self._data.sources() != self._sources:
            raise BadInput("paintings, labels or masks changed while they were read; run the command again")
        return manifest

    def describe_methods(self, executor: Executor) -> tuple[list[MethodRecord], dict[str, str]]:
        """Each method's record, and the hardware. A built-in one that was finished before is not loaded."""
        records, hardware = {}, {}
        for evaluated in self._methods:
            key = digest(self._key, self._setting, evaluated.key, identity := evaluated.identity())
            self._record_keys[evaluated.key] = key
            if (folder := self._history.where(key)) and (known := self._history.recall(key)):
                self.earlier_runs[evaluated.key] = folder
                if identity:
                    records[evaluated.key], hardware = MethodRecord.model_validate(known[0]), known[1]
        if cards := {each.key: each.load() for each in self._methods if each.key not in records}:
            leaks = self._leaks or Leaks(cards.values())
            if not self._leaks and any(leaks.seen(card) is not None for card in cards.values()):
                self._show_paintings(leaks)
            for method, card in cards.items():
                record = executor.warm_up(method)
                batch_size = record.batch_size and min(record.batch_size, self._largest_batch)
                seen = () if record.untrained else leaks.seen(card)
                records[method] = record.model_copy(
                    update={"seen_in_training": seen, "batch_size": batch_size}
                )
            hardware, self.warmed_up = executor.hardware(), True
        return [records[evaluated.key] for evaluated in self._methods], hardware

    @cached_property
    def _largest_batch(self) -> int:
        """Only neighbours of one shape share a call."""
        shapes = groupby((of.height, of.width) for of in self.manifest.hashes.values())
        return max(len(list(alike)) for _, alike in shapes) * len(self.manifest.cells)

    def _show_paintings(self, leaks: Leaks) -> None:
        names = tracked(self._data.names, "Comparing with training images")
        for _ in in_threads(lambda name: leaks.check(name, self._data.painting(name).image), names):
            pass

    def store_manifest(self, store: Store) -> None:
        if not store.knows(self._key):
            store.remember([(self._key, self.manifest.hashes.values())])

    def keep_records(self, store: Store, finished: Iterable[MethodRecord], hardware: dict[str, str]) -> None:
        """A method that failed is tried again next time."""
        store.remember(
            (self._record_keys[method.key], [method.model_dump(mode="json"), hardware])
            for method in finished
            if not method.failure
        )
