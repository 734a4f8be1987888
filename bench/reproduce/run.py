"""`bench reproduce`: train the tables' variants, score them, and set the results beside the papers'."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_own_folder
from inkmend.core.progress import note
from inkmend.core.tracks import Track
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.specs import parse_spec
from inkmend.methods.training.job import Job
from inkmend.reports.reproduction import views
from inkmend.reports.reproduction.table import ReproducedTable
from inkmend.reproduce.estimate import Estimator, duration
from inkmend.reproduce.experiment import Experiment
from inkmend.reproduce.options import ReproduceOptions
from inkmend.reproduce.paths import WORKINGS
from inkmend.reproduce.record import TableRecord, Weights
from inkmend.reproduce.scoring import Scoring, already_scored
from inkmend.reproduce.tables import make_table
from inkmend.reproduce.trainings import Trainer, Trainings, is_done
from inkmend.reproduce.workers import train_all

_FOR_TRAINING = {
    "minutes": "--minutes",
    "steps": "--steps",
    "seeds": "--seeds",
    "synthetic": "--synthetic",
    "changes": "--set",
}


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
    for experiment in experiments:
        sharing[experiment.name if experiment.compares_methods else experiment.paper.method].append(
            experiment
        )

    with offline(options.offline):
        trainer = Trainer(options)
        groups = [_Group(tables, trainer) for tables in sharing.values()]
        for group in groups:
            # The trial times one process, and workers would wait for it.
            note(group.summary(timed=options.estimate or not options.workers))
        if options.estimate:
            return []
        training = [group for group in groups if group.todo]
        failures = train_all(
            trainer,
            [job for group in training for job in group.todo],
            [group.full_model for group in training],
            mapped=any(group.paper.track != Track.INPAINT for group in training),
        )
        return [table for group in groups for table in group.score(failures)]


def _spec(job: Job) -> str:
    return f"{job.method}@{job.weights}"


class _Group:
    """Tables that share their trainings and one run: a paper's ablations, or one comparison."""

    def __init__(self, experiments: Sequence[Experiment], trainer: Trainer) -> None:
        first, options = experiments[0], trainer.options
        self.experiments, self.options, self.paper = experiments, options, first.paper
        self.scoring = Scoring(first, options)
        self.estimator = Estimator(self.scoring.data, self.paper.track, self.scoring.scorer, options.device)
        self.shipped = first.compares_methods and not options.retrain and options.preset == "compact"
        self.trainings = [] if self.shipped else [Trainings(each, trainer) for each in experiments]
        unused = [flag for name, flag in _FOR_TRAINING.items() if name in options.model_fields_set]
        if self.shipped and unused:
            note(f"{first.name} uses the shipped weights; for {', '.join(unused)} to count, add --retrain.")

    @cached_property
    def jobs(self) -> dict[str, dict[str, list[Job]]]:
        """By table and variant."""
        return {each.experiment.name: each.jobs(self.estimator.steps(each)) for each in self.trainings}

    @cached_property
    def every(self) -> list[Job]:
        return list(
            {job.out: job for of in self.jobs.values() for own in of.values() for job in own}.values()
        )

    @cached_property
    def todo(self) -> list[Job]:
        return [job for job in self.every if not is_done(job)]

    @property
    def full_model(self) -> Job:
        """The paper's own model is in each of its tables, so it names the run that they share."""
        jobs = self.jobs[self.experiments[0].name]
        return jobs["full" if "full" in jobs else self.paper.method][0]

    @cached_property
    def folder(self) -> Path:
        methods = [variant.method for variant in self.experiments[0].variants]
        return self.scoring.folder(methods if self.shipped else [_spec(self.full_model)])

    def summary(self, timed: bool) -> str:
        """What there is to do and, if `timed`, how long it will take."""
        text, estimator = ", ".join(each.name for each in self.experiments), self.estimator
        if self.shipped:
            text += ": nothing to train."
        else:
            steps = self.full_model.steps
            text += f": {len(self.every)} trainings of {steps:,} steps, {len(self.todo)} still to do."
        if not timed:
            return text
        if self.shipped:
            methods = {variant.method for variant in self.experiments[0].variants}
            paces = [estimator.pace_of(method) for method in methods - already_scored(self.folder)]
            return (
                f"{text} Scoring will take about {duration(estimator.scoring_seconds(paces))} in one process."
            )
        scored = set() if self.full_model in self.todo else already_scored(self.folder)
        unscored = [
            job for job in self.every if job in self.todo or parse_spec(_spec(job)).name not in scored
        ]
        pace = {job.method: estimator.training_pace(self.trainings[0], job.method) for job in unscored}
        training_s = sum(
            (job.steps or 0) * pace[job.method].step + pace[job.method].overhead for job in self.todo
        )
        scoring_s = estimator.scoring_seconds([pace[job.method] for job in unscored])
        return (
            f"{text} This will take about {duration(training_s + scoring_s)} in one process: "
            f"{duration(training_s)} to train and {duration(scoring_s)} to score."
        )

    def _specs(self, table: Experiment, failures: Mapping[Path, str]) -> dict[str, list[str]]:
        """By variant. One with a failed seed has none: those that happened to converge would flatter it."""
        if self.shipped:
            return {variant.name: [variant.method] for variant in table.variants}
        jobs = self.jobs[table.name].items()
        return {name: list(map(_spec, own)) for name, own in jobs if not any(j.out in failures for j in own)}

    def score(self, failures: Mapping[Path, str]) -> list[ReproducedTable]:
        options = self.options
        specs = {table.name: self._specs(table, failures) for table in self.experiments}
        if not (every := [spec for of in specs.values() for own in of.values() for spec in own]):
            raise MethodFailed(" ".join(failures.values()))
        results, reproduced = self.scoring.run(list(dict.fromkeys(every)), self.folder), []
        for table in self.experiments:
            jobs = (job for own in self.jobs.get(table.name, {}).values() for job in own)
            record = TableRecord(
                run=self.folder.relative_to(options.out).as_posix(),
                seeds=None if self.shipped else options.seeds,
                changes=options.changes,
                fine_tuned=bool(options.init),
                columns=self.scoring.columns(table),
                variants={name: _weights(own) for name, own in specs[table.name].items()},
                failures=tuple(failures[job.out] for job in jobs if job.out in failures),
            )
            record.write(options.out, table.name)
            reproduced.append(make_table(table, record, results))
        for each in reproduced:
            views.write(each, options.out)
        return reproduced


def _weights(specs: Sequence[str]) -> Weights:
    first, *_ = parsed = [parse_spec(spec) for spec in specs]
    assert first.weights is not None and first.entry is not None
    card = read_card(first.weights, first.entry.name).model_copy(update={"trained_on": None})
    return Weights(methods=tuple(spec.name for spec in parsed), card=card)
