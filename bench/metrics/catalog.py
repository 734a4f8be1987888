"""What each metric is called, what it means and which way is better. Imports no numerical library."""

from collections.abc import Iterable
from dataclasses import dataclass

from inkmend.core.errors import unknown_name


@dataclass(frozen=True)
class MetricInfo:
    name: str
    label: str  # for table headings
    higher_is_better: bool
    per_image: bool  # or else one value for a whole set
    definition: str  # one line that names the variant
    version: int  # raised whenever the same images would get another value
    digits: int  # decimals to show


_HIGHER, _LOWER = True, False
_IMAGE, _SET = True, False

# fmt: off
_CATALOG = (
    MetricInfo("psnr", "PSNR", _HIGHER, _IMAGE,
               "dB, from one mean squared error over RGB, peak 255", 1, 2),
    MetricInfo("ssim", "SSIM", _HIGHER, _IMAGE,
               "mean over RGB; 11x11 Gaussian window, sigma 1.5; 5 border pixels dropped", 1, 4),
    MetricInfo("l1", "L1", _LOWER, _IMAGE,
               "mean absolute RGB difference on 0..1", 1, 4),
    MetricInfo("lpips", "LPIPS", _LOWER, _IMAGE,
               "LPIPS v0.1 on VGG-16, at the scored size", 1, 4),
    MetricInfo("edge-ssim", "Edge-SSIM", _HIGHER, _IMAGE,
               "Gaussian SSIM between the Sobel magnitudes of luma", 1, 4),
    MetricInfo("hfen", "HFEN", _LOWER, _IMAGE,
               "L2 error of luma's 15x15 Laplacian of Gaussian, sigma 1.5, relative to the original's", 1, 4),
    MetricInfo("miou", "mIoU", _HIGHER, _SET,
               "segmenter's reading against the labels, or else its reading of the original; on 0..1", 1, 4),
    MetricInfo("fid", "FID", _LOWER, _SET,
               "Frechet distance of Inception-2015 pool features, clean-fid resize", 1, 2),
    MetricInfo("kid", "KID", _LOWER, _SET,
               "unbiased cubic-kernel MMD^2 of Inception-2015 pool features, unscaled", 1, 4),
    MetricInfo("is", "IS", _HIGHER, _SET,
               "Inception Score on 1008 logits without bias; 10 splits, or 1 below 1,000 images", 1, 2),
    MetricInfo("fd-dino", "FD-DINO", _LOWER, _SET,
               "Frechet distance of DINOv2 ViT-S/14 class tokens, whole image at 224x224", 1, 1),
    MetricInfo("kd-dino", "KD-DINO", _LOWER, _SET,
               "unbiased cubic-kernel MMD^2 of DINOv2 ViT-S/14 class tokens, unscaled", 1, 3),
    MetricInfo("psnr-hole", "PSNR-hole", _HIGHER, _IMAGE,
               "PSNR over the hole's pixels", 1, 2),
    MetricInfo("ssim-hole", "SSIM-hole", _HIGHER, _IMAGE,
               "the whole image's RGB Gaussian SSIM map, averaged over the hole", 1, 4),
    MetricInfo("lpips-hole", "LPIPS-hole", _LOWER, _IMAGE,
               "the whole image's LPIPS map on VGG-16, averaged over the hole", 1, 4),
    MetricInfo("ssim-luma", "SSIM-luma", _HIGHER, _IMAGE,
               "Gaussian SSIM on luma rounded to 8 bits, as Wang et al. published it", 1, 4),
    MetricInfo("ssim-uniform", "SSIM-uniform", _HIGHER, _IMAGE,
               "mean over RGB; 7x7 uniform window, sample covariance (scikit-image's default)", 1, 4),
    MetricInfo("lpips-alex", "LPIPS-Alex", _LOWER, _IMAGE,
               "LPIPS v0.1 on AlexNet, at the scored size", 1, 4),
    MetricInfo("latency", "Latency (ms)", _LOWER, _IMAGE,
               "milliseconds an image, warmed up, guidance included", 1, 1),
)
# fmt: on

METRICS: dict[str, MetricInfo] = {info.name: info for info in _CATALOG}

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


def resolve(names: Iterable[str]) -> list[str]:
    """The catalogue's spelling of each name, once, in the order given."""
    resolved = []
    for name in names:
        if (key := name.strip().lower()) not in METRICS:
            raise unknown_name("metric", name, METRICS)
        resolved.append(key)
    return list(dict.fromkeys(resolved))
