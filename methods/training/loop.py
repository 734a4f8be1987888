"""`bench train` and its one loop: budget, moving average, validation, sample pictures and resuming."""

import json
import math
import pkgutil
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from pickle import UnpicklingError

import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from inkmend import __version__
from inkmend.core.errors import BadInput, MethodFailed, unknown_name
from inkmend.core.hashing import hash_of_set, sha256_of
from inkmend.core.networks.pretrained import offline
from inkmend.core.networks.torch_files import load_tensors
from inkmend.core.outputs import atomic, claimed, write_text
from inkmend.core.progress import Bar, note
from inkmend.core.seeds import derive_seed, rng_for
from inkmend.core.system.devices import device_name, resolve_device
from inkmend.datasets.images import write_image
from inkmend.datasets.likeness import joined
from inkmend.datasets.splitting import SPLIT_FILE
from inkmend.masks.stain_sources import StainFolder
from inkmend.methods.cleaning import user_recipe as user_cleaning
from inkmend.methods.guidance.config import CLASSICAL
from inkmend.methods.networks.card import Card
from inkmend.methods.networks.checkpoint import read_card, read_weights, save_checkpoint
from inkmend.methods.registry import TRAINABLE
from inkmend.methods.training import user_recipe
from inkmend.methods.training.corpus import Corpus, is_flat, read_corpus
from inkmend.methods.training.folder import IDENTITY_FILE, STATE_FILE, begin_or_resume, training_code
from inkmend.methods.training.holes import masks_hash
from inkmend.methods.training.job import Job
from inkmend.methods.training.optimiser import Optimiser
from inkmend.methods.training.parallel import first_process_first, joint_times, launch, rank, share_out
from inkmend.methods.training.plan import Plan, changed, per_device
from inkmend.methods.training.recipe import Recipe, Setting
from inkmend.methods.user_network import card_of, copied

_TEST_SHARE = 0.2
_TUNED_FROM_STEPS = 1000  # a shorter training would not win back the time in which cuDNN tries its kernels
_QUICK_VALIDATION = 12  # paintings; the last validation takes them all
_QUEUED_STEPS = 16  # on a GPU, between two readings of the losses and the clock
_SAVE_EVERY_S = 60
_WORK_PER_SAVE = 30  # a large network is saved less often, so that saving stays a small share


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
    named, guidance, start = preset is None, job.guidance(), job.start
    preset = per_device(preset_of(job, preset), job.devices)
    devices = share_out(resolve_device(job.device), job.devices)
    masks = masks_hash(job.mask_options)
    stains = StainFolder(job.stains) if job.stains else None
    with offline(job.offline):
        corpus = corpus or read_corpus(job.dataset, job.synthetic, _test_share(job))
    identity = {
        "code": training_code(job),
        "method": job.name,
        "track": "stains" if job.cleans else None,
        "choice of preset": [job.preset, job.model_dump(mode="json")["changes"]],
        "seed": job.seed,
        "data set": corpus.fingerprint,
        "choice of masks": masks,
        "choice of --stains": hash_of_set(stains.hashes) if stains else None,
        "choice of --smooth-start": getattr(preset, "smooth_start", False) or None,
        "number of devices": job.devices if job.devices > 1 else None,
        "--init": sha256_of(start) if start else None,
        "sketcher or segmenter": guidance.identity(),
    }
    with claimed(job.out, IDENTITY_FILE):
        preset = begin_or_resume(job, identity, preset, named)
        if corpus.split:
            corpus.split.write(job.out / SPLIT_FILE)
        else:  # that of a try which failed
            (job.out / SPLIT_FILE).unlink(missing_ok=True)
        _, recipe_class = _recipe_of(job)
        setting = Setting(
            corpus,
            devices[0],
            job.seed,
            prepared or job.out,
            job.drawings,
            guidance,
            start,
            job.mask_options,
            stains,
        )
        launch(partial(_train_on, job, recipe_class, preset, setting, validations, shared_by), devices)
    return job.weights


def preset_of(job: Job, preset: Plan | None = None) -> Plan:
    """The named one, or `preset`, with the job's changes."""
    presets, _ = _recipe_of(job)
    if preset is None and job.preset not in presets:
        raise unknown_name("preset", job.preset, presets)
    preset = preset or presets[job.preset]
    if job.start and not job.user_network:  # its architecture, whatever the preset's
        kept = read_card(job.start, job.method).settings
        preset = changed(
            preset, {key: kept[key] for key in ("architecture", "width", "widths") if key in kept}
        )
    return changed(preset, job.changes)


def _test_share(job: Job) -> float:
    """By default a flat folder gets a test part, unless the training began without one."""
    if job.test_share is not None:
        return job.test_share
    began_whole = (job.out / STATE_FILE).exists() and not (job.out / SPLIT_FILE).exists()
    return _TEST_SHARE if job.restores and is_flat(job.dataset) and not began_whole else 0


