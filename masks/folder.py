"""A folder of mask images: a pool that is sorted into bins by area, or a mask for each painting."""

from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.references import quoted
from inkmend.core.seeds import derive_seed
from inkmend.core.system.limits import in_threads
from inkmend.datasets.folder import painting_splits
from inkmend.datasets.holes import looks_inverted, refuse_if_most_are_inverted
from inkmend.datasets.images import HoleColour, crop_square, image_shape, read_mask
from inkmend.datasets.listing import (
    MASK_WORD,
    as_text,
    find_masks,
    match_names,
    partner_faults,
    say_passed_over,
)
from inkmend.masks.canvas import blur, cut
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
    """A pool. Without a `hole_colour` the hole is white, unless the masks look inverted."""

    def __init__(self, folder: Path, paths: dict[str, Path], hole_colour: HoleColour | None) -> None:
        self.path, self.paths, self._hole_colour = folder.absolute(), paths, hole_colour
        self.kind = as_text(folder.resolve().name)
        self.located = f"{quoted(str(self.path))}+pool=true"
        self._checked: dict[tuple[RatioBin, tuple[int, int] | None], list[str]] = {}

    def describe(self) -> str:
        return f"drawn at random from a pool of {len(self.paths):,} in {self.path}"

    def check(self, ratio: RatioBin, size: int | None) -> None:
        shape = None if size is None else (size, size)
        if (ratio, shape) not in self._checked:
            self._checked[ratio, shape] = self._pool(ratio, shape)

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        # Each mask is ranked by itself, so neither the order of the files nor losing another one matters.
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
        measured, inverted = {}, []
        for name, hole in zip(self.paths, in_threads(self._read, self.paths), strict=True):
            measured[name] = _area(hole), hole.shape
            inverted.append(looks_inverted(hole))
        if self._hole_colour is None:
            refuse_if_most_are_inverted(self.path, inverted)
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
        counts = {other: len(self._within(other, shape)) for other in _DECILES}
        held = [f"{other} ({count})" for other, count in counts.items() if count]
        at = f" at {shape[1]}x{shape[0]}" if shape else ""
        advice = (
            f"it has {', '.join(held)}. Choose one of these, or check the hole colour"
            if held
            else "each is blank or all hole. Give masks that have both black and white"
        )
        colour = self._hole_colour or "white"
        raise BadInput(f"{self.path} has no mask with {ratio}% of {colour} hole{at}; {advice}.")


class PairedMasks(MaskFolder):
    """Its `paths` are by painting. At a fixed size a mask is cut to its centre square, as the painting is."""

    def __init__(
        self, folder: Path, paths: dict[str, Path], hole_colour: HoleColour | None, size: int | None
    ) -> None:
        super().__init__(folder, paths, hole_colour)
        self.located = f"{quoted(str(self.path))}+pool=false"
        self._shape = None if size is None else (size, size)

    def describe(self) -> str:
        return f"paired by name from {self.path}"

    def paintings(self, ratio: RatioBin) -> list[str]:
        """Those whose mask lies in the bin."""
        names = self._pool(ratio, self._shape)
        left_out = sorted(self.paths.keys() - set(names))
        say_passed_over(self.path, left_out, f"having no hole of {ratio}%, and so are their paintings")
        return names

    def require_fit(self, image: str, shape: tuple[int, int]) -> None:
        """`shape` is of the painting's file. A square mask can be meant for its centre square."""
        height, width = image_shape(self.paths[image])
        in_proportion = abs(height * shape[1] - width * shape[0]) <= max(height, width, *shape)  # to a pixel
        if not in_proportion and not (self._shape and height == width):
            raise BadInput(
                f"the painting is {shape[1]}x{shape[0]} and its mask {self.paths[image]} is "
                f"{width}x{height}; save the mask in the painting's proportions."
            )

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        return resize_hole(self._read(image), shape)

    def _read(self, name: str) -> Hole:
        hole = super()._read(name)
        return crop_square(hole) if self._shape else hole


def open_folder(
    folder: Path,
    hole_colour: HoleColour | None,
    paintings: Sequence[str],
    size: int | None,
    pool: bool | None = None,
) -> MaskFolder:
    """Where `pool` is None, the masks are paired with the `paintings` if any is named after one."""
    test = painting_splits(folder).get("test", folder)
    found = find_masks(test)
    files, form = match_names(paintings, found)
    if pool is None:
        pool = _is_pool(folder, found, paintings, files, form)
    if pool:
        return MaskFolder(folder, found if test == folder else find_masks(folder), hole_colour)
    if faults := partner_faults(paintings, files, "mask"):
        raise BadInput(
            f"{folder} has masks that are named after paintings, but {' and '.join(faults)}; give each "
            f"painting one mask of its name, or draw them at random with --masks {folder}+pool=true."
        )
    own = {name: files[name][0] for name in sorted(files)}
    say_passed_over(test, sorted(found.keys() - set(own.values())), "named after no painting")
    return PairedMasks(folder, {name: found[file] for name, file in own.items()}, hole_colour, size)


def _is_pool(
    folder: Path, masks: Collection[str], paintings: Sequence[str], paired: Collection[str], form: str
) -> bool:
    """Numbers can agree by chance: NVIDIA's pool is numbered, and so are many data sets."""
    if not paired:  # perhaps only their sub-folders differ
        shared = {Path(name).name for name in masks} & {Path(name).name for name in paintings}
        return all(map(str.isdecimal, shared))
    if MASK_WORD.search(form) or not all(map(str.isdecimal, paired)):
        return False
    if form == "*" and len(masks) <= len(paintings):
        return False
    note(f"The numbered masks in {folder} are drawn as a pool; to pair them, write {folder}+pool=false.")
    return True
