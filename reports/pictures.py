"""The pictures that a run kept, and where to look in them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inkmend.core.arrays import Hole, Image
from inkmend.core.tracks import Track
from inkmend.datasets.images import read_image, read_mask
from inkmend.reports import gallery
from inkmend.reports.record import MethodRecord
from inkmend.reports.results import Results, picture_path

_DETAIL = 5  # a detail's side is this fraction of the picture's shorter one
_SEARCH_SIDE = 512


@dataclass(frozen=True)
class Scene:
    """A case with pictures on disk. They are read when asked for, as at their own size they may be huge."""

    results: Results
    case: gallery.Case
    methods: tuple[MethodRecord, ...]  # those whose result was kept

    def read(self, what: MethodRecord | str) -> Image:
        return read_image(picture_path(self.results.folder, *self.case, what))

    @property
    def has_hole(self) -> bool:
        """False for outputs scored without masks, and where the methods paint the whole picture."""
        path = picture_path(self.results.folder, *self.case, "hole")
        return self.methods[0].track != Track.SYNTHESIS and path.is_file()

    def hole(self) -> Hole:
        return read_mask(picture_path(self.results.folder, *self.case, "hole"))

    def damaged(self) -> Image:
        return np.where(self.hole()[..., None], np.uint8(255), self.read("original"))


def scene_of(results: Results, case: gallery.Case, methods: Iterable[MethodRecord]) -> Scene | None:
    kept = tuple(method for method in methods if picture_path(results.folder, *case, method).is_file())
    has_original = picture_path(results.folder, *case, "original").is_file()
    return Scene(results, case, kept) if kept and has_original else None


def sampled(results: Results, track: Track) -> list[Scene]:
    methods = [method for method in results.record.methods if method.track == track and not method.failure]
    scenes = (scene_of(results, case, methods) for case in gallery.sample(results.cases))
    return [scene for scene in scenes if scene]


def detail(original: Image, hole: Hole | None) -> tuple[int, int, int]:
    """Top, left and side of the square in which most brushwork was lost. No method's result has a say."""
    height, width = original.shape[:2]
    side = max(1, min(height, width) // _DETAIL)
    step = max(1, min(height, width) // _SEARCH_SIDE)
    # The constant finds the damage on blank paper too.
    lost = ndimage.gaussian_gradient_magnitude(original[::step, ::step].mean(axis=2, dtype=np.float32), 1) + 1
    if hole is not None:
        lost *= hole[::step, ::step]
    # Weighted towards its middle, so that the damage is not at the square's rim.
    near = ndimage.gaussian_filter(lost, side / step / 3, mode="constant")
    if hole is not None:
        near *= hole[::step, ::step]
    y, x = divmod(int(near.argmax()), near.shape[1])
    top = min(max(y * step - side // 2, 0), height - side)
    left = min(max(x * step - side // 2, 0), width - side)
    return top, left, side
