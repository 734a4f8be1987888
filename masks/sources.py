"""Where a run's masks come from: a kind, a user's generator or a folder, behind one interface."""

from collections.abc import Collection
from dataclasses import dataclass
from os.path import expanduser, isdir, lexists
from pathlib import Path
from typing import Protocol

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.user_files import parse_reference
from inkmend.datasets.images import HoleColour
from inkmend.datasets.listing import find_masks
from inkmend.masks import kinds
from inkmend.masks.custom import CustomMasks
from inkmend.masks.folder import MaskFolder
from inkmend.masks.paired import PairedMasks, own_masks
from inkmend.masks.ratio import RatioBin


class MaskSource(Protocol):
    @property
    def kind(self) -> str:
        """The kind of damage, or the folder's name."""

    @property
    def located(self) -> str:
        """How `--masks` names it from any directory."""

    def fingerprint(self) -> str:
        """It changes whenever its masks may have, inkmend's own code aside."""

    def check(self, ratio: RatioBin, size: int | None) -> None:
        """Raise BadInput if there is no mask in `ratio` at size x size; None is each image's own size."""

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        """The mask of the painting named `image`, inside `ratio` at this (height, width)."""


@dataclass(frozen=True)
class Generated:
    kind: str

    @staticmethod
    def seconds(size: int | None) -> float:
        """Roughly, for one mask."""
        return 0.012 * max((size or 256) / 256, 1) ** 2

    @property
    def located(self) -> str:
        return self.kind

    def fingerprint(self) -> str:
        return self.kind

    def check(self, ratio: RatioBin, size: int | None) -> None:
        kinds.check(self.kind, ratio, None if size is None else (size, size))

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        return kinds.generate(self.kind, ratio, shape, seed, image)


def open_masks(
    spec: str | Path,
    hole_colour: HoleColour | None = None,
    paintings: Collection[str] = (),
    size: int | None = None,
) -> list[MaskSource]:
    """The sources that a folder's path names, or a list of kinds and `FILE.py:FUNCTION`s.

    Kinds come first, so that a command means the same in any directory: write `./crack` for a folder.
    A folder is a pool, unless its masks are named after the `paintings`, which are scored at `size`.
    """
    spec = str(spec.absolute()) if isinstance(spec, Path) else spec
    names = list(dict.fromkeys(name.strip() for name in spec.split(",") if name.strip()))
    if not names:
        raise BadInput(f"no masks are named; give a folder, or choose from: {', '.join(kinds.KINDS)}.")
    # Unlike pathlib's, these answer False for text that cannot be a path at all.
    path = expanduser(spec)  # noqa: PTH111
    if not kinds.KINDS.keys() >= set(names) and isdir(path):  # noqa: PTH112
        folder = Path(path)
        if own := own_masks(folder, paintings):
            return [PairedMasks(folder, own, hole_colour, size)]
        return [MaskFolder(folder, find_masks(folder), hole_colour)]
    sources = [open_generator(name) for name in names]
    if len({source.kind for source in sources}) < len(sources):
        raise BadInput(f"two of the masks {spec!r} would have one name in the tables; rename a file.")
    return sources


def open_generator(name: str) -> MaskSource:
    """A kind, or `FILE.py:FUNCTION`."""
    if name in kinds.KINDS:
        return Generated(name)
    if reference := parse_reference(name, "mask"):
        return CustomMasks(*reference)
    if lexists(name) or Path(name).name != name:
        raise BadInput(
            f"masks {name!r} is not a folder; give one folder of mask images, or kinds and FILE.py:FUNCTION."
        )
    raise unknown_name("mask kind or folder", name, kinds.KINDS)
