"""A folder of mask images as a pool, sorted into bins by area at the scored size."""

from fractions import Fraction
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput
from inkmend.core.hashing import hash_of_files
from inkmend.core.seeds import derive_seed
from inkmend.core.system.limits import in_threads
from inkmend.datasets.images import HoleColour, read_mask
from inkmend.datasets.listing import as_text
from inkmend.masks.canvas import blur
from inkmend.masks.onset import cut
from inkmend.masks.ratio import RatioBin

_MOST_BORDER_LOST = 2 / 3
_DECILES = [RatioBin(low, low + 10) for low in range(0, 100, 10)]


def resize_hole(hole: Hole, shape: tuple[int, int]) -> Hole:
    """The hole at another size, covering the same fraction to the nearest pixel.

    A fixed threshold would not: shrinking a mask of hairline cracks that way loses much of its area.
    """
    if hole.shape == tuple(shape):
        return hole
    shrinking = shape[0] < hole.shape[0] or shape[1] < hole.shape[1]
    interpolation = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    cover = cv2.resize(hole.astype(np.float32), shape[::-1], interpolation=interpolation).astype(np.float32)
    # Among pixels that are covered equally, those with more hole around them go first.
    return cut(-(cover + 1e-3 * blur(cover, 1.5)), _count_at(_area(hole), shape))


def _area(hole: Hole) -> Fraction:
    return Fraction(int(np.count_nonzero(hole)), hole.size)


def _count_at(area: Fraction, shape: tuple[int, ...]) -> int:
    return round(area * int(shape[0] * shape[1]))


class MaskFolder:
    """Without a `hole_colour` the hole is white, unless the masks look inverted."""

    def __init__(self, folder: Path, paths: dict[str, Path], hole_colour: HoleColour | None) -> None:
        self.folder, self.paths, self._hole_colour = folder, paths, hole_colour
        self.kind = as_text(folder.resolve().name)
        self.located = str(folder.absolute())
        self._checked: dict[tuple[RatioBin, tuple[int, int] | None], list[str]] = {}

    def fingerprint(self) -> str:
        return f"{self._hole_colour} {hash_of_files(self.paths.items())}"

    def check(self, ratio: RatioBin, size: int | None) -> None:
        if (key := (ratio, None if size is None else (size, size))) not in self._checked:
            self._checked[key] = self._pool(*key)

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        # Every mask draws its own lot, so neither the order of the files nor losing another one matters.
        names = self._checked.get((ratio, shape)) or self._pool(ratio, shape)
        name = min(names, key=lambda name: derive_seed(seed, image, str(ratio), name))
        hole = resize_hole(self._read(name), shape)
        if not ratio.contains(hole):
            raise BadInput(f"{self.paths[name]} changed while it was in use; run the command again.")
        return hole

    def _read(self, name: str) -> Hole:
        return read_mask(self.paths[name], self._hole_colour or "white")

    @cached_property
    def _measured(self) -> dict[str, tuple[Fraction, tuple[int, ...]]]:
        """Each mask's area and shape. Resizing keeps area, so these settle its bin at any size."""
        measured, border = {}, 0.0
        for name, hole in zip(self.paths, in_threads(self._read, self.paths), strict=True):
            measured[name] = _area(hole), hole.shape
            border += np.concatenate([hole[0], hole[-1], hole[:, 0], hole[:, -1]]).mean() / len(self.paths)
        # Area alone cannot tell: published pools go up to 60%. Their borders are mostly intact, though.
        if self._hole_colour is None and border > _MOST_BORDER_LOST:
            raise BadInput(
                f"the masks in {self.folder} mark {border:.0%} of their borders as lost, so they may be "
                "inverted; state which colour is the hole, with --hole-colour black or --hole-colour white."
            )
        return measured

    def _within(self, ratio: RatioBin, shape: tuple[int, int] | None) -> list[str]:
        names = []
        for name, (area, own_shape) in self._measured.items():
            scored = shape or own_shape
            if _count_at(area, scored) in ratio.counts(scored[0] * scored[1]):
                names.append(name)
        return names

    def _pool(self, ratio: RatioBin, shape: tuple[int, int] | None) -> list[str]:
        if names := self._within(ratio, shape):
            return names
        held = [f"{other} ({len(names)})" for other in _DECILES if (names := self._within(other, shape))]
        at = f" at {shape[1]}x{shape[0]}" if shape else ""
        advice = (
            f"it has {', '.join(held)}. Choose one of these, or check the hole colour"
            if held
            else "each is blank or all hole. Give masks that have both black and white"
        )
        colour = self._hole_colour or "white"
        raise BadInput(f"{self.folder} has no mask with {ratio}% of {colour} hole{at}; {advice}.")
