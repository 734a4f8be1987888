"""Which of the waiting pixels are repaired next, and how much of the scan that reads."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from inkmend.detect.regions import touching
from inkmend.edit.layers import Key, Layers
from inkmend.edit.marking import Layer
from inkmend.edit.recipes import Recipe
from inkmend.edit.regions import Region, box_of, rectangle_of, shape_of, widened
from inkmend.restore.tiles import Box

_TOGETHER = 64  # pixels about a block within which small marks are repaired in one go
_WHOLE = 1024  # pixels from that block to which a large one is followed
_CONTEXT = 192  # pixels of paint about a repair, or half its width if that is more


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
