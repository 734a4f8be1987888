"""One record a metric: what it means, and how it is computed, shown and guarded. No numerical library.

A new metric is a file with its `Family` (see family.py), and an entry here.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from inkmend.core.errors import unknown_name
from inkmend.core.networks import pretrained as parts
from inkmend.core.networks.pretrained import Pretrained

IntervalKind = Literal["mean", "median", "jackknife", "none", "exact"]  # an exact count needs no interval
Bounds = tuple[float | None, float | None]


@dataclass(frozen=True)
class MetricInfo:
    name: str
    label: str  # for table headings
    definition: str  # one line that names the variant
    family: str | None  # the import path of its `Family`; None where it is not computed from images
    network: Pretrained | None = None  # whose weights the family needs
    higher_is_better: bool | None = False  # None where a user's metric does not say
    version: int = 1  # raised whenever the same images would get another value
    digits: int = 4  # decimals to show
    unit: str = ""
    bounds: Bounds = (0, None)
    cap: float = math.inf  # what a higher score counts as in means, tests and the gate; rows keep the score
    # The gate's default, in the metric's unit or as a share. Well above what rounding moves, and well
    # below a loss of 0.1 dB: see recipes/thresholds.md.
    tolerance: float | str = "0.25%"
    min_side: int = 1  # the smallest at which it is defined
    min_images: int = 1
    substitute: str = ""  # computed under its own name where this one is a default and has no weights
    interval: IntervalKind = "mean"
    needs_equal_n: bool = False  # its bias depends on the number of images
    uses_labels: bool = False
    features: str = ""  # for a metric of the whole set: which of the family's features it reads, and
    formula: str = ""  # the import path of its function of (originals' rows, restorations' rows, seed)
    unpaired: str = ""  # that of a distance's formula for two unrelated sets, of any sizes
    unavailable: str | None = None  # in a run: why it is not computed, and how to change that

    @property
    def per_image(self) -> bool:
        return not self.formula


_PIXELS = "inkmend.metrics.pixels:PixelErrors"
_EDGES = "inkmend.metrics.edges:EdgeFidelity"
_COLOUR = "inkmend.metrics.colour:ColourDifference"
_STRUCTURE = "inkmend.metrics.ssim:StructuralSimilarity"

# fmt: off
_PSNR: dict[str, Any] = {"higher_is_better": True, "digits": 2, "unit": "dB", "tolerance": 0.02, "cap": 100.0}
_SSIM: dict[str, Any] = {"higher_is_better": True, "bounds": (-1, 1), "tolerance": 0.0003}
_VGG: dict[str, Any] = {"family": "inkmend.metrics.perceptual:VggLpips", "network": parts.VGG16,
                        "tolerance": "0.05%"}
_INCEPTION: dict[str, Any] = {"family": "inkmend.metrics.inception:InceptionFeatures",
                              "network": parts.INCEPTION}
_INCEPTION_TV: dict[str, Any] = {"family": "inkmend.metrics.inception:TorchvisionFeatures",
                                 "network": parts.INCEPTION_TV}
_DINO: dict[str, Any] = {"family": "inkmend.metrics.dino:DinoFeatures", "network": parts.DINOV2}
_FRECHET: dict[str, Any] = {"formula": "inkmend.metrics.sets:frechet_distance", "interval": "jackknife",
                            "min_images": 2, "needs_equal_n": True, "tolerance": "0.5%",
                            "unpaired": "inkmend.metrics.sets:frechet_distance"}
# A kernel distance lies near zero and can be negative, so a tolerance as a share would mean nothing.
_KERNEL: dict[str, Any] = {"formula": "inkmend.metrics.sets:kernel_distance", "interval": "jackknife",
                           "min_images": 2, "bounds": (None, None), "version": 2,
                           "unpaired": "inkmend.metrics.sets:unpaired_kernel_distance"}
# In simulations, the jackknife's interval covers too rarely at any N.
_SCORE: dict[str, Any] = {"formula": "inkmend.metrics.sets:inception_score", "interval": "none",
                          "min_images": 2, "higher_is_better": True, "digits": 2, "bounds": (1, None),
                          "tolerance": "0.5%"}

_CATALOG = (
    MetricInfo("psnr", "PSNR", "dB, from one mean squared error over RGB, peak 255", _PIXELS, **_PSNR),
    MetricInfo("ssim", "SSIM", "mean over RGB; 11x11 Gaussian window, sigma 1.5; 5 border pixels dropped",
               _STRUCTURE, min_side=11, **_SSIM),
    MetricInfo("l1", "L1", "mean absolute RGB difference on 0..1", _PIXELS, bounds=(0, 1)),
    MetricInfo("lpips", "LPIPS", "LPIPS v0.1 on VGG-16, at the scored size", min_side=16, **_VGG),
    MetricInfo("edge-ssim", "Edge-SSIM", "Gaussian SSIM between the Sobel magnitudes of luma",
               _EDGES, min_side=11, **_SSIM),
    MetricInfo("hfen", "HFEN",
               "L2 error of luma's 15x15 Laplacian of Gaussian, sigma 1.5, relative to the original's",
               _EDGES),
    MetricInfo("miou", "mIoU",
               "segmenter's reading against the labels, or else its reading of the original; on 0..1",
               "inkmend.metrics.segmentation:SegmentationAgreement", parts.DINOV2, higher_is_better=True,
               bounds=(0, 1), tolerance=0.002, interval="jackknife", uses_labels=True,
               features="confusion", formula="inkmend.metrics.sets:miou_formula"),
    MetricInfo("fid", "FID", "Frechet distance of Inception-2015 pool features, clean-fid resize",
               features="inception", digits=2, substitute="fid-tv", **_INCEPTION, **_FRECHET),
    MetricInfo("kid", "KID", "paired cubic-kernel MMD^2 of Inception-2015 pool features, unscaled",
               features="inception", tolerance=0.0005, substitute="kid-tv", **_INCEPTION, **_KERNEL),
    MetricInfo("is", "IS", "Inception Score on 1008 logits without bias; 10 splits, or 1 below 1,000 images",
               features="logits", substitute="is-tv", **_INCEPTION, **_SCORE),
    MetricInfo("fid-tv", "FID-tv",
               "Frechet distance of torchvision's Inception-v3 pool features, clean-fid resize; not FID",
               features="inception-tv", digits=2, **_INCEPTION_TV, **_FRECHET),
    MetricInfo("kid-tv", "KID-tv",
               "paired cubic-kernel MMD^2 of torchvision's Inception-v3 pool features, unscaled; not KID",
               features="inception-tv", tolerance=0.0005, **_INCEPTION_TV, **_KERNEL),
    MetricInfo("is-tv", "IS-tv",
               "Inception Score on torchvision's 1000 logits; 10 splits, or 1 below 1,000 images; not IS",
               features="logits-tv", **_INCEPTION_TV, **_SCORE),
    MetricInfo("fd-dino", "FD-DINO",
               "Frechet distance of DINOv2 ViT-S/14 class tokens, whole image at 224x224",
               features="dino", digits=1, **_DINO, **_FRECHET),
    MetricInfo("kd-dino", "KD-DINO", "paired cubic-kernel MMD^2 of DINOv2 ViT-S/14 class tokens, unscaled",
               features="dino", digits=3, tolerance=0.05, **_DINO, **_KERNEL),
    MetricInfo("psnr-hole", "PSNR-hole", "PSNR over the hole's pixels", _PIXELS, **_PSNR),
    MetricInfo("ssim-hole", "SSIM-hole", "the whole image's RGB Gaussian SSIM map, averaged over the hole",
               _STRUCTURE, min_side=11, **_SSIM),
    MetricInfo("lpips-hole", "LPIPS-hole", "the whole image's LPIPS map on VGG-16, averaged over the hole",
               min_side=16, **_VGG),
    MetricInfo("ssim-luma", "SSIM-luma",
               "Gaussian SSIM on luma rounded to 8 bits, as Wang et al. published it",
               _STRUCTURE, min_side=11, **_SSIM),
    MetricInfo("ssim-uniform", "SSIM-uniform",
               "mean over RGB; 7x7 uniform window, sample covariance (scikit-image's default)",
               _STRUCTURE, min_side=7, **_SSIM),
    MetricInfo("lpips-alex", "LPIPS-Alex", "LPIPS v0.1 on AlexNet, at the scored size",
               "inkmend.metrics.perceptual:AlexLpips", parts.ALEXNET, min_side=31, tolerance="0.05%"),
    MetricInfo("ms-ssim", "MS-SSIM", "mean over RGB; five scales, Wang et al.'s weights, the Gaussian window",
               "inkmend.metrics.ssim:MultiScale", min_side=161, **_SSIM),
    MetricInfo("dists", "DISTS", "DISTS on VGG-16, at the scored size",
               "inkmend.metrics.dists:Dists", parts.VGG16, tolerance="0.05%"),
    MetricInfo("delta-e", "CIEDE2000", "mean CIEDE2000 difference of sRGB pixels; D65, 2 degree observer",
               _COLOUR, digits=3),
    MetricInfo("delta-e-hole", "CIEDE2000-hole", "mean CIEDE2000 difference over the hole's pixels",
               _COLOUR, digits=3),
    MetricInfo("params", "Params (M)", "millions, in all the networks that run, frozen ones included",
               None, digits=3, unit="M", tolerance=0.0, interval="exact"),
    MetricInfo("flops", "FLOPs (G)",
               "billions an image, in convolutions, matrix products and attention; a multiply-add is two",
               None, digits=3, unit="G", interval="exact"),
    MetricInfo("latency", "Latency (ms)", "milliseconds an image, warmed up, guidance included", None,
               digits=1, unit="ms", tolerance="25%", interval="median"),
)
# fmt: on

METRICS: dict[str, MetricInfo] = {info.name: info for info in _CATALOG}

OF_THE_METHOD = tuple(info.name for info in _CATALOG if info.family is None)
"""Those that are measured while a method runs."""

COUNTS = ("params", "flops")

WITHOUT_ORIGINALS = (*(info.name for info in _CATALOG if info.unpaired), "is", "is-tv", *OF_THE_METHOD)
"""Those that compare no image with its own original, and so serve for real damage."""

DEFAULT_METRICS = (
    "psnr",
    "ssim",
    "l1",
    "lpips",
    "edge-ssim",
    "hfen",
    "miou",
    "fid",
    "kid",
    "fd-dino",
    "kd-dino",
    "latency",
)


def cap_of(name: str) -> float:
    """A user's metric has none."""
    return METRICS[name].cap if name in METRICS else math.inf


def substitutes(unavailable: Iterable[str]) -> list[str]:
    return [METRICS[name].substitute for name in unavailable if METRICS[name].substitute]


def resolve(names: Iterable[str]) -> list[str]:
    """The catalogue's spelling of each name, once, in the order given."""
    resolved = []
    for name in names:
        if (key := name.strip().lower()) not in METRICS:
            raise unknown_name("metric", name, METRICS)
        resolved.append(key)
    return list(dict.fromkeys(resolved))
