"""`bench reproduce`: train the tables' variants, score them, and set the results beside the papers'."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_own_folder
from inkmend.core.progress import note
from inkmend.core.references import Reference
from inkmend.core.system.devices import resolve_device
from inkmend.core.tracks import Track
from inkmend.engine.cases import DamagedDataset
from inkmend.engine.cluster.connection import cluster_of
from inkmend.engine.options import DataOptions, RunOptions
from inkmend.engine.run import run
from inkmend.methods.fingerprint import fingerprint
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.specs import parse_spec
from inkmend.methods.training.series import train_all
from inkmend.metrics.catalog import METRICS, resolve
from inkmend.metrics.scorer import Scorer
from inkmend.reports.reproduction.claims import Experiment
from inkmend.reports.reproduction.table import ReproducedTable
from inkmend.reproduce.options import ReproduceOptions, flag
from inkmend.reproduce.record import WORKINGS, TableRecord, VariantRecord, place, require_same_table
from inkmend.reproduce.tables import rebuild
from inkmend.reproduce.trainings import Trainer, Trainings, attempts

_FOR_TRAINING = ("minutes", "steps", "seeds", "synthetic", "changes")
# The weights that trained for as long as their rivals', where those are not the method's default.
_SHIPPED = {"ssgr": "ssgr-map"}


def reproduce(experiments: Sequence[Experiment], options: ReproduceOptions) -> list[ReproducedTable]:
    """No tables where only the estimate is asked for."""
    if options.minutes and options.steps:
        raise BadInput("give --minutes or --steps, not both")
    if "masks" in options.model_fields_set and all(e.paper.track == Track.SYNTHESIS for e in experiments):
        raise BadInput(f"in {experiments[0].name} methods paint the whole image; leave out --masks")
    if options.init:
        experiments = [experiment.fine_tuned() for experiment in experiments]
    require_own_folder(options.out, WORKINGS)
    sharing = defaultdict(list)
    for table in experiments:
        if not (options.overwrite or options.estimate):
            require_same_table(table.name, options)
        sharing[table.name if table.compares_methods else table.paper.method].append(table)

    with offline(options.offline):
        trainer = Trainer(options)
        groups = [_Group(tables, trainer) for tables in sharing.values()]
        for group in groups:
            names = ", ".join(table.name for table in group.experiments)
            note(f"{names}: {group.trainings.summary() if group.trainings else 'nothing to train.'}")
        if options.estimate:
            return []
        unfinished = [group.trainings for group in groups if group.trainings and group.trainings.todo]
        jobs = [job for trainings in unfinished for job in trainings.todo]
        full_models = [trainings.full_model for trainings in unfinished]
        failures = train_all(jobs, options.seed_range, partial(attempts, trainer), full_models)
        return [table for group in groups for table in group.score(failures)]


class _Group:
    """Tables that share their trainings and one run. Making one checks the data, masks and metrics."""

    def __init__(self, experiments: Sequence[Experiment], trainer: Trainer) -> None:
        first, options = experiments[0], trainer.options
        self.experiments, self.options, self.paper = experiments, options, first.paper
        unused = {"masks", "hole_colour"} if self.paper.track == Track.SYNTHESIS else set()
        given = options.model_dump(include=set(DataOptions.model_fields) - unused)
        self.data = DataOptions.checked(given | {"mask_ratio": list(first.ratios)})
        DamagedDataset(self.data)
        default = first.metrics if first.compares_methods else self.paper.ablation_metrics
        device = str(resolve_device(options.device))
        self.scorer = Scorer(options.metrics or default, device, required=options.metrics is not None)
        try:  # this starts no worker yet
            with cluster_of(RunOptions.checked({"methods": [], "workers": options.workers})):
                self.workers = options.workers
        except BadInput as error:
            note(f"One process will do the scoring: {error}")
            self.workers = None

        shipped = first.compares_methods and not options.retrain and options.preset == "compact"
        self.trainings = None if shipped else Trainings(experiments, trainer)
        if shipped and (idle := [flag(name) for name in _FOR_TRAINING if name in options.model_fields_set]):
            note(f"{first.name} uses the shipped weights; for {', '.join(idle)} to count, add --retrain.")

    def score(self, failures: Mapping[Path, str]) -> list[ReproducedTable]:
        options = self.options
        jobs = self.trainings.jobs if self.trainings else {}
        failed = {name: [failures[j.out] for j in own if j.out in failures] for name, own in jobs.items()}
        if self.trainings:
            # A variant with a failed seed has no rows: the seeds that happened to converge would flatter it.
            methods = {
                name: [str(Reference(job.method, weights=str(job.weights))) for job in own]
                for name, own in jobs.items()
                if not failed[name]
            }
            sources = sorted({own[0].out.parent.name for own in jobs.values()})
        else:
            variants = self.experiments[0].variants
            methods = {variant.name: [_SHIPPED.get(variant.method, variant.method)] for variant in variants}
            sources = [fingerprint(parse_spec(own[0])) for own in methods.values()]
        if not methods:
            raise MethodFailed(" ".join(failures.values()))

        # Other weights, code or metrics start another run, so that earlier tables keep their rows.
        versions = {name: METRICS[name].version for name in self.scorer.names}
        folder = place(options.out, "runs", self.paper.method, self.data.model_dump(), versions, sources)
        run_options = RunOptions(
            methods=[method for own in methods.values() for method in own],
            track=[self.paper.track],
            metrics=self.scorer.names,
            out=folder,
            workers=self.workers,
            overwrite=True,  # a training that was deleted and made again
            **self.data.model_dump(),
            **options.model_dump(include={"device", "offline", "batch_size"}),
        )
        run(run_options, scores_only=True)
        for table in self.experiments:
            names = [variant.name for variant in table.variants]
            record = TableRecord(
                run=folder.relative_to(options.out).as_posix(),
                options=options.of_the_table(),
                seeds=options.seeds if self.trainings else None,
                changes=options.changes,
                fine_tuned=bool(options.init),
                columns=self._columns(table),
                variants={name: _variant_record(methods[name]) for name in names if name in methods},
                failures=tuple(failure for name in names for failure in failed.get(name, ())),
            )
            record.write(options.out, table.name)
        return [rebuild(table.name, options.out, options.overwrite) for table in self.experiments]

    def _columns(self, experiment: Experiment) -> dict[str, str | None]:
        """The paper's metrics, computed or not, with why not; then any substitutes and others asked for."""
        columns: dict[str, str | None] = {}
        for name in resolve([*experiment.metrics, *(self.options.metrics or ())]):
            columns[name] = None
            if name not in self.scorer.names:
                columns[name] = self.scorer.unavailable.get(name, "left out by --metrics.")
                if (substitute := METRICS[name].substitute) in self.scorer.names:
                    columns[substitute] = None
        return columns


def _variant_record(methods: Sequence[str]) -> VariantRecord:
    specs = [parse_spec(method) for method in methods]
    first = specs[0]
    assert first.weights is not None and first.entry is not None
    network = first.entry.borrows or first.entry.name
    card = read_card(first.weights, network).model_copy(update={"trained_on": None})
    return VariantRecord(methods=tuple(spec.name for spec in specs), card=card)
