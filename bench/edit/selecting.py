"""The tools that choose pixels for the user: the functions of `bench detect`, on a window of the original."""

import threading
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from inkmend.core.arrays import Image
from inkmend.datasets.scans import Scan
from inkmend.detect.thin import MARGIN, find_cracks, find_specks
from inkmend.edit.actions import Click, Rectangle, Search, Thin
from inkmend.edit.layers import Layers
from inkmend.edit.refusals import Refusal
from inkmend.edit.regions import Region, box_of, holds, rectangle_of, shape_of, widened
from inkmend.edit.tasks import Tasks, in_background
from inkmend.edit.toolbox import Toolbox
from inkmend.restore.tiles import Box

if TYPE_CHECKING:
    from inkmend.detect.clicks import View

_LEAST_SIDE = 256  # that a network is shown, however far the user has zoomed in
_CLICK_SIDE = (
    1536  # the most that a click looks at; in more, a small loss would be under a pixel of its answer
)
_CLICK_MARGIN = 192  # a click at least this far within the last window uses that again
_MOST_SEARCHED = 16_000_000  # pixels, for the memory that a search takes


class Selecting:
    def __init__(self, scan: Scan, toolbox: Toolbox, tasks: Tasks) -> None:
        self._scan, self._shape, self._toolbox, self._tasks = scan, scan.header.shape, toolbox, tasks
        self._embedded: tuple[Box, Box, View] | None = None  # the user's view, and the window within it
        self._embedding_lock = threading.Lock()

    def thin(self, stroke: Region, action: Thin) -> Region:
        if not stroke:
            return stroke
        box = widened(stroke.box, MARGIN, self._shape)
        settings = self._image(box), action.tone, action.width, action.strength, stroke.within(box)
        return Region(box, find_cracks(*settings) | find_specks(*settings)).trimmed()

    def prepare_clicks(self, view: Rectangle) -> None:
        """Begin on the seconds that a first click takes, while the user is still aiming."""
        box = self._view(view)

        def prepare() -> None:
            with suppress(Exception):  # it is reported at the click
                self._toolbox.selector()
                if max(shape_of(box)) <= _CLICK_SIDE:
                    self._embedding(box, 0, 0)

        if not self._embedding_lock.locked():
            in_background(prepare)

    def clicked(self, action: Click) -> Region:
        with self._tasks.run("selecting") as task:
            view, (x, y, _) = self._view(action.view), action.clicks[0]
            box, embedded = task.result_of(partial(self._embedding, view, x, y))
            from inkmend.detect import clicks

            left, top, width, height = rectangle_of(box)
            points = [clicks.Click(x - left, y - top, adds) for x, y, adds in action.clicks]
            if not all(0 <= x < width and 0 <= y < height for x, y, _ in points):
                raise Refusal("click-too-far")
            return Region(box, embedded.select(points)).trimmed()

    def similar(self, layers: Layers, action: Search) -> Region:
        """What is like the marks in view, beyond those."""
        box = self._searched(action.view)
        marked = layers.marked(action.layer, box)
        if not marked.any():
            raise Refusal("no-marks")
        with self._tasks.run("selecting") as task:
            network = task.result_of(self._toolbox.detector)
            from inkmend.detect.similar import select_similar

            found = select_similar(self._image(box), marked, action.sensitivity, task.progress, network)
        return self._in_view(Region(box, found & ~marked), action.view)

    def proposed(self, action: Search) -> Region:
        box = self._searched(action.view)
        with self._tasks.run("finding") as task:
            network = task.result_of(self._toolbox.detector)
            from inkmend.detect.losses import find_losses
            from inkmend.detect.stains import find_stains

            if action.layer == "loss":
                found = find_losses(self._image(box), action.sensitivity, task.progress, network)
            else:
                found = find_stains(
                    self._image(box), action.sensitivity, task.progress, self._toolbox.cleaner()
                )
        return self._in_view(Region(box, found), action.view)

    def _image(self, box: Box) -> Image:
        return self._scan.window(box).srgb()

    def _in_view(self, found: Region, view: Rectangle) -> Region:
        box = box_of(*view, self._shape)
        return Region(box, found.within(box) & ~self._scan.window(box).transparent())

    def _view(self, view: Rectangle) -> Box:
        box = box_of(*view, self._shape)
        if not min(shape_of(box)):
            raise Refusal("refused", "the view lies outside the scan")
        return widened(box, max(_LEAST_SIDE - min(shape_of(box)), 0) // 2, self._shape)

    def _searched(self, view: Rectangle) -> Box:
        box = self._view(view)
        if np.prod(shape_of(box)) > _MOST_SEARCHED:
            raise Refusal("too-large")
        return box

    def _embedding(self, view: Box, x: float, y: float) -> tuple[Box, "View"]:
        """Of the view, or of as much of it about a click as is worth showing."""
        with self._embedding_lock:
            last = self._embedded
            if not (last and last[0] == view and holds(last[1], _about(view, x, y, 2 * _CLICK_MARGIN))):
                box = _about(view, x, y, _CLICK_SIDE)
                self._embedded = last = view, box, self._toolbox.selector().embed(self._image(box))
            return last[1:]


def _about(view: Box, x: float, y: float, side: int) -> Box:
    """A square as near to a point as it can be within the view, cut to the view's size."""

    def span(whole: slice, centre: float) -> slice:
        start = max(min(int(centre) - side // 2, whole.stop - side), whole.start)
        return slice(start, min(start + side, whole.stop))

    return span(view[0], y), span(view[1], x)
