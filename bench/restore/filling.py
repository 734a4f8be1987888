"""Filling holes of any width in a picture of any size, with a method that sees one tile at a time.

The middle of a wide hole is out of a method's reach. It is filled first, in a copy at half the size (and so
on down), and then counts as paint while the method joins it to the rim at the larger size.
Texture transfer adds texture at each of the three largest sizes, from the whole picture and not one tile.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Hole, Image, Labels
from inkmend.core.errors import MethodFailed
from inkmend.core.progress import Bar
from inkmend.core.seeds import derive_seed
from inkmend.datasets.scans import strips
from inkmend.masks.morphology import grown
from inkmend.methods.interface import Guidance, Track, make_problem
from inkmend.methods.restorer import LocalRestorer, Restorer
from inkmend.methods.texture import patches
from inkmend.methods.texture.transfer import TextureTransfer, add_texture, blocks_over
from inkmend.restore.tiles import CONTEXT, Box, Tile, overlap, tiles_over

REACH = 32  # pixels from the nearest paint; the networks learn on holes about twice as wide
_LINE = 192  # a sketch darker than this holds a line
_LINE_REACH = 4
_ENLARGING_REACH = 2  # of the bicubic filter, in the smaller picture's pixels
# With texture, the network paints only a narrow band at the two largest sizes, where it would paint smooth.
_TEXTURED_REACH = 8
_TEXTURED_DEPTH = 2  # at any smaller size, one patch would hold a whole house
_TEXTURE_FALL = 0.8  # of its energy from each size to the next, since each adds to that of the one below
_BLOCK_WORK = 30_000  # pixels that the network paints in the time that a block of texture takes
_WIDE = 12  # pixels from paint at that depth: a loss about 100 pixels across


@dataclass(frozen=True)
class ScanMaps:
    """Guidance for a whole scan. The sketch is in 8 bits, as in its file."""

    semantic: Labels
    sketch: NDArray[np.uint8]
    style: Floats
    undrawn: Hole | None = None  # where the sketch is only a guess

    def within(self, box: Box, turn: Callable[[np.ndarray], np.ndarray]) -> Guidance:
        sketch = np.divide(turn(self.sketch[box]), 255, dtype=np.float32)
        undrawn = None if self.undrawn is None else turn(self.undrawn[box])
        return Guidance(turn(self.semantic[box]), sketch, self.style, undrawn)

    def halved(self) -> "ScanMaps":
        sketch = _blocks(self.sketch).sum(axis=0, dtype=np.uint16) // 4
        undrawn = None if self.undrawn is None else _blocks(self.undrawn).max(axis=0)
        return ScanMaps(self.semantic[::2, ::2], sketch.astype(np.uint8), self.style, undrawn)


@dataclass(frozen=True)
class _Level:
    image: Image
    maps: ScanMaps | None
    unknown: Hole
    wanted: Hole
    hole: Hole  # left to the method; the rest of what is unknown is taken from the level below
    tiles: list[Tile]
    blocks: list[tuple[int, int]]  # to be textured


@dataclass(frozen=True)
class Filler:
    restorer: Restorer
    tile_side: int
    seed: int
    orientation: int = 0  # in which of a square's eight symmetries the method sees its tiles

    def alternative(self, index: int) -> "Filler":
        """A method without randomness still paints a mirrored or turned picture differently."""
        seed = derive_seed(self.seed, "alternative", index) if index else self.seed
        return replace(self, seed=seed, orientation=index)

    def fill(self, image: Image, unknown: Hole, wanted: Hole, maps: ScanMaps | None, title: str) -> None:
        """Paint the `wanted` pixels of `image` in place, from those that are not `unknown`."""
        kept = image[unknown & ~wanted]
        levels = self._levels(image, unknown, wanted, maps, 0)
        total = sum(
            sum(tile.pixels for tile in level.tiles) + _BLOCK_WORK * len(level.blocks) for level in levels
        )
        with Bar(title, total) as bar:
            done = 0
            while levels:
                level, depth = levels.pop(), len(levels)
                for tile in level.tiles:
                    self._paint(level, tile, depth)
                    done += tile.pixels
                    bar.update(done)
                for corner in level.blocks:
                    seed = derive_seed(self.seed, "texture", depth)
                    add_texture(level.image, level.unknown, level.wanted, corner, seed, _TEXTURE_FALL**depth)
                    done += _BLOCK_WORK
                    bar.update(done)
                if levels:
                    _enlarge(level.image, levels[-1].image, levels[-1].unknown)
        image[unknown & ~wanted] = kept

    @cached_property
    def _painter(self) -> Restorer:
        """What is shown the tiles: the method, or texture transfer's network alone."""
        restorer = self.restorer
        if isinstance(restorer, LocalRestorer) and isinstance(restorer.method, TextureTransfer):
            return replace(restorer, method=restorer.method.network)
        return restorer

    @property
    def _textured(self) -> bool:
        return self._painter is not self.restorer

    def _levels(
        self, image: Image, unknown: Hole, wanted: Hole, maps: ScanMaps | None, depth: int
    ) -> list[_Level]:
        """From the full size down to the first at which the method reaches every pixel."""
        narrow = self._textured and depth < _TEXTURED_DEPTH
        if self._textured and depth == _TEXTURED_DEPTH:
            # Writing that borders a wide loss would be smeared into it; its bare ground is continued instead.
            unknown = unknown | patches.marks_in(image, unknown, grown(_beyond(unknown, _WIDE), 2 * _WIDE))
        wanted = unknown & grown(wanted, patches.SIDE)  # what filters and patches see of its surroundings
        # A class's texture needs no paint nearby, only some within the tile, and would blur if enlarged.
        reach = CONTEXT if maps is not None and maps.undrawn is not None else REACH
        middle = _beyond(unknown, _TEXTURED_REACH if narrow else reach)
        hole = unknown & ~middle
        if maps is not None and maps.undrawn is None and middle.any():
            # A line enlarged from below would be faint and blurred, so it is drawn again at each size.
            hole |= middle & grown(maps.sketch < _LINE, _LINE_REACH)
            hole &= ~_beyond(hole, REACH)
        tiles = tiles_over(hole & wanted, self.tile_side, CONTEXT // 2 if narrow else CONTEXT)
        blocks = blocks_over(wanted) if self._textured and depth <= _TEXTURED_DEPTH else []
        level = _Level(image, maps, unknown, wanted, hole, tiles, blocks)
        if not middle.any():
            return [level]
        needed = _blocks(middle).max(axis=0)
        smaller_maps = None if maps is None else maps.halved()
        return [level, *self._levels(*_halved(image, unknown), needed, smaller_maps, depth + 1)]

    def _paint(self, level: _Level, tile: Tile, depth: int) -> None:
        rows, columns = tile.shown
        flips = [(), (1,), (0,), (0, 1)][self.orientation % 4]
        swap = (0, self.orientation // 4)

        def turn(array: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(np.flip(array, flips).swapaxes(*swap))

        canvas, hole = level.image[tile.shown], level.hole[tile.shown]
        problem = make_problem(
            Track.INPAINT if level.maps is None else Track.GUIDED,
            turn(canvas),
            turn(hole),
            level.maps.within(tile.shown, turn) if level.maps else None,
            derive_seed(self.seed, "tile", depth, rows.start, columns.start),
        )
        try:
            (output,) = self._painter.restore([problem])
        except MethodFailed as error:
            place = f"x={columns.start << depth}, y={rows.start << depth}"
            raise MethodFailed(f"{self.restorer.name}, in the tile at {place}, {error}") from error
        output = np.flip(output.swapaxes(*swap), flips)

        opacity = np.zeros(hole.shape, np.float32)
        inside_kept, inside_shown = overlap(tile.kept, tile.shown), overlap(tile.shown, tile.kept)
        opacity[inside_shown] = tile.opacity()[inside_kept]
        share = opacity[hole][:, None]
        canvas[hole] = np.rint(share * output[hole] + (1 - share) * canvas[hole])


def _beyond(unknown: Hole, reach: int) -> Hole:
    return ~grown(~unknown, reach)


def _enlarge(smaller: Image, image: Image, where: Hole) -> None:
    """Put `smaller`, at twice its size, into `image`."""
    for rows in strips(smaller.shape):
        top, below = max(rows.start - _ENLARGING_REACH, 0), slice(2 * rows.start, 2 * rows.stop)
        part = smaller[top : rows.stop + _ENLARGING_REACH]
        larger = cv2.resize(part, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)[2 * (rows.start - top) :]
        height, width = where[below].shape
        np.copyto(image[below], larger[:height, :width], where=where[below, :, None])


def _blocks(plane: np.ndarray) -> np.ndarray:
    """The four pixels of each 2x2 block, along a new first axis. An odd edge is repeated."""
    even = np.pad(plane, [(0, side % 2) for side in plane.shape], mode="edge")
    return np.stack([even[y::2, x::2] for y in (0, 1) for x in (0, 1)])


def _halved(image: Image, unknown: Hole) -> tuple[Image, Hole]:
    """Each block's mean over its known pixels alone, and the blocks that have none."""
    known = _blocks(~unknown)
    count = known.sum(axis=0, dtype=np.uint8)
    sums = ((_blocks(image[..., band]) * known).sum(axis=0, dtype=np.uint16) for band in range(3))
    means = [((total + count // 2) // np.maximum(count, 1)).astype(np.uint8) for total in sums]
    return np.dstack(means), count == 0
