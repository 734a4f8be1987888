"""A user's generator, `FILE.py:FUNCTION`: seeded, checked, and drawn again until its mask lies in the bin."""

import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput
from inkmend.core.references import Reference
from inkmend.core.seeds import derive_seed, rng_for
from inkmend.core.system.global_state import generators_kept, seed_generators
from inkmend.core.user_files import describe_error, load_object
from inkmend.masks.ratio import RatioBin

_MOST_DRAWS = 1000
_SIGNATURE = "(rng, shape, fraction)"
_global_generators = threading.Lock()


class CustomMasks:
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
            raise BadInput(f"{self.kind}{_SIGNATURE} raised {describe_error(error)}") from error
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
