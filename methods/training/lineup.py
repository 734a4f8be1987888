"""All that one `bench train` trains: each method with each seed, on one budget, and how to score them."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import Field

from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.hashing import digest
from inkmend.core.outputs import claimed, write_text
from inkmend.core.records import Record
from inkmend.core.references import Reference, parse_reference, split_label, split_list
from inkmend.core.system.children import Child, ChildEnded
from inkmend.datasets.catalog import DATASETS
from inkmend.datasets.folder import painting_splits, split_named
from inkmend.datasets.splitting import SPLIT_FILE, FolderSplit
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.registry import is_registered
from inkmend.methods.training.folder import IDENTITY_FILE, STATE_FILE
from inkmend.methods.training.job import Job
from inkmend.methods.training.loop import preset_of, train
from inkmend.methods.training.series import Attempts, for_seeds, train_all

_FOR_THE_RUN = ("masks", "mask_ratio", "hole_colour", "sketcher", "segmenter", "device")
# A budget of time is overrun by the steps between two readings of the clock, and late steps are the slowest.
_SPARE_STEPS = 32
_SPARE_SHARE = 0.05


class _Seeds(Record):
    seeds: int = Field(1, ge=1, le=1000)


class Lineup:
    """From the fields of `Job`, with a list as `method`, and `seeds`. Making one checks them."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        shared = dict(options)
        count = _Seeds.checked({"seeds": shared.pop("seeds", 1)}).seeds
        methods = _labelled_jobs(shared)
        first = methods[0][1]
        self._out, self._seeds = first.out, range(first.seed, first.seed + count)
        self._labels: dict[Path, str | None] = {}  # by folder
        self._alone = len(methods) == count == 1 and not _holds_several(self._out)
        if self._alone:
            self.jobs, self._labels[first.out] = [first], methods[0][0]
            return
        _require_one_budget([job for _, job in methods])
        self.jobs = []
        for label, unseeded in methods:
            for job in for_seeds(unseeded, self._seeds, self._out, _folder_name(label, unseeded)):
                if str(job.out).casefold() in (str(folder).casefold() for folder in self._labels):
                    raise BadInput(f"two trainings would share {job.out}; label them, as in A={job.method}")
                self._labels[job.out] = f"{label} seed {job.seed}" if label and count > 1 else label
                self.jobs.append(job)

    def train(self) -> dict[Path, str]:
        """Train, or carry on. Returns the failures by folder; a training that is alone raises its own."""
        if self._alone:
            train(self.jobs[0])
            return {}
        if _holds_one(self._out):
            raise BadInput(f"{self._out} holds a single training; give several a new --out")
        with claimed(self._out, IDENTITY_FILE):
            for job in self.jobs:
                _require_within_budget(job)
            listed = {job.out.name: job.title for job in self.jobs}
            write_text(self._out / IDENTITY_FILE, json.dumps({"trainings": listed}, indent=2) + "\n")
            # A fault in a user's network should show before hours have gone into ours.
            users_first = sorted(self.jobs, key=lambda job: job.user_network is None)
            return train_all(users_first, self._seeds, _attempts)

    def run_command(self, jobs: list[Job]) -> str | None:
        """The `bench run` that scores these trainings, from this directory. None if none of them restores."""
        jobs = [job for job in jobs if job.restores]
        if not jobs:
            return None
        methods = (
            Reference(parse_reference(job.method).target, self._labels[job.out], str(job.out)) for job in jobs
        )
        words = ["bench", "run", "--methods", ",".join(map(str, methods)), "--dataset", _test_part(jobs[0])]
        for option, value in jobs[0].model_dump(include=set(_FOR_THE_RUN), exclude_defaults=True).items():
            words += [f"--{option.replace('_', '-')}", str(value)]
        if jobs[0].cleans:
            words += ["--track", "stains"]
        if jobs[0].offline:
            words.append("--offline")
        return shlex.join(words)


