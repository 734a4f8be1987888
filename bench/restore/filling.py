"""Filling holes of any width in a picture of any size, with a method that sees one tile at a time.

The middle of a wide hole is out of a method's reach. It is filled first, in a copy at half the size (and so
on down), and then counts as paint while the method joins it to the rim at the larger size.
Texture transfer adds texture at each of the three largest sizes, from the whole picture and not one tile.
"""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Hole, Image, Labels
from inkmend.core.errors import MethodFailed
from inkmend.core.progress import Bar
from inkmend.core.seeds import derive_seed
from inkmend.core.system.global_state import Settings
from inkmend.datasets.classes import UNLABELLED
from inkmend.masks.morphology import grown
from inkmend.methods.interface import Guidance, Track, composite, make_problem
from inkmend.methods.restorer import LocalRestorer, Restorer
from inkmend.methods.texture import patches
from inkmend.methods.texture.transfer import Texture, TextureTransfer, apart, textured_block
from inkmend.restore.cores import all_cores
from inkmend.restore.fringes import without_fringes
from inkmend.restore.halving import enlarge_into, halved, quarters
from inkmend.restore.hints import Hints
from inkmend.restore.sketches import continued_lines, recoloured, separated
from inkmend.restore.strokes import Strokes
from inkmend.restore.tiles import CONTEXT, Box, Tile, overlap, tiles_over

REACH = 32  # pixels from the nearest paint; the networks learn on holes about twice as wide
_LINE = 192  # a sketch darker than this holds a line
_LINE_REACH = 4
# With texture, the network paints only a narrow band at the two largest sizes, where it would paint smooth.
_TEXTURED_REACH = 8
_TEXTURED_TILE, _TEXTURED_CONTEXT = 352, 8  # no more is needed for so narrow a band
_TEXTURED_DEPTH = 2  # at any smaller size, one patch would hold a whole house
_TEXTURE_FALL = 0.8  # of its energy from each size to the next, since each adds to that of the one below
_SOURCES = 1024  # for a block of texture; twice as many match hardly better
_BLOCK_WORK = 30_000  # pixels that the network paints in the time that a block of texture takes
_BESIDE_STROKES = 12  # pixels within which only grain is added, and no copied brushwork
_WIDE = 12  # pixels from paint at that depth: a loss about 100 pixels across


@dataclass(frozen=True)
class ScanMaps:
    """Guidance for a whole scan. The sketch is in 8 bits, as in its file."""

    semantic: Labels
    sketch: NDArray[np.uint8]
    style: Floats
    undrawn: Hole | None = None  # where the sketch is only a guess
    colours: Hints | None = None  # that were drawn in the sketch

    @classmethod
    def of_drawing(cls, drawing: NDArray[np.uint8]) -> "ScanMaps":
        """A grey or RGB sketch alone, which is all that a method without maps can follow."""
        sketch, colours = separated(drawing)
        unlabelled = np.broadcast_to(np.uint8(UNLABELLED), sketch.shape)
        return cls(unlabelled, sketch, np.zeros(0, np.float32), colours=colours)

    def within(self, box: Box, turn: Callable[[np.ndarray], np.ndarray]) -> Guidance:
        sketch = np.divide(turn(self.sketch[box]), 255, dtype=np.float32)
        undrawn = None if self.undrawn is None else turn(self.undrawn[box])
        return Guidance(turn(self.semantic[box]), sketch, self.style, undrawn)

    def halved(self) -> "ScanMaps":
        sketch = quarters(self.sketch).sum(axis=0, dtype=np.uint16) // 4
        undrawn = None if self.undrawn is None else quarters(self.undrawn).max(axis=0)
        return ScanMaps(self.semantic[::2, ::2], sketch.astype(np.uint8), self.style, undrawn)


