"""Where a run's stains come from: a kind or a folder of real ones. Each has a region of an exact area."""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.hashing import content_hash
from inkmend.core.references import quoted, unquoted
from inkmend.core.seeds import derive_seed, rng_for
from inkmend.core.wording import counted
from inkmend.datasets.images import read_image, resize_image
from inkmend.datasets.listing import as_text, find_images, say_passed_over
from inkmend.masks import kinds
from inkmend.masks.canvas import SIDE, Canvas, blur, cut, distance_to
from inkmend.masks.ratio import RatioBin
from inkmend.masks.sources import is_folder, listed, name_apart
from inkmend.masks.stains import GENERATORS, absorbance_of, mixed, paper_of

_VISIBLE = 0.01  # absorbance, which moves pale paper by two levels
_FILLED = 0.9  # of a region; the rest is a margin around the stain
_MOST_DRAWS = 4

_GRAIN = 0.03  # the absorbance that is read from the blank paper around a real stain
_DENSITIES = 1, 2  # times a real stain's own
_DARKEST_PAPER = 64


class Stain(NamedTuple):
    absorbance: Floats  # 0 outside the region
    region: Hole


def _strength(absorbance: Floats) -> Floats:
    red, green, blue = cv2.split(np.abs(absorbance))
    return np.asarray(np.maximum(np.maximum(red, green), blue), np.float32)


class StainSource(ABC):
    """Its other members mean what those of a `MaskSource` do."""

    kind: str
    located: str

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def _spread(self, shape: tuple[int, int], fraction: float, seed: int) -> Floats:
        """The absorbance on a canvas, visible over `fraction` of it or a little less."""

    def check(self, ratio: RatioBin, size: int | None) -> None:
        kinds.check_ratio(ratio, None if size is None else (size, size), "stains")

    def stain(self, image: str, shape: tuple[int, int], ratio: RatioBin, seed: int) -> Stain:
        """That of the painting named `image`, which has the same one at every size."""
        kinds.check_ratio(ratio, shape, "stains")
        rng = rng_for("stain", seed, image, str(ratio))
        fraction, pixels = kinds.draw_area(rng, ratio, shape)
        canvas = Canvas(rng, shape)
        spread = self._spread((canvas.height, canvas.width), _FILLED * fraction, int(rng.integers(2**63)))
        absorbance = canvas.finish(spread)
        # The stain itself, and then the paint that is nearest to it.
        onset = distance_to(_strength(absorbance) > _VISIBLE)
        onset -= 0.1 * np.tanh(_smoothed(absorbance))
        region = cut(onset, pixels)
        return Stain(absorbance * region[..., None], region)


class GeneratedStains(StainSource):
    def __init__(self, kind: str) -> None:
        self.kind = self.located = kind

    def describe(self) -> str:
        return f"generated as {self.kind}"

    def _spread(self, shape: tuple[int, int], fraction: float, seed: int) -> Floats:
        """A generator's area is approximate. To cut off what is too much would give the stain a hard edge."""
        generate, asked = (GENERATORS | {"mixed": mixed})[self.kind], 0.9 * fraction
        for _ in range(_MOST_DRAWS):
            absorbance = generate(rng_for(seed, self.kind), shape, asked)
            covered = float(np.mean(_strength(absorbance) > _VISIBLE))
            if _FILLED * covered <= fraction:
                break
            asked *= fraction / covered
        return absorbance


class StainFolder(StainSource):
    """Pictures of real stains, each on a scrap of blank paper. They are laid over a painting at random."""

    def __init__(self, folder: Path) -> None:
        self.path, self.kind = folder.absolute(), as_text(folder.resolve().name)
        self.located = quoted(str(self.path))
        pictures = {name: _read(path) for name, path in find_images(folder).items()}
        self.hashes = frozenset(content_hash(picture)[:16] for picture in pictures.values())
        self.absorbances = {name: absorbance_of(picture) for name, picture in pictures.items()}
        if not any(_smoothed(each).max() > 2 * _GRAIN for each in self.absorbances.values()):
            raise BadInput(
                f"{folder} shows no stain; give pictures of stains, each with blank paper around it"
            )

    @cached_property
    def _clear(self) -> list[str]:
        """Those that stand out from the grain of their paper."""
        names = [name for name, each in self.absorbances.items() if _smoothed(each).max() > 2 * _GRAIN]
        say_passed_over(self.path, sorted(self.absorbances.keys() - set(names)), "showing no clear stain")
        return names

    def describe(self) -> str:
        return f"drawn at random from {counted(len(self._clear), 'real one')} in {self.path}"

    def _spread(self, shape: tuple[int, int], fraction: float, seed: int) -> Floats:
        # Each picture is ranked by itself, so the order of the files does not matter.
        names = sorted(self._clear, key=lambda name: derive_seed(seed, name))
        total, covered = np.zeros((*shape, 3), np.float32), np.zeros(shape, bool)
        room = max(1, round(fraction * covered.size))
        for turn in count():
            rng = rng_for(seed, turn)
            stain = np.rot90(self.absorbances[names[turn % len(names)]], int(rng.integers(4)))
            stain = np.ascontiguousarray(stain[:, :: rng.choice([-1, 1])])
            place, part = _overlap(rng, shape, stain.shape[:2])
            stain, strength = stain[part], _smoothed(stain)[part]
            fresh = np.sort(strength[(strength > _GRAIN) & ~covered[place]])
            # The paper around it is left out, and so is the faint part of one that would cover too much.
            level = fresh[-room - 1] if len(fresh) > room else _GRAIN
            kept = np.clip(2 * (strength / level - 1), 0, 1)
            total[place] += rng.uniform(*_DENSITIES) * kept[..., None] * stain
            covered[place] |= kept > 0
            if (room := room - len(fresh)) <= 0:
                break
        return total


def _smoothed(absorbance: Floats) -> Floats:
    return blur(_strength(absorbance), 1.5)


def _overlap(
    rng: np.random.Generator, shape: tuple[int, ...], size: tuple[int, ...]
) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """A scrap of `size` with its middle anywhere on a sheet: where they meet, on the one and on the other."""
    on_sheet, on_scrap = [], []
    for length, own in zip(shape, size, strict=True):
        start = int(rng.integers(-(own // 2), length - own // 2))
        first, last = max(start, 0), min(start + own, length)
        on_sheet.append(slice(first, last))
        on_scrap.append(slice(first - start, last - start))
    return tuple(on_sheet), tuple(on_scrap)


def _read(path: Path) -> Image:
    """At most as large as a canvas."""
    picture = read_image(path)
    if paper_of(picture).mean() < _DARKEST_PAPER or (np.isin(picture, (0, 255)).all() and not picture.all()):
        raise BadInput(
            f"{path} is a mask, or has no pale paper around it; give pictures of stains on blank paper"
        )
    if (excess := max(picture.shape[:2]) / SIDE) > 1:
        return resize_image(picture, *(max(1, round(side / excess)) for side in picture.shape[:2]))
    return picture


def open_stains(spec: str) -> list[StainSource]:
    """The sources in a list of kinds and folders. Kinds come first, as they do among masks."""
    sources: dict[str, StainSource] = {}
    for name in map(unquoted, listed(spec, kinds.STAIN_KINDS)):
        if name in kinds.STAIN_KINDS:
            source: StainSource = GeneratedStains(name)
        elif is_folder(name):
            source = StainFolder(Path(name).expanduser())
        else:
            raise unknown_name("kind or folder of stains", name, kinds.STAIN_KINDS)
        sources[source.located] = source
    name_apart(list(sources.values()))
    return list(sources.values())
