"""Scoring restorations against their original, with the work on the original done once."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypeVar

import numpy as np

from inkmend.core.arrays import Hole, Image, Labels
from inkmend.core.errors import BadInput, WeightsUnavailable
from inkmend.core.hashing import sha256_of
from inkmend.core.networks.pretrained import fetch
from inkmend.methods.registry import shipped_weights
from inkmend.metrics.catalog import METRICS, OF_THE_METHOD, MetricInfo, substitutes
from inkmend.metrics.custom import UserMetric, select
from inkmend.metrics.family import PIXELS_AT_ONCE, Family, Features, Measurement, Original, Restoration

Item = TypeVar("Item")
Result = TypeVar("Result")


class Comparison(NamedTuple):
    """An original, and its restorations with their holes. They are scored as given, and not composited."""

    image: Image
    labels: Labels | None  # without them, mIoU compares with the segmenter's reading of `image`
    outputs: Sequence[tuple[Image, Hole | None]]


class Scorer:
    """Computes `names` on `device`: "cpu", "cuda:N", or a function that returns one of those.

    Building a scorer checks the weights' files and imports no torch. The first image loads the networks,
    and `device` is called then, if there are any.

    A metric whose weights cannot be had is an error if `required`; otherwise it moves from `names` to
    `unavailable`, with the reason, and its `substitute` joins `names`. Users' metrics are in `custom`.
    """

    def __init__(self, names: Iterable[Any], device: str | Callable[[], str], *, required: bool) -> None:
        selected = select(names)
        asked = [each for each in selected if isinstance(each, str)]
        if costs := [name for name in asked if name in OF_THE_METHOD]:
            raise BadInput(f"{costs[0]} is measured while a method runs, not from its images; leave it out.")
        self.custom = [each for each in selected if isinstance(each, UserMetric)]
        self.unavailable: dict[str, str] = {}
        self._device = device
        self._check_weights(asked, required)
        self._check_weights(substitutes(self.unavailable), required)
        self.names = [name for name in self._with_substitutes(asked) if name not in self.unavailable]
        self.min_side = max((METRICS[name].min_side for name in self.names), default=1)
        self._has_networks = any(METRICS[name].network for name in self.names)

    def _check_weights(self, names: Sequence[str], required: bool) -> None:
        for network in filter(None, dict.fromkeys(METRICS[name].network for name in names)):
            try:
                fetch(network)
            except WeightsUnavailable as error:
                wanted = [name for name in names if METRICS[name].network == network]
                if required:
                    others = ", ".join(substitutes(wanted))
                    hint = f", or ask for {others} (another network, so other values)" if others else ""
                    raise WeightsUnavailable(f"cannot compute {', '.join(wanted)}: {error}{hint}") from error
                self.unavailable |= dict.fromkeys(wanted, str(error))

    def _with_substitutes(self, names: Iterable[str]) -> list[str]:
        extended = []
        for name in names:
            extended += [name, *substitutes([name])] if name in self.unavailable else [name]
        return list(dict.fromkeys(extended))

    def describe(
        self, metrics: Iterable[str | UserMetric], images: int, paired: bool = True
    ) -> list[MetricInfo]:
        """`metrics` and their substitutes, as a run on so many images records them.

        Unless `paired`, the distances are to other paintings than the originals.
        """
        known, infos = METRICS | {each.info.name: each.info for each in self.custom}, []
        names = (each if isinstance(each, str) else each.info.name for each in metrics)
        for info in (known[name] for name in self._with_substitutes(names)):
            definition, why = info.definition, self.unavailable.get(info.name)
            if info.name == "miou":  # another segmenter makes it another metric
                definition += f" (segmenter {sha256_of(shipped_weights('segmenter'))[:8]})"
            if info.unpaired and not paired:
                definition = f"to the sound paintings, unpaired: {definition.removeprefix('paired ')}"
            if not why and images < info.min_images:
                why = f"a metric of the whole set needs at least {info.min_images} images, not {images}"
            infos.append(replace(info, definition=definition, unavailable=why))
        return infos

    @cached_property
    def device(self) -> str:
        """Where the networks run; "cpu" if there are none."""
        if not self._has_networks:
            return "cpu"
        return self._device() if callable(self._device) else self._device

    @cached_property
    def _families(self) -> list[Family]:
        wanted: dict[str, list[str]] = {}
        for name in self.names:
            wanted.setdefault(str(METRICS[name].family), []).append(name)
        ours = [resolve_name(family)(own, self.device) for family, own in sorted(wanted.items())]
        return [*ours, *self.custom]

    def compare(self, comparisons: Sequence[Comparison]) -> Iterator[tuple[Features, list[Measurement]]]:
        """Each original's features, and the measurements of its restorations."""
        if not comparisons:
            return
        for comparison in comparisons:
            _require_sound(comparison, self.min_side)
        step = self.originals_at_once(max(each.image[..., 0].size for each in comparisons))
        for start in range(0, len(comparisons), step):
            yield from self._compare_together(comparisons[start : start + step])

    def _compare_together(self, some: Sequence[Comparison]) -> list[tuple[Features, list[Measurement]]]:
        """The originals' activations are large, and are freed before the next ones are made."""
        originals = self.prepare_all([Original(np.ascontiguousarray(of.image), of.labels) for of in some])
        outputs = []
        for (prepared, _), comparison in zip(originals, some, strict=True):
            for restored, hole in comparison.outputs:
                lost = hole if hole is not None and hole.any() else None
                outputs.append(Restoration(prepared, np.ascontiguousarray(restored), lost))
        measured = iter(self.measure_all(outputs))
        return [
            (features, [next(measured) for _ in comparison.outputs])
            for (_, features), comparison in zip(originals, some, strict=True)
        ]

    def originals_at_once(self, pixels: int) -> int:
        """How many of that size to prepare together. More would only take memory."""
        if self.device != "cpu":
            return max(PIXELS_AT_ONCE // pixels, 1)
        if not self._has_networks:
            return 1
        from inkmend.metrics.network import images_at_once

        return images_at_once(pixels)

    def prepare_all(self, originals: list[Original]) -> list[tuple[list[Any], Features]]:
        """For each, what every family has made of it, and its features."""
        steps = [(family.prepare_all, originals) for family in self._families]
        return [
            ([prepared for prepared, _ in parts], dict(ChainMap(*(features for _, features in parts))))
            for parts in self._run(steps, [original.image for original in originals])
        ]

    def measure_all(self, outputs: list[Restoration]) -> list[Measurement]:
        steps = [
            (family.measure_all, [output._replace(prepared=output.prepared[place]) for output in outputs])
            for place, family in enumerate(self._families)
        ]
        names, measured = [*self.names, *(each.info.name for each in self.custom)], []
        for parts in self._run(steps, [output.restored for output in outputs]):
            values = ChainMap(*(part.values for part in parts))
            features = dict(ChainMap(*(part.features for part in parts)))
            measured.append(Measurement({name: values[name] for name in names if name in values}, features))
        return measured

    def _run(
        self, steps: Sequence[tuple[Callable[[list[Item]], list[Result]], list[Item]]], images: list[Image]
    ) -> list[list[Result]]:
        """For each image, the result of each step on its item. A GPU takes batches, and a CPU threads."""
        results = []
        if self._has_networks and self.device == "cpu":
            from inkmend.metrics.network import in_parallel

            count = len(steps) - len(self.custom)  # a user's metric need not be safe in threads
            calls = [partial(step, [item]) for step, items in steps[:count] for item in items]
            singles = iter(in_parallel(calls, [image[..., 0].size for image in images] * count))
            results = [[next(singles)[0] for _ in images] for _ in range(count)]
        results += [step(items) for step, items in steps[len(results) :]]
        return [[own[place] for own in results] for place in range(len(images))]


def _require_sound(comparison: Comparison, min_side: int) -> None:
    height, width = comparison.image.shape[:2]
    _check("the original", comparison.image, np.uint8, (height, width, 3))
    _check("the label map", comparison.labels, np.uint8, (height, width))
    for restored, hole in comparison.outputs:
        _check("the restored image", restored, np.uint8, (height, width, 3))
        _check("the hole", hole, np.bool_, (height, width))
    if min(height, width) < min_side:
        raise BadInput(
            f"an image is {width}x{height}, and these metrics need {min_side} pixels a side; "
            "use larger images or other --metrics."
        )


def _check(what: str, array: np.ndarray | None, dtype: type, shape: tuple[int, ...]) -> None:
    # A float image or a 0/255 hole would not fail further on; it would get a wrong score.
    if array is not None and (array.dtype != dtype or array.shape != shape):
        raise BadInput(
            f"{what} is {array.dtype} of shape {array.shape}; give {np.dtype(dtype)} of shape {shape}."
        )
