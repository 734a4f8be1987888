"""How long a training takes on this machine, from a short trial."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from inkmend.core.progress import note
from inkmend.core.system.devices import resolve_device
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.training.job import Job
from inkmend.reproduce.options import LEAST_STEPS

_TRIAL_STEPS = {"cpu": LEAST_STEPS, "cuda": 200}  # a GPU's first few are many times slower than the rest


class Pace(NamedTuple):
    """In seconds."""

    step: float
    overhead: float  # of a training, besides its steps


def measure_pace(job: Job, train: Callable[[Job], Path]) -> Pace:
    """The trial's weights are thrown away."""
    note(f"Timing a few steps of {job.method}.")
    timed = _TRIAL_STEPS[resolve_device(job.device).type]
    with TemporaryDirectory() as scratch:
        for steps in (1, timed):  # the first prepares the data and warms up
            started = time.perf_counter()
            weights = train(job.model_copy(update={"steps": steps, "out": Path(scratch, str(steps))}))
            whole = time.perf_counter() - started
        stepping = 60 * read_card(weights, job.method).minutes
    return Pace(stepping / timed, whole - stepping)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} seconds"