def has_had(job: Job, steps: int | None) -> bool:
    """Whether the job's checkpoint is there, with so many steps."""
    return job.weights.exists() and read_card(job.weights, job.name).steps == steps


def _recipe_of(job: Job) -> tuple[Mapping[str, Plan], Callable[..., Recipe]]:
    if spec := job.user_network:
        if job.cleans:
            return user_cleaning.presets(spec, job.start), partial(
                user_cleaning.UserCleaningRecipe, spec=spec
            )
        return user_recipe.presets(spec, job.start, job.smooth_start), partial(
            user_recipe.UserRecipe, spec=spec
        )
    entry = TRAINABLE[job.method]
    return pkgutil.resolve_name(entry.presets), pkgutil.resolve_name(entry.recipe)


def _train_on(
    job: Job,
    recipe_class: Callable[..., Recipe],
    preset: Plan,
    setting: Setting,
    validations: int,
    shared_by: int,
    device: torch.device,
) -> None:
    setting = replace(setting, device=device)
    with (
        offline(job.offline),
        torch.cuda.device(device if device.type == "cuda" else -1),
        torch.backends.cudnn.flags(True, benchmark=job.steps is None or job.steps >= _TUNED_FROM_STEPS),
    ):
        torch.manual_seed(derive_seed(job.seed, "weights"))
        try:
            with first_process_first():
                recipe = recipe_class(preset, setting)
            TrainingLoop(job, recipe, setting, shared_by).run(validations)
        except torch.OutOfMemoryError as error:
            key = "phases.*.batches.count" if hasattr(preset, "phases") else "batches.count"
            key = "crops" if job.cleans else key
            raise MethodFailed(
                f"{device_name(device)} ran out of memory; lower the batch with --set '{key}=N'"
            ) from error


@dataclass
class _Spent:
    steps: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    history: list[dict[str, float]] = field(default_factory=list)  # a row a validation