def _labelled_jobs(options: Mapping[str, Any]) -> list[tuple[str | None, Job]]:
    methods = []
    for text in split_list(options["method"]) or [""]:
        label = parse_reference(text, is_registered).label
        if label is not None and (not label.strip() or not label.isprintable() or is_registered(label)):
            raise BadInput(f"{label!r} cannot be a label; give text that is not the name of a method")
        method = text if label is None else split_label(text)[1]
        methods.append((label, Job.checked({**options, "method": method})))
    first = methods[0][1]
    if first.smooth_start and not any(job.user_network for _, job in methods):
        raise BadInput("--smooth-start is for a network of your own; ours have it where their preset says so")
    if len({job.cleans for _, job in methods if job.restores}) > 1:
        raise BadInput(
            "networks that clean and networks that fill holes learn from other examples; train them apart, "
            "or add --track stains for networks of your own"
        )
    if first.init and len(methods) > 1:
        raise BadInput("--init fits one network; fine-tune each with a command of its own")
    return methods


def _folder_name(label: str | None, job: Job) -> str:
    """It does not depend on the other methods, so that a later command can add some."""
    name = label or job.name + parse_reference(job.method).options_text
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[:80] or job.name


def _holds_one(folder: Path) -> bool:
    return (folder / STATE_FILE).exists() or any(folder.glob("*.safetensors"))


def _holds_several(folder: Path) -> bool:
    return not _holds_one(folder) and any(folder.glob(f"*-seed-*/{STATE_FILE}"))


def _require_one_budget(jobs: list[Job]) -> None:
    steps = {}
    for job in jobs:
        try:
            steps[job.title] = preset_of(job).steps
        except BadInput as error:
            raise BadInput(f"{job.title}: {error}") from error
    first = jobs[0]
    if not (first.steps or first.minutes or first.cpu_minutes) and len(set(steps.values())) > 1:
        each = ", ".join(f"{title} {count:,}" for title, count in steps.items())
        raise BadInput(f"the presets' steps differ ({each}); give --steps, --minutes or --cpu-minutes")


def _require_within_budget(job: Job) -> None:
    """A training cannot be taken back to the budget that the others get."""
    if not job.weights.exists():
        return
    card = read_card(job.weights, job.name)
    spare = _SPARE_SHARE + _SPARE_STEPS / card.steps if job.minutes or job.cpu_minutes else 0
    if job.share_spent(card.steps, 60 * card.minutes, 60 * card.cpu_minutes, preset_of(job)) > 1 + spare:
        raise BadInput(
            f"{job.out} has had more than this budget ({card.spent}), so the trainings would not be equal; "
            "give at least as much, or a new --out"
        )


def _attempts(jobs: list[Job]) -> Attempts:
    """Each in a new process, so that none gains from another's warm-up, or meets another's imports."""
    learnt = set()
    for job in jobs:
        try:
            # It reports progress in lines, since a bar that is killed leaves the terminal without a cursor.
            with closing(Child(os.environ | {"TTY_COMPATIBLE": "0"})) as child:
                child.call(train, job)
        except (MethodFailed, ChildEnded) as error:
            yield job, str(error)
            continue
        _require_within_budget(job)
        if job.restores:
            learnt.add(_data_of(job))
        if len(learnt) > 1:
            raise BadInput(
                f"{job.out} was trained on other paintings or damage than those before it; give the same "
                "data and options throughout, or a new --out"
            )
        yield job, None


def _data_of(job: Job) -> str:
    identity = json.loads((job.out / IDENTITY_FILE).read_bytes())
    test = FolderSplit.read(job.out / SPLIT_FILE).test if (job.out / SPLIT_FILE).exists() else None
    return digest(
        identity["data set"], identity.get("choice of masks"), identity.get("choice of --stains"), test
    )


def _test_part(job: Job) -> str:
    """As `--dataset` takes it; never paintings that were learnt."""
    if (job.out / SPLIT_FILE).exists():
        return str(job.out / SPLIT_FILE)
    folder = Path(job.dataset).expanduser()
    if job.dataset in DATASETS or "test" in painting_splits(folder):
        return job.dataset
    if split_named(folder) and (test := painting_splits(folder.parent).get("test")):
        return str(test)
    return "OTHER-PAINTINGS"
