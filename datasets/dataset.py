"""What every data set offers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from inkmend.core.arrays import Floats, Image, Labels
from inkmend.core.seeds import derive_seed
from inkmend.core.wording import counted, some

Split = Literal["train", "val", "test"]
VALIDATION_SHARE = 0.05


@dataclass(frozen=True)
class Painting:
    image: Image
    labels: Labels | None = None
    depth: Floats | None = None  # 0 at the viewer, 1 at the horizon
    file_shape: tuple[int, int] | None = None  # height and width before it was cut and resized
    remarks: tuple[str, ...] = ()  # doubts about its file, for `summarise_remarks`


class Dataset(Protocol):
    """One split of a data set."""

    @property
    def title(self) -> str:
        """What reports call it."""

    @property
    def names(self) -> Sequence[str]:
        """Each painting's path within the split, without its extension, in a fixed order."""

    @property
    def has_labels(self) -> bool: ...

    def group(self, name: str) -> str:
        """The same for all crops of one painting; `name` itself where the data set does not say."""

    def load(self, name: str, size: int | None) -> Painting:
        """The centre square at `size` pixels a side, or with None the whole painting at its own size."""


def fixed_sample(names: Iterable[str], limit: int | None) -> list[str]:
    """What `--limit` takes. The first files of a folder tend to come from one source, so it is random."""
    return sorted(sorted(names, key=lambda name: derive_seed("limit", name))[:limit])


def summarise_remarks(by_painting: Mapping[str, Iterable[str]]) -> list[str]:
    """A sentence for each remark, with the paintings that have it."""
    names = defaultdict(list)
    for name in sorted(by_painting):
        for remark in by_painting[name]:
            names[remark].append(name)
    total = counted(len(by_painting), "painting")
    return [f"{remark}: {len(own):,} of {total} ({some(own, 3)})." for remark, own in names.items()]


def cut(
    names: Collection[str], split: Split, shares: Mapping[Split, float], group: Callable[[str], str] = str
) -> list[str]:
    """Whole groups, in an order fixed by their names, fill each of `shares` in turn. The rest is `train`."""
    sizes = Counter(map(group, names))
    waiting = sorted(sizes, key=lambda key: derive_seed("split", key))
    taken: dict[str, Split] = {}
    for part, share in shares.items():
        room = max(1, round(share * len(names)))
        while room > 0 and waiting:
            key = waiting.pop()
            taken[key] = part
            room -= sizes[key]
    return sorted(name for name in names if taken.get(group(name), "train") == split)
