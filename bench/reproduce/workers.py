"""Carrying out many trainings, here or in processes that each keep their corpus and networks loaded."""

import time
from collections import Counter
from collections.abc import Generator, Sequence
from concurrent.futures import as_completed
from contextlib import closing
from functools import partial
from pathlib import Path

from inkmend.core.errors import MethodFailed
from inkmend.core.progress import note
from inkmend.core.system.children import ChildPool
from inkmend.core.system.devices import resolve_device
from inkmend.core.system.limits import cores
from inkmend.core.system.thread_settings import environment
from inkmend.methods.training.job import Job
from inkmend.methods.training.maps import read_maps
from inkmend.methods.training.recipe import Setting
from inkmend.reproduce.estimate import duration
from inkmend.reproduce.trainings import Trainer


def train_all(
    trainer: Trainer, jobs: Sequence[Job], full_models: Sequence[Job], mapped: bool
) -> dict[Path, str]:
    """Seed by seed, so that what is cut short can be scored with fewer. Returns the failures, by folder.

    The failure of one of the `full_models` ends it all. `mapped` says whether any network takes maps.
    """
    options, jobs = trainer.options, sorted(jobs, key=lambda job: job.seed)
    count = min(options.workers or 1, len(jobs))
    waiting, failures, started = Counter(job.seed for job in jobs), {}, time.monotonic()
    with closing(_attempts(trainer, jobs, count, mapped)) as finished:
        for number, (job, failure) in enumerate(finished, 1):
            title = f"{job.method}, {job.out.name}"
            if failure:
                failures[job.out] = title = f"{title} failed: {failure}."
                if job in full_models:
                    raise MethodFailed(title)
            note(f"Training {number} of {len(jobs)}, after {duration(time.monotonic() - started)}: {title}")
            earliest = min(waiting)
            waiting -= Counter([job.seed])
            if earliest not in waiting:
                whole = min(waiting, default=options.seed + options.seeds) - options.seed
                note(f"Trained enough for --seeds {whole}.")
    return failures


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


def _attempts(
    trainer: Trainer, jobs: Sequence[Job], count: int, mapped: bool
) -> Generator[tuple[Job, str | None], None, None]:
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
        if mapped:  # once, while the workers start, or each would read them
            read_maps(Setting(trainer.corpus, resolve_device(trainer.options.device), 0, trainer.prepared))
        futures = {pool.submit(attempt, job): job for job in jobs}
        for future in as_completed(futures):
            yield futures[future], future.result()
