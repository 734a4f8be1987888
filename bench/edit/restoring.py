"""Carrying out a repair with the functions of `bench restore`, on a window of the scan."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from inkmend.core.errors import BadInput
from inkmend.core.tracks import Track
from inkmend.datasets.scans import Scan
from inkmend.detect.regions import touching
from inkmend.edit.recipes import Recipe
from inkmend.edit.refusals import Refusal
from inkmend.edit.repairs import Repair
from inkmend.edit.toolbox import Toolbox
from inkmend.masks.morphology import grown
from inkmend.restore.cleaning import StainRemover
from inkmend.restore.composite import insert_fill
from inkmend.restore.damage import DamagedScan
from inkmend.restore.filling import Filler, ScanMaps
from inkmend.restore.hints import copy_from
from inkmend.restore.record import Step
from inkmend.restore.tiles import Box

_LINE_LEVEL = 40  # in a sketch


def carry_out(
    repair: Repair, recipe: Recipe, toolbox: Toolbox, progress: Callable[[float], None]
) -> tuple[Scan, Recipe]:
    """The repaired window, and the recipe as it was followed."""
    box = repair.window(recipe)
    scan = repair.layers.window(box, repaired=repair.layer == "loss")
    if repair.layer == "loss":
        _fill(repair, scan, box, recipe, toolbox, progress)
    else:
        remover = StainRemover(toolbox.cleaner().absorbance, toolbox.options.tile, recipe.even_joins)
        stains, lost = (repair.layers.marked(layer, box) for layer in ("stain", "loss"))
        region = touching(stains, repair.wanted.within(box))
        joins = remover.clean(scan, region, lost, on_progress=progress)
        recipe = recipe.changed(joins=tuple(_moved(join, box[1].start, box[0].start) for join in joins))
    return scan, toolbox.signed(recipe)


def _fill(
    repair: Repair, scan: Scan, box: Box, recipe: Recipe, toolbox: Toolbox, progress: Callable[[float], None]
) -> None:
    """Losses that are filled already count as paint, so a fill joins them as it joins the rim."""
    hole = repair.layers.marked("loss", box) & repair.layers.marked("waiting", box)
    lost, wanted, rim = hole | scan.transparent(), repair.wanted.within(box), toolbox.options.rim
    if lost.all():
        raise Refusal("no-paint")
    damage, image = DamagedScan(scan, hole, lost, rim, None, None, ""), scan.srgb()
    if recipe.copied_from:
        try:
            copy_from(image, damage.unknown, wanted, (recipe.copied_from[1], recipe.copied_from[0]))
        except BadInput as error:
            raise Refusal("bad-source") from error
    else:
        filler, hints = toolbox.filler(recipe.method), repair.layers.read("colour", box)
        maps = _maps(repair, damage, box, filler, toolbox)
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


def _maps(repair: Repair, damage: DamagedScan, box: Box, filler: Filler, toolbox: Toolbox) -> ScanMaps | None:
    """The user's lines and classes, over those that are read from the scan if the method needs them."""
    near = grown(repair.wanted.within(box), 1)
    lines, classes = repair.layers.read("line", box), repair.layers.read("class", box)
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
