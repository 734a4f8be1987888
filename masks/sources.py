"""Where a run's masks come from: a kind, a user's generator or a folder, behind one interface."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import expanduser, isdir, lexists
from pathlib import Path
from typing import Protocol

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.references import Reference, split_list, unquoted
from inkmend.datasets.images import HoleColour
from inkmend.datasets.listing import as_text
from inkmend.masks import kinds
from inkmend.masks.custom import CustomMasks
from inkmend.masks.folder import MaskFolder, open_folder
from inkmend.masks.ratio import RatioBin

_POOL = {"": None, "true": True, "false": False}


class MaskSource(Protocol):
    @property
    def kind(self) -> str:
        """The kind of damage, or the folder's name."""

    @property
    def located(self) -> str:
        """How `--masks` names it from any directory."""

    def describe(self) -> str:
        """Where its masks come from; it follows the word "masks"."""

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

    def describe(self) -> str:
        return f"generated as {self.kind}"

    def check(self, ratio: RatioBin, size: int | None) -> None:
        kinds.check(self.kind, ratio, None if size is None else (size, size))

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        return kinds.generate(self.kind, ratio, shape, seed, image)


def open_masks(
    spec: str | Path,
    hole_colour: HoleColour | None = None,
    paintings: Sequence[str] = (),
    size: int | None = None,
) -> list[MaskSource]:
    """The sources in a list of kinds, `FILE.py:FUNCTION`s and folders.

    Kinds come first, so that a command means the same in any directory: write `./crack` for a folder.
    A folder is a pool, unless its masks are named after the `paintings`, which are scored at `size`.
    """
    spec = str(spec.absolute()) if isinstance(spec, Path) else spec
    items = split_list(spec)
    if not items:
        raise BadInput(f"no masks are named; give a folder, or choose from: {', '.join(kinds.KINDS)}.")
    if _is_folder(spec) and not kinds.KINDS.keys() >= set(items):  # alone, it needs no quotes
        items = [spec]
    sources: list[MaskSource] = []
    for item in items:
        name, _, pool = unquoted(item).partition("+pool=")
        if pool not in _POOL:
            raise BadInput(f"masks {item!r}: write +pool=true or +pool=false.")
        if name not in kinds.KINDS and _is_folder(name):
            sources.append(open_folder(Path(name).expanduser(), hole_colour, paintings, size, _POOL[pool]))
        else:
            sources.append(open_generator(item))
    sources = list({source.located: source for source in sources}.values())
    _name_apart(sources)
    return sources


def open_generator(text: str) -> MaskSource:
    """A kind, or `FILE.py:FUNCTION`."""
    reference = Reference(unquoted(text))
    name = reference.target
    if name in kinds.KINDS:
        return Generated(name)
    if reference.names_a_file:
        return CustomMasks(*reference.file_and_name("mask"))
    if lexists(name) or Path(name).name != name:
        raise BadInput(f"masks {name!r} is not a folder; give folders of masks, kinds or FILE.py:FUNCTION.")
    raise unknown_name("mask kind or folder", name, kinds.KINDS)


def _is_folder(text: str) -> bool:
    """Unlike pathlib's, these functions answer False for text that cannot be a path at all."""
    return isdir(expanduser(text))  # noqa: PTH111, PTH112


def _name_apart(sources: list[MaskSource]) -> None:
    """Namesakes get the names of the folders above them, as in `a-masks` and `b-masks`."""
    files = [source for source in sources if isinstance(source, MaskFolder | CustomMasks)]
    above = {source: list(source.path.resolve().parent.parts[1:]) for source in files}
    while True:
        counts = Counter(source.kind for source in sources)
        namesakes = [source for source in files if counts[source.kind] > 1]
        if not namesakes:
            return
        for source in namesakes:
            if not above[source]:
                raise BadInput(f"{source.path} is among the masks twice; give it once.")
            source.kind = f"{as_text(above[source].pop())}-{source.kind}"
