"""The trainings of a table: every variant and seed, for the same number of steps, here or in workers."""

import gc
import pkgutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import combinations, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.hashing import methods_code, sha256_of
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import write_text
from inkmend.core.progress import note
from inkmend.core.system.children import ChildPool
from inkmend.core.system.devices import resolve_device
from inkmend.core.system.limits import cores
from inkmend.core.system.thread_settings import environment
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.folder import FolderDataset
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.registry import TRAINABLE
from inkmend.methods.training.corpus import Corpus, read_corpus
from inkmend.methods.training.folder import STATE_FILE
from inkmend.methods.training.job import Job
from inkmend.methods.training.loop import has_had, train
from inkmend.methods.training.plan import Plan, changed
from inkmend.methods.training.recipe import Setting, read_maps
from inkmend.methods.training.series import Attempts, duration, for_seeds
from inkmend.reports.reproduction.claims import Experiment, Variant
from inkmend.reproduce.catalog import TABLES
from inkmend.reproduce.options import LEAST_STEPS, ReproduceOptions
from inkmend.reproduce.record import place

# With those of `bench train --init`, a short training would leave every variant nearly as it began.
_FINE_TUNING = {"optimisation.fine_tuning": 0.5, "average": 0.9}
_TRIAL_STEPS = {"cpu": LEAST_STEPS, "cuda": 200}  # a GPU's first few are many times slower than the rest


@dataclass
class Trainer:
    """Carries out trainings in this process, on a corpus that it reads once."""

    options: ReproduceOptions

    @cached_property
    def corpus(self) -> Corpus:
        """The weights are about to be scored, so one validation painting will do for their card."""
        with offline(self.options.offline):
            whole = read_corpus(self.options.dataset, self.options.synthetic)
        return replace(whole, validation=dict(islice(whole.validation.items(), 1)))

    @property
    def prepared(self) -> Path:
        return place(self.options.out, "prepared", "maps", self.corpus.fingerprint, methods_code())

    def run(self, job: Job, shared_by: int = 1) -> Path:
        if torch.cuda.is_initialized():
            gc.collect()  # or the last training's CUDA graph could be freed while this one records
        weights = train(job, corpus=self.corpus, prepared=self.prepared, validations=1, shared_by=shared_by)
        (job.out / STATE_FILE).unlink()  # six times the weights, and its steps will never grow
        return weights


