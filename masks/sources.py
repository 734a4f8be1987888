"""Where a run's masks come from: a kind, a user's generator or a folder, behind one interface."""

import sys
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from os.path import expanduser, isdir, lexists
from pathlib import Path
from typing import Any

import numpy as np

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.references import Reference, split_list, unquoted
from inkmend.core.seeds import derive_seed, rng_for
from inkmend.core.system.global_state import generators_kept, seed_generators
from inkmend.core.user_files import describe_error, load_object
from inkmend.datasets.images import HoleColour
from inkmend.datasets.listing import as_text
from inkmend.masks import kinds
from inkmend.masks.folder import MaskFolder, open_folder
from inkmend.masks.ratio import RatioBin

_MOST_DRAWS = 1000
_global_generators = threading.Lock()

_POOL = {"": None, "true": True, "false": False}


class CustomMasks:
    """A user's `FILE.py:FUNCTION`: seeded, checked, and drawn again until its mask lies in the bin."""

    def __init__(self, file: Path, attribute: str) -> None:
        self.kind = f"{file.name}:{attribute}"
        self.path = file.absolute()
        self.located = str(Reference(f"{self.path}:{attribute}"))
        with redirect_stdout(sys.stderr):
            self._draw = load_object(file, attribute)

    def describe(self) -> str:
        return f"drawn by {self.kind}"

    def check(self, ratio: RatioBin, size: int | None) -> None:
        shape = (size or 256, size or 256)
        for image in "abc":
            if not np.array_equal(self.hole(image, shape, ratio, 0), self.hole(image, shape, ratio, 0)):
                raise BadInput(
                    f"{self.kind} gives different masks for one seed, so no run could be repeated; "
                    "draw from its `rng` argument, and keep no state between calls."
                )

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        # Its name is not among the axes, so renaming the file or the function keeps the masks.
        axes = ("custom mask", seed, image, str(ratio))
        rng, areas = rng_for(*axes), []
        with _global_generators, generators_kept(), redirect_stdout(sys.stderr):
            # Most published generators draw from the global states of Python, NumPy or PyTorch.
            seed_generators(derive_seed(*axes, "global"))
            for _ in range(_MOST_DRAWS):
                hole = self._checked(rng, shape, rng.uniform(ratio.low, ratio.high) / 100)
                if ratio.contains(hole):
                    return hole
                areas.append(hole.mean())
        raise BadInput(
            f"{self.kind} gave no mask with {ratio}% of hole in {_MOST_DRAWS:,} draws, only {min(areas):.1%} "
            f"to {max(areas):.1%}; make it true over about `fraction` of the image, or change --mask-ratio."
        )

    def _checked(self, rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Hole:
        try:
            drawn = np.asarray(self._draw(rng, shape, fraction))
        except (Exception, SystemExit) as error:
            raise BadInput(f"{self.kind}(rng, shape, fraction) raised {describe_error(error)}") from error
        if drawn.squeeze().shape != shape:
            given = f"an array of shape {drawn.shape}" if drawn.ndim else repr(drawn.item())[:60]
            raise BadInput(f"{self.kind} returned {given}; return an array of its `shape` argument, {shape}.")
        hole = drawn != 0
        if drawn.dtype.kind not in "biuf" or not any((drawn[hole] == one).all() for one in (1, 255)):
            raise BadInput(
                f"{self.kind} returned values other than 0 and 1, or 0 and 255; "
                "return booleans, true where the paint is lost."
            )
        return hole.reshape(shape)


@dataclass(frozen=True)
class Generated:
    """A built-in kind. Its members are those of every `MaskSource`."""

    kind: str  # for other sources, the name of the file or folder

    @staticmethod
    def seconds(size: int | None) -> float:
        """Roughly, for one mask."""
        return 0.012 * max((size or 256) / 256, 1) ** 2

    @property
    def located(self) -> str:
        """How `--masks` names it from any directory."""
        return self.kind

    def describe(self) -> str:
        """Where its masks come from; it follows the word "masks"."""
        return f"generated as {self.kind}"

    def check(self, ratio: RatioBin, size: int | None) -> None:
        """Raise BadInput if there is no mask in `ratio` at size x size; None is each image's own size."""
        kinds.check(self.kind, ratio, None if size is None else (size, size))

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        return kinds.generate(self.kind, ratio, shape, seed, image)


MaskSource = Generated | CustomMasks | MaskFolder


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
    sources: list[MaskSource] = []
    for item in listed(spec, kinds.KINDS):
        name, _, pool = unquoted(item).partition("+pool=")
        if pool not in _POOL:
            raise BadInput(f"masks {item!r}: write +pool=true or +pool=false.")
        if name not in kinds.KINDS and is_folder(name):
            sources.append(open_folder(Path(name).expanduser(), hole_colour, paintings, size, _POOL[pool]))
        else:
            sources.append(open_generator(item))
    sources = list({source.located: source for source in sources}.values())
    name_apart(sources)
    return sources


def listed(spec: str, known: Collection[str]) -> list[str]:
    """The items of `--masks`. A folder that stands alone needs no quotes."""
    items = split_list(spec)
    if not items:
        raise BadInput(f"no masks are named; give a folder, or choose from: {', '.join(known)}.")
    return [spec] if is_folder(spec) and not set(known) >= set(items) else items


def open_generator(text: str) -> MaskSource:
    """A kind, or `FILE.py:FUNCTION`."""
    reference = Reference(unquoted(text))
    name = reference.target
    if name in kinds.KINDS:
        return Generated(name)
    if reference.names_a_file:
        return CustomMasks(*reference.file_and_name("mask"))
    if name in kinds.STAIN_KINDS:
        raise BadInput(f"{name} is a kind of stain, and leaves no hole; add --track stains.")
    if lexists(name) or Path(name).name != name:
        raise BadInput(f"masks {name!r} is not a folder; give folders of masks, kinds or FILE.py:FUNCTION.")
    raise unknown_name("mask kind or folder", name, kinds.KINDS)


def is_folder(text: str) -> bool:
    """Unlike pathlib's, these functions answer False for text that cannot be a path at all."""
    return isdir(expanduser(text))  # noqa: PTH111, PTH112


def name_apart(sources: Sequence[Any]) -> None:
    """Namesakes get the names of the folders above them, as in `a-masks` and `b-masks`."""
    files = [source for source in sources if hasattr(source, "path")]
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
