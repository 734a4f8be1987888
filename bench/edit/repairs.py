"""One repair: which waiting pixels it takes, and how the functions of `bench restore` make them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from inkmend.core.errors import BadInput
from inkmend.core.tracks import Track
from inkmend.datasets.scans import Scan
from inkmend.detect.regions import touching
from inkmend.edit.layers import Key, Layers
from inkmend.edit.marking import Layer
from inkmend.edit.recipes import Recipe
from inkmend.edit.refusals import Refusal
from inkmend.edit.regions import Region, box_of, rectangle_of, shape_of, widened
from inkmend.edit.toolbox import Toolbox
from inkmend.masks.morphology import grown
from inkmend.restore.cleaning import StainRemover
from inkmend.restore.composite import insert_fill
from inkmend.restore.damage import DamagedScan
from inkmend.restore.filling import Filler, ScanMaps
from inkmend.restore.hints import copy_from
from inkmend.restore.record import Step
from inkmend.restore.tiles import Box

_TOGETHER = 64  # pixels about a block within which small marks are repaired in one go
_WHOLE = 1024  # pixels from that block to which a large one is followed
_CONTEXT = 192  # pixels of paint about a repair, or half its width if that is more
_LINE_LEVEL = 40  # in a sketch


@dataclass(frozen=True)
class Repair:
    layers: Layers
    layer: Layer
    recipe_number: int
    wanted: Region

    def window(self, recipe: Recipe) -> Box:
        """All that it reads."""
        shape, box = self.layers.shape, self.wanted.box
        margin = max(_CONTEXT, min(shape_of(box)) // 2)
        if recipe.copied_from:
            (x, y, width, height), (across, down) = rectangle_of(box), recipe.copied_from
            box = box_of(x + min(across, 0), y + min(down, 0), width + abs(across), height + abs(down), shape)
        return widened(box, margin, shape)

    def carry_out(
        self, recipe: Recipe, toolbox: Toolbox, progress: Callable[[float], None]
    ) -> tuple[Scan, Recipe]:
        """The repaired window, and the recipe as it was followed."""
        box = self.window(recipe)
        scan = self.layers.window(box, repaired=self.layer == "loss")
        if self.layer == "loss":
            self._fill(scan, box, recipe, toolbox, progress)
        else:
            remover = StainRemover(toolbox.cleaner().absorbance, toolbox.options.tile, recipe.even_joins)
            stains, lost = (self.layers.marked(layer, box) for layer in ("stain", "loss"))
            region = touching(stains, self.wanted.within(box))
            joins = remover.clean(scan, region, lost, on_progress=progress)
            recipe = recipe.changed(joins=tuple(_moved(join, box[1].start, box[0].start) for join in joins))
        return scan, toolbox.signed(recipe)

    def _fill(
        self, scan: Scan, box: Box, recipe: Recipe, toolbox: Toolbox, progress: Callable[[float], None]
    ) -> None:
        """Losses that are filled already count as paint, so a fill joins them as it joins the rim."""
        hole = self.layers.marked("loss", box) & self.layers.marked("waiting", box)
        lost, wanted, rim = hole | scan.transparent(), self.wanted.within(box), toolbox.options.rim
        if lost.all():
            raise Refusal("no-paint")
        damage, image = DamagedScan(scan, hole, lost, rim, None, None, ""), scan.srgb()
        if recipe.copied_from:
            try:
                copy_from(image, damage.unknown, wanted, (recipe.copied_from[1], recipe.copied_from[0]))
            except BadInput as error:
                raise Refusal("bad-source") from error
        else:
            filler, hints = toolbox.filler(recipe.method), self.layers.read("colour", box)
            maps = self._maps(damage, box, filler, toolbox)
            filler.alternative(recipe.alternative).fill(
                image,
                damage.unknown,
                wanted,
                maps,
                None,
                hints=hints if hints.any() else None,
                on_progress=progress,
            )
        insert_fill(scan, image, wanted, damage.unknown, rim)

    def _maps(self, damage: DamagedScan, box: Box, filler: Filler, toolbox: Toolbox) -> ScanMaps | None:
        """The user's lines and classes, over those that are read from the scan if the method needs them."""
        near = grown(self.wanted.within(box), 1)
        lines, classes = self.layers.read("line", box), self.layers.read("class", box)
        sketch, drawn = sketch_of(lines), bool(lines[near].any())
        if not filler.reads_maps:
            return ScanMaps.of_drawing(sketch) if drawn else None
        if not drawn and not classes[near].any() and Track.INPAINT in filler.restorer.tracks:
            return None
        from inkmend.restore.maps import completed_maps  # imports torch, which classical methods do without

        maps = completed_maps(damage, toolbox.options, toolbox.machine.device())
        return replace(
            maps,
            semantic=np.where(classes > 0, classes - 1, maps.semantic),
            sketch=np.minimum(maps.sketch, sketch),
            undrawn=None if drawn else maps.undrawn,
        )


def _moved(join: Step, left: int, top: int) -> Step:
    """From a window's coordinates to the scan's."""
    x, y, width, height = join.place
    line = (np.array(join.details["line"]) + np.array([left, top])).tolist()
    return join.changed(place=(x + left, y + top, width, height), details=join.details | {"line": line})


def sketch_of(lines: np.ndarray) -> np.ndarray:
    return np.where(lines, np.uint8(_LINE_LEVEL), np.uint8(255))


def next_repair(layers: Layers, keys: Iterable[Key], failed: Collection[int]) -> Repair | None:
    """In the first of these blocks that has anything waiting, but for the recipes that have `failed`."""
    for key in keys:
        if (repair := _repair_in(layers, layers.box(key), "loss", failed)) is not None:
            # The stains that a fill would go by are cleaned before it.
            around = widened(repair.wanted.box, _CONTEXT, layers.shape)
            return _repair_in(layers, around, "stain", failed) or repair
        if (repair := _repair_in(layers, layers.box(key), "stain", failed)) is not None:
            return repair
    return None


def _repair_in(layers: Layers, box: Box, layer: Layer, failed: Collection[int]) -> Repair | None:
    def recipes(box: Box) -> np.ndarray:
        numbers = layers.read(layer, box) * layers.read("waiting", box)
        return numbers if layer == "loss" else numbers * ~layers.marked("loss", box)

    number = max(set(np.unique(recipes(box)).tolist()) - {0, *failed}, default=0)
    if not number:
        return None
    near, far = (widened(box, margin, layers.shape) for margin in (_TOGETHER, _WHOLE))
    seeds = Region(near, np.ones(shape_of(near), bool)).within(far)
    return Repair(layers, layer, number, Region(far, touching(recipes(far) == number, seeds)).trimmed())
