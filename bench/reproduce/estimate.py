"""How long a table will take, from a short trial on this machine, and how many steps its minutes buy."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from inkmend.core.errors import BadInput
from inkmend.core.outputs import write_text
from inkmend.core.progress import note
from inkmend.core.records import Record
from inkmend.core.system.devices import device_name, resolve_device
from inkmend.core.tracks import Track
from inkmend.engine.damaged import DamagedDataset
from inkmend.methods.contract import pose
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.metrics.scorer import Scorer
from inkmend.reproduce.experiment import Variant
from inkmend.reproduce.options import LEAST_STEPS
from inkmend.reproduce.trainings import Trainings

_TABLES_S = 3
_TRIAL_STEPS = {"cpu": LEAST_STEPS, "cuda": 200}  # a GPU's first few are many times slower than the rest


class Pace(Record):
    """In seconds."""

    step: float = 0
    overhead: float = 0  # of a training, besides its steps
    restoring: float  # one image


class _Budget(Record):
    steps: int


def _seconds(work: Callable[[], object]) -> float:
    """Of a second call: the first loads and warms up."""
    work()
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _stored(path: Path, kind: type[Record]) -> dict[str, float]:
    try:
        return kind.model_validate_json(path.read_bytes()).model_dump()
    except ValueError as error:
        raise BadInput(f"{path} is damaged; delete it and repeat the command") from error


class Estimator:
    def __init__(self, data: DamagedDataset, track: Track, scorer: Scorer, device: str) -> None:
        self._data, self._track, self._scorer = data, track, scorer
        self._device = resolve_device(device)
        self._painting = data.painting(data.names[0])
        self._hole = data.hole(data.names[0], data.cells[0], self._painting.image.shape[:2])

    @cached_property
    def _guide(self) -> Guide | None:
        return None if self._track == Track.INPAINT else Guide(self._device)

    def pace_of(self, spec: str) -> Pace:
        restorer = load_restorer(parse_spec(spec), lambda: str(self._device))
        image, labels = self._painting.image, self._painting.labels
        problem = pose(
            self._track, image, self._hole, self._guide.read(image, labels) if self._guide else None, 0
        )
        return Pace(restoring=_seconds(partial(restorer.restore, [problem])))

    def training_pace(self, trainings: Trainings, method: str) -> Pace:
        """Timed once for a preset and a machine, on a training whose weights are thrown away."""
        path = trainings.place("paces", method, device_name(self._device), self._hole.shape)
        if not path.exists():
            note(f"Timing a few steps of {method}.")
            timed = _TRIAL_STEPS[self._device.type]
            with TemporaryDirectory() as scratch:
                for steps in (1, timed):  # the first prepares the data and warms up
                    job = trainings.job(Variant(method, method, method), 0, steps)
                    job = job.model_copy(update={"out": Path(scratch, str(steps))})
                    started = time.perf_counter()
                    weights = trainings.trainer.run(job)
                    whole = time.perf_counter() - started
                stepping = 60 * read_card(weights, method).minutes
                restoring = self.pace_of(f"{method}@{weights}").restoring
            pace = Pace(step=stepping / timed, overhead=whole - stepping, restoring=restoring)
            write_text(path, pace.model_dump_json())
        return Pace(**_stored(path, Pace))

    def steps(self, trainings: Trainings) -> int:
        """What minutes once bought is kept, so that a resumed table is not finished at another pace."""
        options, method = trainings.options, trainings.experiment.paper.method
        if options.minutes is None:
            return options.steps or max(trainings.base(method).steps, LEAST_STEPS)
        path = trainings.place("budgets", method, options.minutes)
        if not path.exists():
            steps = round(60 * options.minutes / self.training_pace(trainings, method).step)
            write_text(path, _Budget(steps=max(steps, LEAST_STEPS)).model_dump_json())
        return int(_stored(path, _Budget)["steps"])

    def scoring_seconds(self, unscored: Sequence[Pace]) -> float:
        if not unscored:
            return _TABLES_S
        image, labels = self._painting.image, self._painting.labels
        original = _seconds(partial(self._scorer.prepare, image, labels))
        original += _seconds(partial(self._guide.read, image, labels)) if self._guide else 0
        reference = self._scorer.prepare(image, labels)
        measuring = _seconds(partial(self._scorer.measure, reference, image[::-1], self._hole))
        images = len(self._data.names)
        cases = images * len(self._data.cells)
        outputs = sum(cases * (pace.restoring + measuring) for pace in unscored)
        return images * original + outputs + _TABLES_S


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} seconds"
