"""`bench train`: from a job to its preset, data, folder and devices."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from inkmend.core.errors import BadInput, MethodFailed, unknown_name
from inkmend.core.hashing import sha256_of
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import claimed
from inkmend.core.seeds import derive_seed
from inkmend.core.system.devices import device_name, resolve_device
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.registry import TRAINABLE
from inkmend.methods.training.corpus import Corpus, read_corpus
from inkmend.methods.training.folder import IDENTITY_FILE, STATE_FILE, settings_for
from inkmend.methods.training.job import Job
from inkmend.methods.training.parallel import first_process_first, launch, share_out
from inkmend.methods.training.plan import Plan, changed
from inkmend.methods.training.recipe import Recipe, Setting
from inkmend.methods.training.trainer import TrainingLoop

_TUNED_FROM_STEPS = 1000  # a shorter training would not win back the time in which cuDNN tries its kernels


def train(
    job: Job,
    preset: Plan | None = None,
    *,
    corpus: Corpus | None = None,
    prepared: Path | None = None,
    validations: int = 5,
    shared_by: int = 1,
) -> Path:
    """Train, or carry on training, and return the checkpoint. `preset` replaces the job's named one.

    Trainings on one data set can share its `corpus`, and the folder of what a recipe has `prepared` from it.
    `shared_by` is for the card: how many trainings have the device at once.
    """
    presets, recipe_class = _recipe_of(job)
    if preset is None and job.preset not in presets:
        raise unknown_name("preset", job.preset, presets)
    if sum(budget is not None for budget in (job.minutes, job.cpu_minutes, job.steps)) > 1:
        raise BadInput("give one budget: --minutes, --cpu-minutes or --steps")
    guidance, start, given = job.guidance(), job.start, preset is not None
    preset = preset or presets[job.preset]
    if start and not job.user_network:  # its architecture, whatever the preset's
        kept = read_card(start, job.method).settings
        preset = changed(preset, {key: kept[key] for key in ("architecture", "width") if key in kept})
    preset = changed(preset, job.changes)
    devices = share_out(resolve_device(job.device), job.devices)
    corpus = corpus or read_corpus(job.dataset, job.synthetic)
    identity = {
        "method": job.name,
        "choice of preset": [job.preset, job.model_dump(mode="json")["changes"]],
        "seed": job.seed,
        "data set": corpus.fingerprint,
        "number of devices": job.devices if job.devices > 1 else None,
        "--init": start and sha256_of(start),
        "sketcher or segmenter": guidance.identity(),
    }
    with claimed(job.out, IDENTITY_FILE):
        if job.user_network and not (job.weights.exists() or (job.out / STATE_FILE).exists()):
            (job.out / IDENTITY_FILE).unlink(missing_ok=True)  # a first try may have had the wrong options
        preset = settings_for(job.out, identity, preset, None if given else job.changes)
        if job.weights.exists() and not (job.out / STATE_FILE).exists():
            raise BadInput(
                f"{job.out} holds finished weights, and no {STATE_FILE} to carry on from; "
                f"give a new --out, with --init {job.out} to train them further"
            )
        setting = Setting(corpus, devices[0], job.seed, prepared or job.out, job.drawings, guidance, start)
        launch(
            partial(_train_on, job, partial(recipe_class, preset), setting, validations, shared_by), devices
        )
    return job.weights


def _recipe_of(job: Job) -> tuple[Mapping[str, Plan], Callable[..., Recipe]]:
    if spec := job.user_network:
        from inkmend.methods.training.user_recipe import UserRecipe, presets

        return presets(spec, job.start), partial(UserRecipe, spec=spec)
    if job.method not in TRAINABLE:
        raise BadInput(f"{unknown_name('network to train', job.method, TRAINABLE)} Or give FILE.py:CLASS.")
    entry = TRAINABLE[job.method]
    return pkgutil.resolve_name(entry.presets), pkgutil.resolve_name(entry.recipe)


def _train_on(
    job: Job, build: partial[Recipe], setting: Setting, validations: int, shared_by: int, device: torch.device
) -> None:
    setting = replace(setting, device=device)
    gpu = device.type == "cuda"
    with (
        offline(job.offline),
        torch.cuda.device(device if gpu else -1),
        torch.backends.cudnn.flags(True, benchmark=job.steps is None or job.steps >= _TUNED_FROM_STEPS),
    ):
        torch.manual_seed(derive_seed(job.seed, "weights"))
        try:
            with first_process_first():
                recipe = build(setting)
            TrainingLoop(job, recipe, setting, shared_by).run(validations)
        except torch.OutOfMemoryError as error:
            key = "phases.*.batches" if "phases" in build.args[0].model_dump() else "batches"
            raise MethodFailed(
                f"{device_name(device)} ran out of memory; lower the batch with --set '{key}.count=N' "
                "and give a new --out"
            ) from error
