"""The holes of a training's crops: windows on our own mix of masks, or on those that the user names."""

from functools import cache, partial
from itertools import product

import numpy as np

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest, hash_of_files, sha256_of
from inkmend.core.references import split_list
from inkmend.core.system.children import Pool, process_pool
from inkmend.core.system.limits import in_threads
from inkmend.datasets.folder import painting_splits
from inkmend.masks.folder import MaskFolder, open_folder
from inkmend.masks.kinds import KINDS
from inkmend.masks.ratio import RatioBin
from inkmend.masks.sources import CustomMasks, Generated, MaskSource, open_masks
from inkmend.methods.training.job import MaskOptions
from inkmend.methods.training.plan import SCORED_SIDE

DEFAULT_MASKS = MaskOptions()

_MASKS_KEPT = 1500
_BINS = [RatioBin(low, low + 10) for low in (10, 20, 20, 30, 30, 40, 50)]
# Thin damage is easy to fill, so the kinds with wide holes come up more often.
_KINDS = [*KINDS, "stroke", "stroke", "stroke", "stroke", "flake", "mixed"]
_ONE_PIXEL = 1 / SCORED_SIDE**2

Supply = tuple[MaskSource, RatioBin]


class Holes:
    """`supplies` make the masks in turn. A window has from `least` to `most` of its area lost."""

    def __init__(self, supplies: list[Supply], least: float, most: float) -> None:
        self._supplies, self._least, self._most = supplies, least, most
        self._masks: dict[int, Hole] = {}

    def draw(self, rng: np.random.Generator, side: int) -> Hole:
        """A window that has both damage to learn from and paint to go by."""
        while True:
            index, top, left, turns = rng.integers([_MASKS_KEPT, *[SCORED_SIDE - side + 1] * 2, 4]).tolist()
            window = self._mask(index, Pool())[top : top + side, left : left + side]
            if self._least <= np.count_nonzero(window) / window.size <= self._most:
                return np.rot90(window, turns)

    def make_all(self) -> None:
        if len(self._masks) < _MASKS_KEPT:
            with process_pool(_MASKS_KEPT * Generated.seconds(SCORED_SIDE)) as pool:
                list(in_threads(partial(self._mask, pool=pool), range(_MASKS_KEPT)))

    def _mask(self, index: int, pool: Pool) -> Hole:
        if index not in self._masks:
            source, ratio = self._supplies[index % len(self._supplies)]
            maker = Pool() if isinstance(source, CustomMasks) else pool  # a user's code stays in this process
            self._masks[index] = maker.call(source.hole, "training", (SCORED_SIDE, SCORED_SIDE), ratio, index)
        return self._masks[index]


def open_holes(options: MaskOptions) -> Holes:
    if options == DEFAULT_MASKS:
        return _default_holes()
    supplies = _supplies(options)
    for source, ratio in supplies:
        source.check(ratio, SCORED_SIDE)
    # Any narrower limits would drop a folder of hairline cracks without a word.
    return Holes(supplies, _ONE_PIXEL, 1 - _ONE_PIXEL)


@cache
def _default_holes() -> Holes:
    turns = range(len(_KINDS) * len(_BINS))
    return Holes([(Generated(_KINDS[n % len(_KINDS)]), _BINS[n % len(_BINS)]) for n in turns], 0.1, 0.7)


def masks_hash(options: MaskOptions) -> str | None:
    """By their files' contents. None is our own mix."""
    if options == DEFAULT_MASKS:
        return None
    contents = []
    for source in _sources(options):
        if isinstance(source, MaskFolder):
            contents.append(hash_of_files(source.paths.items()))
        elif isinstance(source, CustomMasks):
            contents.append(sha256_of(source.path) + source.kind)
        else:
            contents.append(source.kind)
    return digest(contents, list(map(str, _ratios(options))), options.hole_colour or "white")


def _supplies(options: MaskOptions) -> list[Supply]:
    sources = _sources(options)
    if ratios := _ratios(options):
        return list(product(sources, ratios))
    return [
        (each, RatioBin(0, 100) if isinstance(each, MaskFolder) else RatioBin(10, 60)) for each in sources
    ]


def _ratios(options: MaskOptions) -> list[RatioBin]:
    return [RatioBin.parse(text) for text in split_list(options.mask_ratio or "")]


def _sources(options: MaskOptions) -> list[MaskSource]:
    """Crops have no masks of their own, so every folder is a pool. Of one with splits, train/ is taken."""
    if options.masks is None:
        if options.hole_colour:
            raise BadInput("--hole-colour is for a folder of masks; name it with --masks")
        return [Generated(kind) for kind in _KINDS]
    sources = open_masks(options.masks.replace("+pool=false", "+pool=true"), options.hole_colour)
    for index, source in enumerate(sources):
        if isinstance(source, MaskFolder) and (own := painting_splits(source.path).get("train")):
            sources[index] = open_folder(own, options.hole_colour, (), SCORED_SIDE, pool=True)
    return sources
