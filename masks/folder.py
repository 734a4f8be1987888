"""A folder of mask images as a pool, sorted into bins by area at the scored size."""

from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput
from inkmend.core.seeds import derive_seed
from inkmend.datasets.images import read_mask
from inkmend.datasets.listing import find_images
from inkmend.masks.canvas import blur
from inkmend.masks.onset import cut
from inkmend.masks.ratio import RatioBin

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
    def __init__(self, folder: Path, hole_colour: Literal["white", "black"] = "white") -> None:
        self.folder = folder
        self.hole_colour = hole_colour
        self.kind = folder.resolve().name
        self._paths = find_images(folder, include_maps=True)

    def check(self, ratio: RatioBin, size: int | None) -> None:
        self._pool(ratio, None if size is None else (size, size))

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        # Every mask draws its own lot, so neither the order of the files nor losing another one matters.
        name = min(self._pool(ratio, shape), key=lambda name: derive_seed(seed, image, str(ratio), name))
        hole = resize_hole(read_mask(self._paths[name], self.hole_colour), shape)
        if not ratio.contains(hole):
            raise BadInput(f"{self._paths[name]} changed while it was in use; run the command again.")
        return hole

    @cached_property
    def _measured(self) -> dict[str, tuple[Fraction, tuple[int, ...]]]:
        """Each mask's area and shape. Resizing keeps area, so these settle its bin at any size."""
        holes = ((name, read_mask(path, self.hole_colour)) for name, path in self._paths.items())
        return {name: (_area(hole), hole.shape) for name, hole in holes}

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
        raise BadInput(f"{self.folder} has no mask with {ratio}% of {self.hole_colour} hole{at}; {advice}.")
