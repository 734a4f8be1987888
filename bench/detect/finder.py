"""The masks that one `bench detect` proposes. Cracks and specks are found without importing PyTorch."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.progress import Bar
from inkmend.core.system.devices import resolve_device
from inkmend.detect.inputs import Inputs, read_inputs
from inkmend.detect.jobs import Detection, DetectOptions
from inkmend.detect.regions import with_soft_edge
from inkmend.detect.thin import find_cracks, find_specks

_FILTERS = {"cracks": find_cracks, "specks": find_specks}


class Finder:
    def __init__(self, options: DetectOptions, with_strokes: Iterable[Detection]) -> None:
        self.options = options
        self._examined = lru_cache(maxsize=1)(self._examine)  # a lone scan with strokes is needed twice
        if set(options.find) - _FILTERS.keys():
            device = resolve_device(options.device)
        if "stains" in options.find:
            from inkmend.methods.cleaning.method import CleanerMethod

            self._cleaner = CleanerMethod(options.cleaner, device)
        if "losses" in options.find:
            from inkmend.detect.strokes import Lessons
            from inkmend.methods.detection.network import load_network

            self._network, self._lessons = load_network(device, options.weights), Lessons()
            for job in with_strokes:
                (image, strokes, _), scores = self._examined(job)
                self._lessons.learn(image, scores, strokes)

    def masks(self, job: Detection) -> tuple[Image, dict[str, Hole]]:
        """The scan, and a mask for each of `job.masks`."""
        options = self.options
        if "losses" in options.find:
            (image, _, allowed), hole = self._losses(job)
        else:
            image, _, allowed = read_inputs(job, options.hole_colour)
            hole = np.zeros_like(allowed)
        for target in _FILTERS.keys() & options.find:
            hole |= _FILTERS[target](image, options.tone, options.width, options.sensitivity, allowed)
        masks = {"mask": hole}
        if "stains" in options.find:
            from inkmend.detect.stains import find_stains

            with Bar(f"Looking for stains in {job.image.name}", 1) as bar:
                masks["stains"] = find_stains(image, options.sensitivity, bar.update, self._cleaner)
        return image, {role: masks[role] & allowed for role in job.masks}

    def _examine(self, job: Detection) -> tuple[Inputs, Floats]:
        from inkmend.detect.losses import log_odds

        inputs = read_inputs(job, self.options.hole_colour)
        with Bar(f"Looking for losses in {job.image.name}", 1) as bar:
            return inputs, log_odds(inputs.image, bar.update, self._network)

    def _losses(self, job: Detection) -> tuple[Inputs, Hole]:
        from inkmend.detect.losses import marked

        inputs, scores = self._examined(job)
        self._examined.cache_clear()
        image, strokes, _ = inputs
        hole = self._lessons.corrected(image, scores, marked(scores, self.options.sensitivity), strokes)
        return inputs, with_soft_edge(image, hole) | strokes.damage
