"""What a change of the marks or guides does to the layers, and which repairs it puts out of date."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from inkmend.detect.regions import Regions, touching
from inkmend.edit.layers import Layers
from inkmend.edit.regions import Region, widened
from inkmend.masks.morphology import grown

Layer = Literal["loss", "stain"]

_TOUCH = 3  # pixels within which new damage has probably tinted a fill
_REACH = 256  # pixels from a change beyond which a repair is kept, even if it is joined to it


def mark(layers: Layers, layer: Layer, region: Region, recipe: int) -> None:
    """A new mark gets `recipe`. One that extends another is repaired as that one is."""
    new = Region(region.box, region.mask & ~layers.marked(layer, region.box)).trimmed()
    if not new:
        return
    box = widened(new.box, 1, layers.shape)
    numbers, added = layers.read(layer, box), new.within(box)
    old = numbers > 0
    joined = Regions(old | added)
    labels, inherited = np.asarray(joined.labels, np.int32), np.zeros(len(joined.areas), np.uint16)
    np.maximum.at(inherited, labels[old], numbers[old])
    inherited[inherited == 0] = recipe
    layers.paint(layer, Region(box, added), inherited[labels])
    layers.paint(f"proposed-{layer}", new, False)
    _outdate(layers, layer, new)


def unmark(layers: Layers, layer: Layer, region: Region) -> None:
    """The scan's own samples come back at once."""
    gone = Region(region.box, region.mask & layers.marked(layer, region.box)).trimmed()
    if not gone:
        return
    layers.paint(layer, gone, 0)
    bare = Region(gone.box, gone.mask & ~layers.marked("loss", gone.box))
    layers.paint("samples", bare, layers.scan.samples[gone.box])
    layers.paint("waiting", bare, layers.marked("stain", gone.box))
    _outdate(layers, layer, gone)


def repair_again(layers: Layers, layer: Layer, part: Region, recipe: int) -> None:
    layers.paint(layer, part, recipe)
    layers.paint("waiting", part, True)
    if layer == "stain":
        _outdate(layers, layer, part)


def guide(layers: Layers, plane: str, region: Region, value: object, adapted: Callable[[int], int]) -> None:
    """Draw a guide, or erase it with 0. The losses under it get the recipe that `adapted` makes of theirs."""
    layers.paint(plane, region, value)
    losses = _joined(layers, "loss", region)
    numbers = layers.read("loss", losses.box)
    for number in np.unique(numbers[losses.mask]).tolist():
        repair_again(layers, "loss", Region(losses.box, losses.mask & (numbers == number)), adapted(number))


def _outdate(layers: Layers, layer: Layer, change: Region) -> None:
    """A fill goes by the paint around it, so it follows every cleaning that it touches."""
    if layer == "stain":
        stains = _joined(layers, "stain", change)
        layers.paint("waiting", stains, True)
        change = Region(stains.box, stains.mask | change.within(stains.box)).trimmed()
    layers.paint("waiting", _joined(layers, "loss", change), True)


def _joined(layers: Layers, layer: Layer, change: Region) -> Region:
    box = widened(change.box, _REACH, layers.shape)
    return Region(box, touching(layers.marked(layer, box), grown(change.within(box), _TOUCH)))
