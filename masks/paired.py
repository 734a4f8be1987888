"""A folder of masks that are named after their paintings: each painting gets its own."""

from collections.abc import Collection, Iterable
from pathlib import Path

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.wording import some
from inkmend.datasets.folder import painting_splits
from inkmend.datasets.images import HoleColour, crop_square
from inkmend.datasets.listing import find_masks, masks_by_painting
from inkmend.masks.folder import MaskFolder, resize_hole
from inkmend.masks.ratio import RatioBin


def own_masks(folder: Path, paintings: Collection[str]) -> dict[str, Path]:
    """Each painting's mask; nothing where the folder is a pool."""
    files, known = find_masks(painting_splits(folder).get("test", folder)), set(paintings)
    named = {name: [name] for name in known & files.keys()} or masks_by_painting(files, known)
    if len(named) <= len(known) / 2:
        return {}
    missing = sorted(known - named.keys())
    # NVIDIA's pool is numbered, and so are many data sets.
    if named.keys() <= files.keys() and all(map(str.isdecimal, named)) and len(files) > len(known):
        note(
            f"The masks in {folder} are drawn as a pool, as there are more of them than paintings. "
            "To pair them by number, give a folder with one for each painting."
        )
        return {}
    if missing:
        raise BadInput(
            f"the masks in {folder} are named after the paintings, but there is none for {some(missing)}; "
            "add them, or move those paintings out."
        )
    for painting, names in named.items():
        if len(names) > 1:
            raise BadInput(
                f"{folder} has several masks for {painting!r}: {some(names)}; give a folder with one "
                "for each painting, or rename them to draw from them as a pool."
            )
    return {painting: files[named[painting][0]] for painting in sorted(named)}


class PairedMasks(MaskFolder):
    """Its `paths` are by painting. At a fixed size a mask is cut to its centre square, as the painting is."""

    def __init__(
        self, folder: Path, paths: dict[str, Path], hole_colour: HoleColour | None, size: int | None
    ) -> None:
        super().__init__(folder, paths, hole_colour)
        self._shape = None if size is None else (size, size)

    def paintings(self, ratios: Iterable[RatioBin]) -> list[str]:
        """Those whose mask lies in the one bin. A run has every painting in each of its bins."""
        ratio, *others = ratios
        if others:
            raise BadInput(
                f"each painting has its own mask in {self.folder}, so it lies in one bin only; "
                "give one --mask-ratio a run, or none to take them all."
            )
        names = self._pool(ratio, self._shape)
        if left_out := len(self.paths) - len(names):
            note(f"{left_out} of {len(self.paths)} paintings are left out: their masks are not in {ratio}%.")
        return names

    def hole(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Hole:
        return resize_hole(self._read(image), shape)

    def _read(self, name: str) -> Hole:
        hole = super()._read(name)
        return crop_square(hole) if self._shape else hole
