"""Scoring restorations against their original, with the work on the original done once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import numpy as np

from inkmend.core.arrays import Hole, Image, Labels
from inkmend.core.errors import BadInput, WeightsUnavailable
from inkmend.metrics.catalog import resolve
from inkmend.metrics.family import Family, Features, Measurement

__all__ = ["Measurement", "Reference", "Scorer"]

# Import paths, so that torch is loaded only for a metric that has a network.
_FAMILIES = {
    "inkmend.metrics.pixels:PixelErrors": ("psnr", "l1", "psnr-hole"),
    "inkmend.metrics.ssim:StructuralSimilarity": ("ssim", "ssim-hole", "ssim-luma", "ssim-uniform"),
    "inkmend.metrics.edges:EdgeFidelity": ("edge-ssim", "hfen"),
    "inkmend.metrics.inception:InceptionFeatures": ("fid", "kid", "is"),
    "inkmend.metrics.perceptual:AlexLpips": ("lpips-alex",),
    "inkmend.metrics.perceptual:VggLpips": ("lpips", "lpips-hole"),
    "inkmend.metrics.dino:DinoFeatures": ("fd-dino", "kd-dino"),
    "inkmend.metrics.segmentation:SegmentationAgreement": ("miou",),
}


@dataclass(frozen=True)
class Reference:
    """An original, prepared by one scorer. With LPIPS it is 40 MB at 256x256: keep only `features`."""

    shape: tuple[int, ...]
    features: Features
    prepared: list[Any] = field(repr=False)  # one entry a family


class Scorer:
    """Computes `names` on `device` ("cpu" or "cuda:N").

    A metric whose weights cannot be had is an error if `required`; otherwise it moves from `names` to
    `unavailable`, with the reason.
    """

    def __init__(self, names: Iterable[str], device: str, *, required: bool) -> None:
        asked = resolve(names)
        if "latency" in asked:
            raise BadInput("latency is measured while a method runs, not from its images; leave it out here.")
        self.unavailable: dict[str, str] = {}
        self._families: list[Family] = []
        for path, members in _FAMILIES.items():
            if not (wanted := [name for name in asked if name in members]):
                continue
            try:
                self._families.append(resolve_name(path)(wanted, device))
            except WeightsUnavailable as error:
                if required:
                    raise WeightsUnavailable(f"cannot compute {', '.join(wanted)}: {error}") from error
                self.unavailable |= dict.fromkeys(wanted, str(error))
        self.names = [name for name in asked if name not in self.unavailable]
        self.min_side = max((family.min_side for family in self._families), default=1)

    def prepare(self, image: Image, labels: Labels | None) -> Reference:
        """Without `labels`, mIoU compares with the segmenter's reading of `image`."""
        _check("the original", image, np.uint8, (*image.shape[:2], 3))
        if labels is not None:
            _check("the label map", labels, np.uint8, image.shape[:2])
        height, width = image.shape[:2]
        if min(height, width) < self.min_side:
            raise BadInput(
                f"an image is {width}x{height}, and these metrics need {self.min_side} pixels a side; "
                "use larger images or other --metrics."
            )
        image = image.copy()  # the caller may go on to composite into its array
        prepared = []
        features: Features = {}
        for family in self._families:
            state, own_features = family.prepare(image, labels)
            prepared.append(state)
            features |= own_features
        return Reference(image.shape, features, prepared)

    def measure(self, reference: Reference, restored: Image, hole: Hole | None) -> Measurement:
        """Scores `restored` as it is given: compositing is the caller's job."""
        _check("the restored image", restored, np.uint8, reference.shape)
        if hole is not None:
            _check("the hole", hole, np.bool_, reference.shape[:2])
            hole = hole if hole.any() else None
        restored = np.ascontiguousarray(restored)
        values: dict[str, float] = {}
        features: Features = {}
        for family, state in zip(self._families, reference.prepared, strict=True):
            part = family.measure(state, restored, hole)
            values |= part.values
            features |= part.features
        return Measurement({name: values[name] for name in self.names if name in values}, features)


def _check(what: str, array: np.ndarray, dtype: type, shape: tuple[int, ...]) -> None:
    # A float image or a 0/255 hole would not fail further on; it would get a wrong score.
    if array.dtype != dtype or array.shape != shape:
        raise BadInput(
            f"{what} is {array.dtype} of shape {array.shape}; give {np.dtype(dtype)} of shape {shape}."
        )
