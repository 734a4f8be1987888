"""Generated masks and stains as files."""

from pathlib import Path

import numpy as np
from pydantic import Field

from inkmend.core.errors import BadInput
from inkmend.core.progress import note, tracked
from inkmend.core.records import Record
from inkmend.core.system.children import process_pool
from inkmend.core.system.limits import in_threads
from inkmend.core.tracks import Track
from inkmend.datasets.images import write_once
from inkmend.masks.ratio import RatioBin
from inkmend.masks.sources import Generated, open_generator
from inkmend.masks.stain_sources import open_stains
from inkmend.masks.stains import stained

_PAPER = 200  # grey, on which the lit flank of a crease shows too


class MaskJob(Record):
    kind: str = "mixed"
    mask_ratio: str = "20-30"
    count: int = Field(ge=1, le=1_000_000)
    size: int = Field(256, ge=16, le=16_384)
    seed: int = 0
    track: Track = Track.INPAINT
    out: Path


def write_masks(options: MaskJob) -> list[float]:
    """Returns each hole's share. Kinds and bins can share a folder; no different file is replaced."""
    ratio, shape = RatioBin.parse(options.mask_ratio), (options.size, options.size)
    source = open_generator(options.kind)
    source.check(ratio, options.size)
    note(f"Masks: {source.describe()}, with {ratio}% of hole at {shape[1]}x{shape[0]}; seed {options.seed}.")
    stem = source.kind.replace(".py:", "-")
    built_in = isinstance(source, Generated)  # a user's function need not be safe in threads
    with process_pool(options.count * Generated.seconds(options.size) if built_in else 0) as pool:

        def write(index: int) -> float:
            hole = pool.call(source.hole, f"{index:05d}", shape, ratio, options.seed)
            write_once(options.out / f"{stem}-{ratio}-{index:05d}.png", hole)
            return float(hole.mean())

        indices = tracked(range(options.count), "Writing masks")
        return list(in_threads(write, indices) if built_in else map(write, indices))


def write_stains(options: MaskJob) -> list[float]:
    """Each on blank paper in stains/, with its region in masks/. Returns each region's share."""
    ratio, shape = RatioBin.parse(options.mask_ratio), (options.size, options.size)
    source, *others = open_stains(options.kind)
    if others:
        raise BadInput(f"--kind {options.kind} names several kinds; write them one at a time")
    source.check(ratio, options.size)
    note(f"Stains: {source.describe()}, over {ratio}% at {shape[1]}x{shape[0]}; seed {options.seed}.")
    paper = np.full((*shape, 3), _PAPER, np.uint8)

    def write(index: int) -> float:
        absorbance, region = source.stain(f"{index:05d}", shape, ratio, options.seed)
        file = f"{source.kind}-{ratio}-{index:05d}.png"
        write_once(options.out / "stains" / file, stained(paper, absorbance))
        write_once(options.out / "masks" / file, region)
        return float(region.mean())

    return list(in_threads(write, tracked(range(options.count), "Writing stains")))
