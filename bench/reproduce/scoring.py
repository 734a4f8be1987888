"""Scoring a table's weights in one run, which the other tables of the same network add to."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.system.devices import resolve_device
from inkmend.core.tracks import Track
from inkmend.engine.cluster.connection import cluster_of
from inkmend.engine.damaged import DamagedDataset
from inkmend.engine.options import DataOptions, RunOptions
from inkmend.engine.run import run
from inkmend.methods.fingerprint import fingerprint
from inkmend.methods.specs import parse_spec
from inkmend.metrics.catalog import METRICS, resolve
from inkmend.metrics.scorer import Scorer
from inkmend.reproduce.experiment import Experiment
from inkmend.reproduce.options import ReproduceOptions
from inkmend.reproduce.paths import place
from inkmend.runs.results import RECORD_FILE, Results, read_record


@dataclass
class Scoring:
    """Making one checks the data, the masks and the metrics, before any training."""

    experiment: Experiment  # any of those that share the run
    options: ReproduceOptions

    def __post_init__(self) -> None:
        experiment, options = self.experiment, self.options
        if "mask_ratio" in options.model_fields_set:
            raise BadInput(f"{experiment.name} sets its own mask ratios; leave out mask_ratio")
        unused = {"masks", "hole_colour"} if experiment.paper.track == Track.SYNTHESIS else set()
        given = options.model_dump(include=set(DataOptions.model_fields) - unused)
        self._data = DataOptions.checked(given | {"mask_ratio": list(experiment.ratios)})
        self.data = DamagedDataset(self._data)
        default = experiment.metrics if experiment.compares_methods else experiment.paper.ablation_metrics
        device = str(resolve_device(options.device))
        self.scorer = Scorer(options.metrics or default, device, required=options.metrics is not None)
        try:  # this starts no worker yet
            with cluster_of(RunOptions.checked({"methods": [], "workers": options.workers})):
                self._workers = options.workers
        except BadInput as error:
            note(f"One process will do the scoring: {error}")
            self._workers = None

    def columns(self, experiment: Experiment) -> dict[str, str | None]:
        """The paper's metrics, computed or not, with why not; then any substitutes and others asked for."""
        columns: dict[str, str | None] = {}
        for name in resolve([*experiment.metrics, *(self.options.metrics or ())]):
            columns[name] = None
            if name not in self.scorer.names:
                columns[name] = self.scorer.unavailable.get(name, "left out by --metrics.")
                if (substitute := METRICS[name].substitute) in self.scorer.names:
                    columns[substitute] = None
        return columns

    def folder(self, full_models: Sequence[str]) -> Path:
        """New code or weights of `full_models` start another run, so that earlier tables keep their rows."""
        fingerprints = [fingerprint(parse_spec(spec)) for spec in full_models]
        versions = {name: METRICS[name].version for name in self.scorer.names}
        title = self.experiment.paper.method
        return place(self.options.out, "runs", title, self._data.model_dump(), versions, fingerprints)

    def run(self, specs: Sequence[str], folder: Path) -> Results:
        return run(
            RunOptions(
                methods=list(specs),
                track=[self.experiment.paper.track],
                metrics=self.scorer.names,
                out=folder,
                **self._data.model_dump(),
                workers=self._workers,
                **self.options.model_dump(include={"device", "offline", "batch_size"}),
            ),
            scores_only=True,
        )


def already_scored(folder: Path) -> set[str]:
    record = read_record(folder) if (folder / RECORD_FILE).exists() else None
    return {method.name for method in record.methods} if record and record.finished else set()
