"""The loop of a run: for each few paintings, every contender's output, scored and stored."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from inkmend.core.errors import MethodFailed
from inkmend.core.progress import Bar, note
from inkmend.datasets.images import write_image
from inkmend.engine.contenders import Contender, Output
from inkmend.engine.store import Store
from inkmend.engine.suite import CellName, Suite
from inkmend.engine.survey import Case, Survey, load_case
from inkmend.metrics.scorer import Measurement, Scorer
from inkmend.reports.record import MethodRecord, MetricRecord
from inkmend.reports.results import picture_path

CaseName = tuple[str, str, str]  # mask kind, mask ratio, image

_PIXELS_AT_ONCE = 8 * 256**2


@dataclass
class Entrant:
    contender: Contender
    record: MethodRecord

    def fail(self, error: MethodFailed) -> None:
        self.record = self.record.model_copy(update={"failure": str(error)})
        note(f"{self.record.name} failed: {error}")


class Keys:
    """A piece's key covers all that its scores depend on, so a stored one is never stale."""

    def __init__(self, survey: Survey, metrics: dict[str, MetricRecord]) -> None:
        computed = {
            name: [info.version, info.definition] for name, info in metrics.items() if not info.unavailable
        }
        self._timed = "latency" in computed
        self._common = [computed, survey.protocol.seed, survey.protocol.labels_sha256]
        cases = survey.cases.set_index(["mask_kind", "mask_ratio", "image"])
        self._holes, self._images = cases.hole_sha256.to_dict(), _by_image(survey.cases)

    def original(self, image: str) -> str:
        return self._key(self._images[image])

    def output(self, method: MethodRecord, case: CaseName) -> str:
        timing = [method.device, method.batch_size] if self._timed else None
        content = self._images[case[2]], self._holes[case]
        return self._key(*case, *content, method.name, method.fingerprint, method.track, timing)

    def _key(self, *parts: object) -> str:
        return hashlib.sha256(json.dumps([self._common, parts], sort_keys=True).encode()).hexdigest()


def _by_image(cases: pd.DataFrame) -> dict[str, str]:
    return dict(zip(cases.image, cases.image_sha256, strict=True))


@dataclass(frozen=True)
class Runner:
    suite: Suite
    scorer: Scorer
    store: Store
    keys: Keys
    folder: Path

    def run(self, entrants: Sequence[Entrant], pictured: set[CaseName], batch_size: int) -> None:
        names, size = self.suite.names, self.suite.origin.size
        at_once = 1 if size == "native" else _PIXELS_AT_ONCE // size**2 // len(self.suite.cells)
        at_once = max(at_once // batch_size, 1) * batch_size
        with Bar("Restoring and scoring", len(names)) as bar:
            for start in range(0, len(names), at_once):
                chunk = names[start : start + at_once]
                for done in self._run_chunk(chunk, entrants, pictured):
                    bar.update(start + done, f"{start + done}/{len(names)}")

    def _run_chunk(
        self, names: Sequence[str], entrants: Sequence[Entrant], pictured: set[CaseName]
    ) -> Iterator[int]:
        cases: dict[CaseName, Case] = {}
        outputs: dict[str, list[tuple[MethodRecord, Case, Output]]] = {name: [] for name in names}
        for entrant in entrants:
            record = entrant.record
            wanted = [(*cell, name) for name in names for cell in self.suite.cells]
            wanted = [case for case in wanted if self.keys.output(record, case) not in self.store]
            if record.failure or not wanted:
                continue
            todo = [self._case(name, cases) for name in wanted]
            try:
                for case, output in zip(todo, entrant.contender.outputs(todo), strict=True):
                    outputs[case.image].append((record, case, output))
            except MethodFailed as error:
                entrant.fail(error)
        # Scoring waits for the methods, so that nothing competes for the device while they are timed.
        for done, name in enumerate(names, 1):
            if outputs[name]:
                self._score(outputs.pop(name), pictured)
            yield done

    def _case(self, name: CaseName, loaded: dict[CaseName, Case]) -> Case:
        if name not in loaded:
            painting = next((case.painting for case in loaded.values() if case.image == name[2]), None)
            loaded[name] = load_case(self.suite, CellName(*name[:2]), name[2], painting)
        return loaded[name]

    def _score(self, outputs: list[tuple[MethodRecord, Case, Output]], pictured: set[CaseName]) -> None:
        """All the outputs for one painting, whose own features are computed once."""
        first = outputs[0][1]
        reference = self.scorer.prepare(first.painting.image, first.painting.labels)
        pieces = [(self.keys.original(first.image), Measurement({}, reference.features))]
        for record, case, output in outputs:
            name = (*case.cell, case.image)
            piece = self.scorer.measure(reference, output.image, case.hole)
            timing = {} if output.latency_ms is None else {"latency": output.latency_ms}
            pieces.append(
                (self.keys.output(record, name), Measurement(piece.values | timing, piece.features))
            )
            if name in pictured:
                self._keep_picture(record, case, output)
        self.store.put(pieces)

    def complete_pictures(self, entrant: Entrant, names: Sequence[CaseName]) -> None:
        """Make those that are missing, such as the worst cases, which are known only once all are scored."""
        for name in names:
            if not entrant.record.failure and not picture_path(self.folder, *name, entrant.record).exists():
                case = self._case(name, {})
                try:
                    self._keep_picture(entrant.record, case, next(entrant.contender.outputs([case])))
                except MethodFailed as error:
                    note(f"{entrant.record.name} has no picture in the report: {error}")

    def _keep_picture(self, record: MethodRecord, case: Case, output: Output) -> None:
        name = (*case.cell, case.image)
        for what, array in (("original", case.painting.image), ("hole", case.hole)):
            if array is not None and not (path := picture_path(self.folder, *name, what)).exists():
                write_image(path, array)
        write_image(picture_path(self.folder, *name, record), output.image)
