"""The one training loop: budget, moving average, validation, sample pictures and resuming."""

import io
import json
import math
import time
from dataclasses import asdict, dataclass, field
from itertools import islice
from pickle import UnpicklingError

import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from inkmend import __version__
from inkmend.core.errors import BadInput, MethodFailed
from inkmend.core.networks.torch_files import load_tensors
from inkmend.core.outputs import atomic, write_text
from inkmend.core.progress import Bar, note
from inkmend.core.seeds import derive_seed, rng_for
from inkmend.core.system.devices import device_name
from inkmend.datasets.images import write_image
from inkmend.methods.networks.card import Card
from inkmend.methods.networks.checkpoint import read_card, read_weights, save_checkpoint
from inkmend.methods.training.folder import STATE_FILE
from inkmend.methods.training.job import Job
from inkmend.methods.training.optimiser import Optimiser
from inkmend.methods.training.origins import origins
from inkmend.methods.training.parallel import joint_times, rank
from inkmend.methods.training.recipe import Recipe, Setting
from inkmend.methods.user_network import card_of, copied

_QUICK_VALIDATION = 12  # paintings; the last validation takes them all
_QUEUED_STEPS = 16  # on a GPU, between two readings of the losses and the clock
_SAVE_EVERY_S = 60
_WORK_PER_SAVE = 30  # a large network is saved less often, so that saving stays a small share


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
        self.average = copied(recipe.network).eval().requires_grad_(False)
        self.parts = {"network": recipe.network, "average": self.average, **recipe.parts}
        self.state_path = job.out / STATE_FILE
        self.weights = list(self.average.parameters()), list(recipe.network.parameters())
        self.spent = _Spent()
        self.losses: dict[str, float] = {}

    @property
    def progress(self) -> float:
        if self.job.minutes:
            return self.spent.seconds / (60 * self.job.minutes)
        if self.job.cpu_minutes:
            return self.spent.cpu_seconds / (60 * self.job.cpu_minutes)
        return self.spent.steps / (self.job.steps or self.recipe.preset.steps)

    def run(self, validations: int) -> None:
        if self.state_path.exists():
            self._resume()
            if self.progress >= 1 and self._is_published():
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
        note(
            f"step {spent.steps}: "
            + "; ".join(f"{name} {value:.3f}" for name, value in validation.scores.items())
        )
        card = Card(
            method=self.job.name,
            preset=self.job.preset,
            settings=self.recipe.preset.model_dump(mode="json"),
            parameters=sum(weight.numel() for weight in self.average.parameters()),
            **origins(self.job, self.setting, self.earlier),
            steps=spent.steps,
            minutes=spent.seconds / 60,
            cpu_minutes=spent.cpu_seconds / 60,
            device=f"{self.job.devices} x " * (self.job.devices > 1) + device_name(self.setting.device),
            shared_by=self.shared_by,
            validation=validation.scores,
            validated_on=f"{len(paintings)} paintings of {corpus.validation_title}, {validation.protocol}",
            inkmend=__version__,
        )
        save_checkpoint(self.job.weights, self.average, card, half=not self.job.user_network)

    def _is_published(self) -> bool:
        return (
            self.job.weights.exists() and read_card(self.job.weights, self.job.name).steps == self.spent.steps
        )

    def _save(self) -> None:
        if rank():
            return
        state = {name: part.state_dict() for name, part in self.parts.items()}
        torch.save({**state, "spent": asdict(self.spent)}, packed := io.BytesIO())
        with atomic(self.state_path) as unfinished:  # torch's own writer does not say that a disk is full
            unfinished.write_bytes(packed.getbuffer())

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
