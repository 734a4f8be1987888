"""Carrying out what the page asks for. Slow selecting is done first, so that it holds nothing else up."""

from collections.abc import Callable

from inkmend.edit import marking
from inkmend.edit.actions import (
    Action,
    Choose,
    Click,
    Decide,
    Grow,
    Guide,
    Mark,
    OnMarks,
    Remove,
    Search,
    Thin,
)
from inkmend.edit.layers import Layers
from inkmend.edit.recipes import CLEANER, Recipe
from inkmend.edit.refusals import Refusal
from inkmend.edit.regions import Region, box_of, drawn, holds, rectangle_of, shape_of, widened
from inkmend.edit.selecting import Selecting
from inkmend.edit.toolbox import CLASS_METHOD, DEFAULT_METHOD, Toolbox
from inkmend.edit.work import Work
from inkmend.masks.morphology import grown_evenly


class Steps:
    def __init__(self, work: Work, toolbox: Toolbox, selecting: Selecting) -> None:
        self._work, self._toolbox, self._selecting = work, toolbox, selecting

    def take(self, action: Action) -> dict[str, object]:
        """The answer names a pixel of the mark that it concerns, and says if a tool has found nothing."""
        region = self._region(action)
        marked = self._work.step(action.id, action.action, lambda layers: self._apply(layers, action, region))
        return {
            "revision": self._work.revision,
            "at": marked.point() if marked else None,
            "nothing": isinstance(action, Thin | Search) and not region,
        }

    def _region(self, action: Action) -> Region | None:
        shape = self._work.layers.shape
        match action:
            case Mark() | Guide():
                return drawn(action.dabs, action.closed, shape)
            case Thin():
                return self._selecting.thin(drawn(action.dabs, action.closed, shape), action)
            case Click():
                return self._selecting.clicked(action)
            case Search(action="similar"):
                return self._selecting.similar(self._work.base_of(action.id)[1], action)
            case Search():
                return self._selecting.proposed(action)
        return None

    def _apply(self, layers: Layers, action: Action, region: Region | None) -> Region | None:
        """Returns the mark that the page should select."""
        layer, proposed = action.layer, f"proposed-{action.layer}"
        match action:
            case Grow():
                return self._grow(layers, action)
            case Choose():
                return self._choose(layers, action)
            case Remove():
                marking.unmark(layers, layer, _marks(layers, action))
            case Decide():
                part = layers.part_at(proposed, *action.at) if action.at else layers.region(proposed)
                layers.paint(proposed, part, False)
                if action.accept:
                    marking.mark(layers, layer, part, self._recipe(action))
            case _ if region is None:
                pass
            case Search(action="find"):
                layers.paint(proposed, Region(region.box, ~layers.marked(layer, region.box)), region.mask)
            case Guide():
                return self._guide(layers, action, region)
            case Mark(erase=True):
                marking.unmark(layers, layer, region)
            case _:
                marking.mark(layers, layer, region, self._recipe(action))
                return region if isinstance(action, Mark | Click) else None
        return None

    def _recipe(self, action: Action, **choices: object) -> int:
        method = (
            CLEANER if action.layer == "stain" else self._toolbox.offered(action.method or DEFAULT_METHOD)
        )
        return self._work.recipes.number(Recipe.model_validate({"method": method, **choices}))

    def _grow(self, layers: Layers, action: Grow) -> Region | None:
        layer, pixels, part = action.layer, abs(action.pixels), _marks(layers, action)
        box = widened(part.box, pixels, layers.shape)
        if action.pixels > 0:
            marking.mark(
                layers, layer, Region(box, grown_evenly(part.within(box), pixels)), self._recipe(action)
            )
            return part if action.at else None
        edge = grown_evenly(~layers.marked(layer, box), pixels)
        marking.unmark(layers, layer, Region(box, part.within(box) & edge))
        return Region(box, part.within(box) & ~edge) if action.at else None

    def _choose(self, layers: Layers, action: Choose) -> Region | None:
        part = _marks(layers, action)
        if action.copied_from:
            (x, y, width, height), (across, down) = rectangle_of(part.box), action.copied_from
            source = box_of(x + across, y + down, width, height, layers.shape)
            if shape_of(source) != (height, width) or holds(widened(part.box, 2, layers.shape), source):
                raise Refusal("bad-source")
        choices = action.model_dump(include={"alternative", "copied_from", "even_joins"})
        marking.repair_again(layers, action.layer, part, self._recipe(action, **choices))
        return part if action.at else None

    def _guide(self, layers: Layers, action: Guide, region: Region) -> Region | None:
        on_loss = Region(region.box, region.mask & layers.marked("loss", region.box))
        if not on_loss and not action.erase:
            raise Refusal("not-on-loss")
        values = {"colour": (*bytes.fromhex(action.colour[1:]), 255), "line": True, "class": action.label + 1}
        marking.guide(
            layers, action.guide, region, 0 if action.erase else values[action.guide], self._adapter(action)
        )
        return on_loss

    def _adapter(self, action: Guide) -> Callable[[int], int]:
        """A copy follows no guide, and only some methods follow classes."""
        recipes = self._work.recipes

        def adapted(number: int) -> int:
            method = recipes[number].method
            if action.erase:
                return number
            if action.guide == "class" and not self._toolbox.reads_classes(method):
                method = CLASS_METHOD
            return recipes.number(Recipe(method=method, alternative=recipes[number].alternative))

        return adapted


def _marks(layers: Layers, action: OnMarks) -> Region:
    if action.at:
        marks = layers.part_at(action.layer, *action.at)
    else:
        view = box_of(*action.view, layers.shape)
        marks = Region(view, layers.marked(action.layer, view)).trimmed()
    if not marks:
        raise Refusal("no-marks")
    return marks
