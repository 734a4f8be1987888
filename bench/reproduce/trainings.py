"""The trainings of a table: every variant, for every seed, for the same number of steps."""

import gc
import pkgutil
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import torch

from inkmend.core.errors import BadInput
from inkmend.core.hashing import sha256_of
from inkmend.core.networks.pretrained import offline
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.folder import FolderDataset
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.registry import TRAINABLE
from inkmend.methods.training.corpus import Corpus, read_corpus
from inkmend.methods.training.folder import STATE_FILE
from inkmend.methods.training.job import Job
from inkmend.methods.training.loop import train
from inkmend.methods.training.plan import Plan, changed
from inkmend.reproduce.experiment import Experiment, Variant
from inkmend.reproduce.options import ReproduceOptions
from inkmend.reproduce.paths import WORKINGS, place

# With those of `bench train --init`, a short training would leave every variant nearly as it began.
_FINE_TUNING = {"optimisation.fine_tuning": 0.5, "average": 0.9}


def is_done(job: Job) -> bool:
    return job.weights.exists() and read_card(job.weights, job.method).steps == job.steps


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
        return self.options.out / WORKINGS / "prepared" / self.corpus.fingerprint[:12]

    def run(self, job: Job, shared_by: int = 1) -> Path:
        if torch.cuda.is_initialized():
            gc.collect()  # or the last training's CUDA graph could be freed while this one records
        weights = train(job, corpus=self.corpus, prepared=self.prepared, validations=1, shared_by=shared_by)
        (job.out / STATE_FILE).unlink()  # six times the weights, and its steps will never grow
        return weights


@dataclass
class Trainings:
    experiment: Experiment
    trainer: Trainer

    def __post_init__(self) -> None:
        self.options = self.trainer.options
        dataset = open_dataset(self.options.dataset, "train")
        if isinstance(dataset, FolderDataset) and not dataset.has_splits:
            raise BadInput(
                f"{self.options.dataset} has no splits, so the variants would be scored on what they "
                "learnt; sort it into train/ and test/"
            )
        variants = self.experiment.variants
        varied = {key.rpartition(".")[2] for variant in variants for key in variant.changes}
        for key in self.options.changes:
            if key.rpartition(".")[2] in varied:
                raise BadInput(f"{self.experiment.name} varies {key} itself; leave it out of --set")
        for first, second in combinations(variants, 2):
            if first.method == second.method and self.preset(first) == self.preset(second):
                raise BadInput(f"--set makes {first.label!r} and {second.label!r} the same; leave it out")

    @property
    def preset_name(self) -> str:
        """`compact` shows too little of what the ablations change; `ablation` is the same network."""
        ablated = self.options.preset == "compact" and not self.experiment.compares_methods
        return "ablation" if ablated else self.options.preset

    @property
    def changes(self) -> dict[str, Any]:
        """To the preset of every variant."""
        return (_FINE_TUNING if self.options.init else {}) | self.options.changes

    @cached_property
    def _start(self) -> list[str]:
        """The hash of the checkpoint that `--init` names, if any."""
        method = self.experiment.paper.method
        start = Job.checked({"method": method, "init": self.options.init, "dataset": "", "out": Path()}).start
        if start is None:
            return []
        read_card(start, method)  # refuses another network's weights
        return [sha256_of(start)]

    def base(self, method: str) -> Plan:
        presets: dict[str, Plan] = pkgutil.resolve_name(TRAINABLE[method].presets)
        if self.preset_name not in presets:
            raise BadInput(f"{method} has no {self.preset_name} preset, only: {', '.join(presets)}")
        return changed(presets[self.preset_name], self.changes)

    def preset(self, variant: Variant) -> Plan:
        return changed(self.base(variant.method), variant.changes)

    def place(self, kind: str, method: str, *more: object) -> Path:
        preset = self.base(method).model_dump(mode="json")
        return place(self.options.out, kind, method, preset, *self._start, *more)

    def job(self, variant: Variant, seed: int, steps: int) -> Job:
        name = variant.name if variant.changes else "full"
        return Job(
            method=variant.method,
            out=self.place("trainings", variant.method, self.trainer.corpus.fingerprint, steps)
            / f"{name}-seed-{seed}",
            preset=self.preset_name,
            changes={**self.changes, **variant.changes},
            steps=steps,
            seed=seed,
            **self.options.model_dump(include={"dataset", "synthetic", "init", "device", "offline"}),
        )

    def jobs(self, steps: int) -> dict[str, list[Job]]:
        """By variant."""
        seeds = range(self.options.seed, self.options.seed + self.options.seeds)
        return {
            each.name: [self.job(each, seed, steps) for seed in seeds] for each in self.experiment.variants
        }
