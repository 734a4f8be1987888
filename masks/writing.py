"""Generated masks as files."""

from pathlib import Path

import numpy as np
from pydantic import Field

from inkmend.core.errors import BadInput
from inkmend.core.progress import tracked
from inkmend.core.records import Record
from inkmend.datasets.images import read_mask, write_image
from inkmend.masks.kinds import check, generate
from inkmend.masks.ratio import RatioBin


class MaskJob(Record):
    kind: str = "mixed"
    mask_ratio: str = "20-30"
    count: int = Field(ge=1, le=1_000_000)
    size: int = Field(256, ge=16, le=16_384)
    seed: int = 0
    out: Path


def write_masks(job: MaskJob) -> list[float]:
    """Returns each hole's share. Kinds and bins can share a folder; no different file is replaced."""
    ratio, shape = RatioBin.parse(job.mask_ratio), (job.size, job.size)
    check(job.kind, ratio, shape)
    fractions = []
    for index in tracked(range(job.count), "Writing masks"):
        hole = generate(job.kind, ratio, shape, job.seed, f"{index:05d}")
        path = job.out / f"{job.kind}-{ratio}-{index:05d}.png"
        if not path.exists():
            write_image(path, hole)
        elif not np.array_equal(read_mask(path), hole):
            raise BadInput(f"{path} is a different mask, from another seed or size; give a new --out")
        fractions.append(float(hole.mean()))
    return fractions