class Trainings:
    """Of tables that share them: a paper's ablations, or one comparison. Making one checks the options."""

    def __init__(self, experiments: Sequence[Experiment], trainer: Trainer) -> None:
        self._experiments, self._trainer, options = experiments, trainer, trainer.options
        self._options, self._method = options, experiments[0].paper.method
        self._changes = _FINE_TUNING | options.changes if options.init else options.changes
        # `compact` shows too little of what the ablations change; `ablation` is the same network.
        ablated = options.preset == "compact" and not experiments[0].compares_methods
        self._preset_name = "ablation" if ablated else options.preset
        self._pace = cache(lambda method: measure_pace(self._unvaried(method), trainer.run))

        dataset = open_dataset(options.dataset, "train")
        if isinstance(dataset, FolderDataset) and not dataset.has_splits:
            raise BadInput(
                f"{options.dataset} has no splits, so the variants would be scored on what they "
                "learnt; sort it into train/ and test/"
            )
        for experiment in experiments:
            self._check_changes(experiment)
        self._start = None  # the hash of the checkpoint that --init names
        if start := self._unvaried(self._method).start:
            read_card(start, self._method)  # refuses another network's weights
            self._start = sha256_of(start)

    def _check_changes(self, experiment: Experiment) -> None:
        variants = experiment.variants
        varied = {key.rpartition(".")[2] for variant in variants for key in variant.changes}
        for key in self._options.changes:
            if key.rpartition(".")[2] in varied:
                raise BadInput(f"{experiment.name} varies {key} itself; leave it out of --set")
        presets = {each.label: changed(self._preset(each.method), each.changes) for each in variants}
        for first, second in combinations(presets, 2):
            if presets[first] == presets[second]:
                raise BadInput(f"--set makes {first!r} and {second!r} the same; leave it out")

    def _preset(self, method: str) -> Plan:
        presets: dict[str, Plan] = pkgutil.resolve_name(TRAINABLE[method].presets)
        if self._preset_name not in presets:
            raise BadInput(f"{method} has no {self._preset_name} preset, only: {', '.join(presets)}")
        return changed(presets[self._preset_name], self._changes)

    def _unvaried(self, method: str) -> Job:
        """What all trainings of the method share."""
        fields = {"dataset", "synthetic", "init", "device", "offline", "out"}
        shared = self._options.model_dump(include=fields)
        return Job(method=method, preset=self._preset_name, changes=self._changes, **shared)

    def _place(self, kind: str, method: str, *more: object) -> Path:
        preset = self._preset(method).model_dump(mode="json")
        return place(self._options.out, kind, method, preset, self._start, *more)

    @cached_property
    def steps(self) -> int:
        """What minutes once bought is kept, so that a resumed table is not finished at another pace."""
        options = self._options
        if options.minutes is None:
            return options.steps or max(self._preset(self._method).steps, LEAST_STEPS)
        path = self._place("budgets", self._method, options.minutes)
        if path.exists() and (kept := path.read_bytes().strip()).isdigit():
            return int(kept)
        step, _ = self._pace(self._method)
        steps = max(round(60 * options.minutes / step), LEAST_STEPS)
        if not options.estimate:
            write_text(path, f"{steps}\n")
        return steps

    def _jobs_of(self, variant: Variant) -> list[Job]:
        job, options = self._unvaried(variant.method), self._options
        # A training is known by its variant's name, so what each name stands for is a part of its code.
        variants = {each.name: each.changes for table in TABLES.values() for each in table.variants}
        code = methods_code(), variants
        folder = self._place("trainings", job.method, self._trainer.corpus.fingerprint, self.steps, code)
        name = variant.name if variant.changes else "full"
        shared = {"changes": {**self._changes, **variant.changes}, "steps": self.steps}
        return for_seeds(job.changed(**shared), options.seed_range, folder, name)

    @cached_property
    def jobs(self) -> dict[str, list[Job]]:
        """By variant, one for each seed."""
        variants = {each.name: each for table in self._experiments for each in table.variants}
        return {name: self._jobs_of(variant) for name, variant in variants.items()}

    @cached_property
    def todo(self) -> list[Job]:
        return [job for jobs in self.jobs.values() for job in jobs if not has_had(job, job.steps)]

    @property
    def full_model(self) -> Job:
        """The paper's own, which is in each of its tables."""
        return self.jobs["full" if "full" in self.jobs else self._method][0]

    def summary(self) -> str:
        count = len(self.jobs) * self._options.seeds
        text = f"{count} trainings of {self.steps:,} steps, {len(self.todo)} still to do."
        # The trial times one process, and workers would wait for it.
        if not self.todo or (self._options.workers and not self._options.estimate):
            return text
        paces = [self._pace(job.method) for job in self.todo]
        seconds = sum(self.steps * step + overhead for step, overhead in paces)
        return f"{text} They will take about {duration(seconds)} in one process."


def measure_pace(job: Job, train: Callable[[Job], Path]) -> tuple[float, float]:
    """The seconds of a step, and of the rest of a training. The trial's weights are thrown away."""
    note(f"Timing a few steps of {job.method}.")
    timed = _TRIAL_STEPS[resolve_device(job.device).type]
    with TemporaryDirectory() as scratch:
        for steps in (1, timed):  # the first prepares the data and warms up
            started = time.perf_counter()
            weights = train(job.model_copy(update={"steps": steps, "out": Path(scratch, str(steps))}))
            whole = time.perf_counter() - started
        stepping = 60 * read_card(weights, job.method).minutes
    return stepping / timed, whole - stepping


def _attempt(trainer: Trainer, shared_by: int, job: Job | None) -> str | None:
    """Returns its failure. Without a job, it only reads the corpus."""
    try:
        if job is None:
            trainer.corpus.hashes  # noqa: B018
        else:
            trainer.run(job, shared_by)
    except MethodFailed as error:
        return str(error)
    return None


def attempts(trainer: Trainer, jobs: Sequence[Job]) -> Attempts:
    """Here, or in the workers that the options ask for."""
    count = min(trainer.options.workers or 1, len(jobs))
    if count <= 1:
        yield from ((job, _attempt(trainer, 1, job)) for job in jobs)
        return
    attempt = partial(_attempt, Trainer(trainer.options), count)  # one that has read nothing, so it is small
    # They report progress in lines, since their bars would overwrite each other.
    variables = environment(max(cores() // count, 1)) | {"TTY_COMPATIBLE": "0"}
    failure = "a training {}; repeat the command with fewer --workers"
    with closing(ChildPool(count, variables, failure)) as pool:
        for _ in range(count):
            pool.submit(attempt, None)
        # The maps are read once, while the workers start, or each would read them.
        if any(TRAINABLE[job.method].guided for job in jobs):
            read_maps(Setting(trainer.corpus, resolve_device(trainer.options.device), 0, trainer.prepared))
        futures = {pool.submit(attempt, job): job for job in jobs}
        for future in as_completed(futures):
            yield futures[future], future.result()