class TrainingLoop:
    def __init__(self, job: Job, recipe: Recipe, setting: Setting, shared_by: int) -> None:
        self.job, self.recipe, self.setting, self.shared_by = job, recipe, setting, shared_by
        self.earlier = card_of(setting.start, job.name)
        if setting.start and not job.user_network:  # whose recipe loads it, in whatever layout
            try:
                recipe.network.load_state_dict(read_weights(setting.start))
            except RuntimeError as error:
                raise BadInput(
                    f"the weights in {setting.start} do not fit; leave its architecture as it is"
                ) from error
        self.optimisers = [part for part in recipe.parts.values() if isinstance(part, Optimiser)]
        self.average = copied(recipe.network).requires_grad_(False)
        self.average.eval()  # on a line of its own, since a user's `train` may return nothing
        self.parts = {"network": recipe.network, "average": self.average, **recipe.parts}
        self.state_path = job.out / STATE_FILE
        self.weights = list(self.average.parameters()), list(recipe.network.parameters())
        self.spent = _Spent()
        self.losses: dict[str, float] = {}

    @property
    def progress(self) -> float:
        spent = self.spent
        return self.job.share_spent(spent.steps, spent.seconds, spent.cpu_seconds, self.recipe.preset)

    def run(self, validations: int) -> None:
        if self.state_path.exists():
            self._resume()
            if self.progress >= 1 and has_had(self.job, self.spent.steps):
                return note(f"{self.job.weights} has had {self.spent.steps:,} steps; the budget is spent.")
        next_save = time.monotonic() + _SAVE_EVERY_S
        with Bar(f"Training {self.job.title}", 1) as bar:
            while (before := self.progress) < 1:
                self._steps()
                bar.update(self.progress, f"step {self.spent.steps}, loss {self.losses['loss']:.4f}")
                if self.progress < 1 and int(self.progress * validations) > int(before * validations):
                    self._save()
                    self._publish(_QUICK_VALIDATION)
                if (started := time.monotonic()) > next_save:
                    self._save()
                    next_save = started + max(_SAVE_EVERY_S, _WORK_PER_SAVE * (time.monotonic() - started))
        self._save()
        self._publish(None)

    def _steps(self) -> None:
        """A GPU is given several, and waited for once."""
        spent, wall, cpu = self.spent, time.perf_counter(), time.process_time()
        for _ in range(_QUEUED_STEPS if self.setting.device.type == "cuda" else 1):
            losses = self._step()
            if self.progress >= 1:
                break
        for name, loss in zip(losses, torch.stack(list(losses.values())).tolist(), strict=True):
            if not math.isfinite(loss):
                raise MethodFailed(f"training diverged: its {name} is {loss} at step {spent.steps}")
            self.losses[name] = 0.9 * self.losses.get(name, loss) + 0.1 * loss
        seconds, cpu_seconds = joint_times(time.perf_counter() - wall, time.process_time() - cpu)
        spent.seconds += seconds
        spent.cpu_seconds += cpu_seconds

    def _step(self) -> dict[str, Tensor]:
        # Seeding each step by its number makes a resumed training equal to an uninterrupted one.
        spent, fine_tuning = self.spent, self.setting.start is not None
        number = spent.steps * self.job.devices + rank()
        torch.manual_seed(derive_seed(self.job.seed, "noise", number))
        for optimiser in self.optimisers:
            optimiser.schedule(self.progress, fine_tuning)
        # Earlier stages would undo what the last one taught.
        losses = self.recipe.step(
            rng_for(self.job.seed, "batch", number), 1 if fine_tuning else self.progress
        )
        spent.steps += 1
        decay = min(self.recipe.preset.average, 1 if fine_tuning else spent.steps / (spent.steps + 9))
        get_ema_multi_avg_fn(decay)(*self.weights, None)
        return losses

    def _publish(self, count: int | None) -> None:
        """Validate the averaged weights, and write them with their card and a sample picture."""
        if rank():
            return
        corpus, spent = self.setting.corpus, self.spent
        for averaged, buffer in zip(self.average.buffers(), self.recipe.network.buffers(), strict=True):
            averaged.copy_(buffer)
        paintings = dict(islice(corpus.validation.items(), count))
        validation = self.recipe.validate(self.average, paintings)
        write_image(self.job.out / "samples" / f"step-{spent.steps:07d}.png", validation.picture)
        spent.history.append(
            {"step": spent.steps, "paintings": len(paintings), **self.losses, **validation.scores}
        )
        write_text(self.job.out / "history.jsonl", "".join(json.dumps(row) + "\n" for row in spent.history))
        scores = "; ".join(f"{name} {value:.3f}" for name, value in validation.scores.items())
        note(f"step {spent.steps}: {scores}")
        validated_on = f"{len(paintings)} paintings of {corpus.validation_title}, {validation.protocol}"
        card = self._card(validation.scores, validated_on)
        save_checkpoint(self.job.weights, self.average, card, half=not self.job.user_network)

    def _card(self, scores: dict[str, float], validated_on: str) -> Card:
        job, setting, earlier = self.job, self.setting, self.earlier
        trained_on: str | None = setting.corpus.hashes
        if earlier and earlier.trained_on:
            trained_on = joined(earlier.trained_on, setting.corpus.hashes)
        elif earlier and not earlier.unknown_start:  # nothing would say that the hashes are only a part
            trained_on = None
        terms = job.terms
        if earlier:
            terms = earlier.terms if terms in earlier.terms else f"{earlier.terms}; {terms}"
        device = device_name(setting.device)
        return Card(
            method=job.name,
            preset=job.preset,
            settings=self.recipe.preset.model_dump(mode="json"),
            parameters=sum(weight.numel() for weight in self.average.parameters()),
            command=job.command(),
            data={title: len(source) for title, source in setting.corpus.sources.items()},
            sketcher=None if setting.guidance.sketcher == CLASSICAL else setting.guidance.sketcher,
            terms=terms,
            trained_on=trained_on,
            real_stains=self._real_stains(),
            unknown_start=earlier.unknown_start if earlier else setting.start is not None,
            earlier=earlier.stages if earlier else (),
            steps=self.spent.steps,
            minutes=self.spent.seconds / 60,
            cpu_minutes=self.spent.cpu_seconds / 60,
            device=device if job.devices == 1 else f"{job.devices} x {device}",
            shared_by=self.shared_by,
            validation=scores,
            validated_on=validated_on,
            inkmend=__version__,
        )

    def _real_stains(self) -> tuple[str, ...] | None:
        earlier = self.earlier.real_stains if self.earlier and self.earlier.cleans else ()
        if not self.job.cleans or earlier is None:  # nothing would say that the hashes are only a part
            return None
        return tuple(sorted({*earlier, *(self.setting.stains.hashes if self.setting.stains else ())}))

    def _save(self) -> None:
        if rank():
            return
        state = {name: part.state_dict() for name, part in self.parts.items()}
        with atomic(self.state_path) as unfinished:
            torch.save({**state, "spent": asdict(self.spent)}, unfinished)

    def _resume(self) -> None:
        try:
            state = load_tensors(self.state_path)
        except (RuntimeError, UnpicklingError, EOFError, OSError) as error:
            raise BadInput(f"{self.state_path} is damaged; give a new --out") from error
        try:
            for name, part in self.parts.items():
                part.load_state_dict(state[name])
        except (RuntimeError, ValueError) as error:
            raise BadInput(
                f"{self.job.title} has changed since {self.state_path} was saved; give a new --out"
            ) from error
        self.spent = _Spent(**state["spent"])
        note(f"Resuming from step {self.spent.steps}.")
