"""Scoring restorations against their original, with the work on the original done once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import numpy as np

from inkmend.core import parts
from inkmend.core.arrays import Hole, Image, Labels
from inkmend.core.errors import BadInput, WeightsUnavailable
from inkmend.core.pretrained import Pretrained, fetch
from inkmend.metrics.catalog import resolve
from inkmend.metrics.family import Family, Features, Measurement, Original, Output

__all__ = ["Measurement", "Reference", "Scorer"]


@dataclass(frozen=True)
class _Entry:
    """What is known of a family without importing it."""

    path: str  # under inkmend.metrics
    min_sides: dict[str, int]  # its metrics, and the smallest side at which each is defined
    network: Pretrained | None = None


_FAMILIES = (
    _Entry("pixels:PixelErrors", {"psnr": 1, "l1": 1, "psnr-hole": 1}),
    _Entry("ssim:StructuralSimilarity", {"ssim": 11, "ssim-hole": 11, "ssim-luma": 11, "ssim-uniform": 7}),
    _Entry("edges:EdgeFidelity", {"edge-ssim": 11, "hfen": 1}),
    _Entry("inception:InceptionFeatures", {"fid": 1, "kid": 1, "is": 1}, parts.INCEPTION),
    _Entry("perceptual:AlexLpips", {"lpips-alex": 31}, parts.ALEXNET),
    _Entry("perceptual:VggLpips", {"lpips": 16, "lpips-hole": 16}, parts.VGG16),
    _Entry("dino:DinoFeatures", {"fd-dino": 1, "kd-dino": 1}, parts.DINOV2),
    _Entry("segmentation:SegmentationAgreement", {"miou": 1}, parts.DINOV2),
)


@dataclass(frozen=True)
class Reference:
    """An original, prepared by one scorer. With LPIPS it is 80 MB at 256x256: keep only `features`."""

    shape: tuple[int, ...]
    features: Features
    prepared: list[Any] = field(repr=False)  # one entry a family


class Scorer:
    """Computes `names` on `device`: "cpu", "cuda:N", or a function that returns one of those.

    Building a scorer checks the weights' files and imports no torch. The first image loads the networks,
    and `device` is called then, if there are any.

    A metric whose weights cannot be had is an error if `required`; otherwise it moves from `names` to
    `unavailable`, with the reason.
    """

    def __init__(self, names: Iterable[str], device: str | Callable[[], str], *, required: bool) -> None:
        asked = resolve(names)
        if "latency" in asked:
            raise BadInput("latency is measured while a method runs, not from its images; leave it out here.")
        self.unavailable: dict[str, str] = {}
        self._device = device
        self._wanted: list[tuple[_Entry, list[str]]] = []
        for entry in _FAMILIES:
            if not (wanted := [name for name in asked if name in entry.min_sides]):
                continue
            try:
                if entry.network:
                    fetch(entry.network)
                self._wanted.append((entry, wanted))
            except WeightsUnavailable as error:
                if required:
                    raise WeightsUnavailable(f"cannot compute {', '.join(wanted)}: {error}") from error
                self.unavailable |= dict.fromkeys(wanted, str(error))
        self.names = [name for name in asked if name not in self.unavailable]
        self.min_side = max((entry.min_sides[name] for entry, own in self._wanted for name in own), default=1)

    @cached_property
    def device(self) -> str:
        """Where the networks run; "cpu" if there are none."""
        if not any(entry.network for entry, _ in self._wanted):
            return "cpu"
        return self._device() if callable(self._device) else self._device

    @cached_property
    def _families(self) -> list[Family]:
        return [
            resolve_name(f"inkmend.metrics.{entry.path}")(own, self.device) for entry, own in self._wanted
        ]

    def prepare(self, image: Image, labels: Labels | None) -> Reference:
        """Without `labels`, mIoU compares with the segmenter's reading of `image`."""
        return self.prepare_all([(image, labels)])[0]

    def measure(self, reference: Reference, restored: Image, hole: Hole | None) -> Measurement:
        """Scores `restored` as it is given: compositing is the caller's job."""
        return self.measure_all([(reference, restored, hole)])[0]

    def prepare_all(self, originals: Sequence[tuple[Image, Labels | None]]) -> list[Reference]:
        """`prepare` for each. A GPU takes them in batches; a CPU gains nothing, and pays in memory."""
        checked = [self._original(*original) for original in originals]
        references = [Reference(original.image.shape, {}, []) for original in checked]
        for family in self._families if checked else ():
            for reference, (state, features) in zip(references, family.prepare_all(checked), strict=True):
                reference.prepared.append(state)
                reference.features.update(features)
        return references

    def measure_all(self, outputs: Sequence[tuple[Reference, Image, Hole | None]]) -> list[Measurement]:
        """`measure` for each. A GPU takes them in batches, so give it all that are at hand."""
        checked = [_output(*output) for output in outputs]
        wholes = [Measurement() for _ in checked]
        for place, family in enumerate(self._families if checked else ()):
            own = [output._replace(prepared=output.prepared[place]) for output in checked]
            for whole, part in zip(wholes, family.measure_all(own), strict=True):
                whole.values.update(part.values)
                whole.features.update(part.features)
        return [
            Measurement(
                {name: whole.values[name] for name in self.names if name in whole.values}, whole.features
            )
            for whole in wholes
        ]

    def _original(self, image: Image, labels: Labels | None) -> Original:
        _check("the original", image, np.uint8, (*image.shape[:2], 3))
        if labels is not None:
            _check("the label map", labels, np.uint8, image.shape[:2])
        height, width = image.shape[:2]
        if min(height, width) < self.min_side:
            raise BadInput(
                f"an image is {width}x{height}, and these metrics need {self.min_side} pixels a side; "
                "use larger images or other --metrics."
            )
        return Original(image.copy(), labels)  # the caller may go on to composite into its array


def _output(reference: Reference, restored: Image, hole: Hole | None) -> Output:
    _check("the restored image", restored, np.uint8, reference.shape)
    if hole is not None:
        _check("the hole", hole, np.bool_, reference.shape[:2])
        hole = hole if hole.any() else None
    return Output(reference.prepared, np.ascontiguousarray(restored), hole)


def _check(what: str, array: np.ndarray, dtype: type, shape: tuple[int, ...]) -> None:
    # A float image or a 0/255 hole would not fail further on; it would get a wrong score.
    if array.dtype != dtype or array.shape != shape:
        raise BadInput(
            f"{what} is {array.dtype} of shape {array.shape}; give {np.dtype(dtype)} of shape {shape}."
        )