@dataclass(frozen=True)
class _Level:
    image: Image
    maps: ScanMaps | None
    unknown: Hole
    hole: Hole  # left to the method; the rest of what is unknown is taken from the level below
    tiles: list[Tile]
    textures: list[Texture]

    @property
    def work(self) -> int:
        blocks = sum(len(texture.blocks) for texture in self.textures)
        return sum(tile.pixels for tile in self.tiles) + _BLOCK_WORK * blocks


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

    def fill(
        self,
        image: Image,
        unknown: Hole,
        wanted: Hole,
        maps: ScanMaps | None,
        title: str | None,
        *,
        hints: Hints | None = None,
        on_progress: Callable[[float], object] | None = None,
    ) -> None:
        """Paint the `wanted` pixels of `image` in place, from those that are not `unknown`.

        Any method takes `hints` and `maps`; one that reads no maps follows the sketch. Without a `title`
        there is no bar. `on_progress` is told the share that is done, and may raise to stop the work, which
        leaves only the `wanted` pixels changed.
        """
        ignored = unknown & ~wanted
        kept = image[ignored]
        try:
            strokes, maps = self._strokes(image, unknown, hints, maps)
            levels = self._plan(image, unknown, wanted, maps, strokes)
            total, done = sum(level.work for level in levels), 0
            with Bar(title, total) if title else nullcontext() as bar, self._threads() as pool:
                for work in self._work(levels, pool):
                    done += work
                    if bar:
                        bar.update(done)
                    if on_progress:
                        on_progress(done / total)
            if strokes:
                strokes.lay(image, unknown, self.seed)
        finally:
            image[ignored] = kept

    @property
    def reads_maps(self) -> bool:
        return Track.GUIDED in self.restorer.tracks

    def _strokes(
        self, image: Image, unknown: Hole, hints: Hints | None, maps: ScanMaps | None
    ) -> tuple[Strokes | None, ScanMaps | None]:
        """What is laid over the fill, and the maps that are left for the method."""
        lines = None
        if maps and maps.undrawn is None:
            lines = continued_lines(maps.sketch, image, unknown, every=not self.reads_maps)
            maps = replace(maps, sketch=np.where(grown(lines[..., 3] > 127, 1), np.uint8(255), maps.sketch))
        colours = [layer for layer in (maps.colours if maps else None, hints) if layer is not None]
        return Strokes.of(lines, colours, image, unknown), maps if self.reads_maps else None

    def _plan(
        self, image: Image, unknown: Hole, wanted: Hole, maps: ScanMaps | None, strokes: Strokes | None
    ) -> list[_Level]:
        """The levels. A loss that is guided in any way gets the scan's grain, whatever the method."""
        if not (maps or strokes):
            return self._levels(image, unknown, wanted, None, None, 0)
        grainy, left, beside = unknown & grown(wanted, patches.SIDE), unknown, None
        if strokes:
            left, beside = unknown & ~strokes.show(image, unknown), grown(strokes.drawn, _BESIDE_STROKES)
            if not maps:
                _, losses = cv2.connectedComponents(grainy.view(np.uint8))
                grainy &= np.isin(losses, np.unique(losses[strokes.drawn]))
        levels = self._levels(image, left, wanted, maps, None if beside is None else beside & unknown, 0)
        levels[0].textures.append(Texture(unknown, grainy, grain_only=True))
        return levels

    def _work(self, levels: list[_Level], pool: Executor) -> Iterator[int]:
        """From the smallest level up. Yields the work of each tile and block once it is done."""
        while levels:
            level, depth = levels.pop(), len(levels)
            # The hole is erased for every tile, so none depends on what another has painted.
            outputs = (pool.map if self._shares_threads else map)(
                partial(self._paint, level, depth), level.tiles
            )
            for tile, output in zip(level.tiles, outputs, strict=True):
                _lay(output, level, tile)
                yield tile.pixels
            for texture in level.textures:
                yield from _add_texture(level.image, texture, derive_seed(self.seed, "texture", depth), pool)
            if levels:
                enlarge_into(level.image, levels[-1].image, levels[-1].unknown)

    @property
    def _is_ours(self) -> bool:
        spec = self.restorer.spec
        return bool(spec.built_in and spec.entry and not spec.entry.library)

    @cached_property
    def _shares_threads(self) -> bool:
        """Our own methods keep no state between calls. A user's, or another library's, may."""
        torch = sys.modules.get("torch")
        on_gpu = torch is not None and torch.cuda.is_initialized()
        return self._is_ours and not on_gpu

    @contextmanager
    def _threads(self) -> Iterator[Executor]:
        with ExitStack() as stack:
            if self._shares_threads:
                # The restorer does this for each call, but threads would undo it out of turn.
                stack.enter_context(redirect_stdout(sys.stderr))
                stack.enter_context(Settings().applied())
            yield stack.enter_context(all_cores())

    @cached_property
    def _painter(self) -> Restorer:
        """What is shown the tiles: the method, or texture transfer's network alone."""
        restorer: Any = self.restorer
        if self._textured:
            restorer = replace(restorer, method=restorer.method.network)
        return cast(Restorer, replace(restorer, settings=None) if self._shares_threads else restorer)

    @property
    def _textured(self) -> bool:
        return isinstance(self.restorer, LocalRestorer) and isinstance(self.restorer.method, TextureTransfer)

    def _levels(
        self, image: Image, unknown: Hole, wanted: Hole, maps: ScanMaps | None, drawn: Hole | None, depth: int
    ) -> list[_Level]:
        """From the full size down to the first at which the method reaches every pixel.

        What is `drawn` neither lends texture nor gets any.
        """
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
        side, context = (_TEXTURED_TILE, _TEXTURED_CONTEXT) if narrow else (self.tile_side, CONTEXT)
        tiles = tiles_over(hole & wanted, min(side, self.tile_side), context)
        level = _Level(image, maps, unknown, hole, tiles, [])
        if self._textured and depth <= _TEXTURED_DEPTH:
            areas = (unknown, wanted) if drawn is None else (unknown | drawn, wanted & ~drawn)
            level.textures.append(Texture(*areas, _TEXTURE_FALL**depth, sources=_SOURCES))
        if not middle.any():
            return [level]
        needed, drawn = quarters(middle).max(axis=0), None if drawn is None else quarters(drawn).max(axis=0)
        smaller_maps = None if maps is None else maps.halved()
        return [level, *self._levels(*halved(image, unknown), needed, smaller_maps, drawn, depth + 1)]

    def _paint(self, level: _Level, depth: int, tile: Tile) -> Image:
        rows, columns = tile.shown
        flips = [(), (1,), (0,), (0, 1)][self.orientation % 4]
        swap = (0, self.orientation // 4)

        def turn(array: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(np.flip(array, flips).swapaxes(*swap))

        problem = make_problem(
            Track.INPAINT if level.maps is None else Track.GUIDED,
            turn(level.image[tile.shown]),
            turn(level.hole[tile.shown]),
            level.maps.within(tile.shown, turn) if level.maps else None,
            derive_seed(self.seed, "tile", depth, rows.start, columns.start),
        )
        try:
            (output,) = self._painter.restore([problem])
        except MethodFailed as error:
            place = f"x={columns.start << depth}, y={rows.start << depth}"
            raise MethodFailed(f"{self.restorer.name}, in the tile at {place}, {error}") from error
        if problem.guidance and problem.guidance.undrawn is None and self.restorer.spec.built_in:
            fill = composite(problem.damaged, problem.hole, output)
            output = recoloured(fill, problem.hole, problem.guidance.sketch)
        elif not problem.guidance and self._is_ours:
            output = without_fringes(composite(problem.damaged, problem.hole, output), problem.hole, REACH)
        return np.flip(output.swapaxes(*swap), flips)


def _lay(output: Image, level: _Level, tile: Tile) -> None:
    canvas, hole = level.image[tile.shown], level.hole[tile.shown]
    opacity = np.zeros(hole.shape, np.float32)
    inside_kept, inside_shown = overlap(tile.kept, tile.shown), overlap(tile.shown, tile.kept)
    opacity[inside_shown] = tile.opacity()[inside_kept]
    share = opacity[hole][:, None]
    canvas[hole] = np.rint(share * output[hole] + (1 - share) * canvas[hole])


def _add_texture(image: Image, texture: Texture, seed: int, pool: Executor) -> Iterator[int]:
    work = partial(textured_block, image, texture, seed)
    for blocks in apart(texture.blocks):
        textured = []  # a block may copy from anywhere, so nothing is written while any is at work
        for block in pool.map(work, blocks):
            textured.append(block)
            yield _BLOCK_WORK
        for box, pixels in textured:
            image[box] = pixels


def _beyond(unknown: Hole, reach: int) -> Hole:
    return ~grown(~unknown, reach)
