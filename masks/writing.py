"""Generated masks as files."""

from pathlib import Path

from pydantic import Field

from inkmend.core.progress import note, tracked
from inkmend.core.records import Record
from inkmend.core.system.children import process_pool
from inkmend.core.system.limits import in_threads
from inkmend.datasets.images import write_once
from inkmend.masks.ratio import RatioBin
from inkmend.masks.sources import Generated, open_generator


class MaskJob(Record):
    kind: str = "mixed"
    mask_ratio: str = "20-30"
    count: int = Field(ge=1, le=1_000_000)
    size: int = Field(256, ge=16, le=16_384)
    seed: int = 0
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
