"""Many trainings, seed by seed, for `bench train` and `bench reproduce`."""

import time
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path

from inkmend.core.errors import MethodFailed
from inkmend.core.progress import note
from inkmend.methods.training.job import Job

Attempts = Generator[tuple[Job, str | None], None, None]  # each job as it ends, with its failure


def for_seeds(job: Job, seeds: range, folder: Path, name: str) -> list[Job]:
    return [job.changed(seed=seed, out=folder / f"{name}-seed-{seed}") for seed in seeds]


def train_all(
    jobs: Sequence[Job],
    seeds: range,
    attempts: Callable[[list[Job]], Attempts],
    essential: Sequence[Job] = (),
) -> dict[Path, str]:
    """Seed by seed, so that what is cut short can be scored with fewer. Returns the failures, by folder.

    The failure of an `essential` job ends it all.
    """
    waiting, failures, started = Counter(job.seed for job in jobs), {}, time.monotonic()
    with closing(attempts(sorted(jobs, key=lambda job: job.seed))) as finished:
        for number, (job, failure) in enumerate(finished, 1):
            title = f"{job.title}, {job.out.name}"
            if failure:
                failures[job.out] = title = f"{title} failed: {failure}."
                if job in essential:
                    raise MethodFailed(title)
            note(f"Training {number} of {len(jobs)}, after {duration(time.monotonic() - started)}: {title}")
            earliest = min(waiting)
            waiting -= Counter([job.seed])
            if earliest not in waiting and len(seeds) > 1:
                note(f"Trained enough for --seeds {min(waiting, default=seeds.stop) - seeds.start}.")
    return failures


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} seconds"
