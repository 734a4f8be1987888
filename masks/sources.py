"""Where a run's masks come from: a generator or a folder, behind one interface."""

from dataclasses import dataclass
from os.path import expanduser, isdir, lexists
from pathlib import Path
from typing import Literal, Protocol

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput, unknown_name
from inkmend.masks import kinds
from inkmend.masks.folder import MaskFolder
from inkmend.masks.ratio import RatioBin


class MaskSource(Protocol):
    @property
    def kind(self) -> str:
        """The kind of damage, or the folder's name."""

    def check(self, ratio: RatioBin, size: int | None) -> None:
        """Raise BadInput if there is no mask in `ratio` at size x size; None is each image's own size."""

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        """The mask of the painting named `image`, inside `ratio` at this (height, width)."""


@dataclass(frozen=True)
class Generated:
    kind: str

    def check(self, ratio: RatioBin, size: int | None) -> None:
        kinds.check(self.kind, ratio, None if size is None else (size, size))

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        return kinds.generate(self.kind, ratio, shape, seed, image)


def open_masks(spec: str, hole_colour: Literal["white", "black"] = "white") -> list[MaskSource]:
    """The sources that `KIND[,KIND]` or a folder's path names.

    Kinds come first, so that a command means the same in any directory: write `./crack` for a folder.
    """
    names = list(dict.fromkeys(name.strip() for name in spec.split(",") if name.strip()))
    unknown = [name for name in names if name not in kinds.KINDS]
    if not names:
        raise BadInput(f"no masks are named; give a folder, or choose from: {', '.join(kinds.KINDS)}.")
    if not unknown:
        return [Generated(name) for name in names]
    # Unlike pathlib's, these answer False for text that cannot be a path at all.
    path = expanduser(spec)  # noqa: PTH111
    if isdir(path):  # noqa: PTH112
        return [MaskFolder(Path(path), hole_colour)]
    if lexists(path) or Path(path).name != path:
        raise BadInput(f"masks {spec!r} is not a folder; give one folder of mask images, or kinds by name.")
    raise unknown_name("mask kind or folder", unknown[0], kinds.KINDS)
