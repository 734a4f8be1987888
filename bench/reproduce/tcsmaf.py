"""TCSMAF's four tables. Their rows and claims come from the paper's prose; the tables were not at hand."""

from itertools import pairwise

from inkmend.core.tracks import Track
from inkmend.metrics.catalog import METRICS
from inkmend.reports.reproduction.claims import Claim, Experiment, Paper, Variant, beats

_PAPER = Paper(
    method="tcsmaf",
    track=Track.INPAINT,
    data="MaskCLP, with 7,446 training and 827 test images at 256x256",
    masks="MaskCLP's own cracks and flakes",
    training="500,000 steps of 12 images, 74 hours on an RTX 3090, with no repeat reported",
    scoring="it does not say whether it scores composites, nor name the variant of any metric",
    ablation_metrics=("psnr", "ssim", "l1", "lpips", "edge-ssim", "hfen"),
)
_ONLY_PROSE = "Only the numbers in the paper's prose are at hand, so its other cells are empty."
_LABELS = {name: METRICS[name].label for name in ("psnr", "ssim", "l1", "lpips")}

_METHODS = ("TCSMAF", "AOT-GAN", "CoordFill", "HAN", "MISF", "PConv")
_COMPARISON = Experiment(
    "tcsmaf-1",
    "TCSMAF against AOT-GAN, CoordFill, HAN, MISF and PConv",
    _PAPER,
    variants=tuple(Variant(label.lower(), label, label.lower()) for label in _METHODS),
    metrics=tuple(_LABELS),
    compares_methods=True,
    ratios=("10-20", "20-30", "30-40"),
    claims=tuple(
        Claim(f"TCSMAF has the best {label} at every ratio", metric, beats(*map(str.lower, _METHODS)))
        for metric, label in _LABELS.items()
    ),
    choices=("The three mask ratios are our choice: the paper's prose does not name its three.",),
    remarks=(_ONLY_PROSE,),
)

_NO_SKM = {"architecture.coordinates": False}
_NO_MSCA: dict[str, list[int]] = {"architecture.attention_sides": []}
_MODULES = Experiment(
    "tcsmaf-2",
    "TCSMAF without SKM, without MSCA, and without both",
    _PAPER,
    variants=(
        Variant("full", "TCSMAF", "tcsmaf"),
        Variant("no-skm", "Without SKM", "tcsmaf", _NO_SKM),
        Variant("no-msca", "Without MSCA", "tcsmaf", _NO_MSCA),
        Variant("neither", "Without both", "tcsmaf", _NO_SKM | _NO_MSCA),
    ),
    metrics=_PAPER.ablation_metrics,
    claims=(
        Claim("SKM raises edge-SSIM", "edge-ssim", beats("full", "no-skm")),
        Claim("MSCA raises PSNR", "psnr", beats("full", "no-msca")),
        Claim("MSCA improves HFEN", "hfen", beats("full", "no-msca")),
        Claim(
            "Removing both lowers PSNR more than removing either",
            "psnr",
            (("no-skm", "neither"), ("no-msca", "neither")),
        ),
    ),
    choices=(
        'The paper defines none of edge-SSIM, HFEN and "texture PSNR". We read the last as PSNR.',
        "Only the 20-30% ratio, of which the prose speaks, is scored; the paper's table has more.",
        "The claim that the two modules can swap places is not tested.",
    ),
    remarks=(
        _ONLY_PROSE,
        'It also says that without MSCA "texture PSNR" drops by 1.3 dB and HFEN falls by 18%. HFEN is an '
        "error, so a fall would be a gain; we test the loss of detail that the paper concludes from it.",
    ),
)

_UNIFORM = tuple(
    Variant(f"kernels-{side}", f"Kernels all {side}", "tcsmaf", {"architecture.attention_sides": [side] * 4})
    for side in (3, 5, 7, 9)
)
_PROGRESSIVE_WINS = beats("full", *(variant.name for variant in _UNIFORM))
_KERNELS_AND_LOSSES = Experiment(
    "tcsmaf-3",
    "TCSMAF's kernel sizes in MSCA, with a total-variation loss, and without the style loss",
    _PAPER,
    variants=(
        Variant("full", "Kernels 3, 5, 7, 9", "tcsmaf"),
        *_UNIFORM,
        Variant("total-variation", "With TV loss", "tcsmaf", {"phases.*.total_variation": 0.3}),
        Variant("no-style", "Without style loss", "tcsmaf", {"phases.*.style": 0}),
    ),
    metrics=(*_LABELS, "hfen"),
    claims=(
        Claim("Progressive kernel sizes give the best PSNR", "psnr", _PROGRESSIVE_WINS),
        Claim("Progressive kernel sizes give the best LPIPS", "lpips", _PROGRESSIVE_WINS),
        Claim(
            "PSNR does not rise with every step in kernel size",
            "psnr",
            tuple((larger.name, smaller.name) for smaller, larger in pairwise(_UNIFORM)),
            denied=True,
        ),
        Claim("Larger kernels worsen LPIPS", "lpips", beats("kernels-3", "kernels-9")),
        Claim("The TV loss smooths too much, which worsens LPIPS", "lpips", beats("full", "total-variation")),
        Claim("The style loss preserves style, which improves LPIPS", "lpips", beats("full", "no-style")),
    ),
    choices=(
        "The four uniform kernel sizes and the TV loss's weight of 0.3 are our choice.",
        "The paper names no metric for smoothing or for style; LPIPS is our choice.",
    ),
    remarks=(_ONLY_PROSE,),
)

_SCAN = (
    *(
        Variant(f"{loss}-{weight}", f"{loss.capitalize()} {weight}", "tcsmaf", {f"phases.*.{loss}": weight})
        for loss, weights in {"perceptual": (0.1, 10), "style": (25, 2500), "adversarial": (0.01, 1)}.items()
        for weight in weights
    ),
    Variant("as-printed", "Eq. 16 as printed", "tcsmaf", {"phases.*.perceptual": 250, "phases.*.style": 1}),
)
_WEIGHTS = Experiment(
    "tcsmaf-4",
    "A scan of TCSMAF's loss weights",
    _PAPER,
    variants=(Variant("full", "Reported weights", "tcsmaf"), *_SCAN),
    metrics=("psnr", "ssim", "lpips"),
    claims=tuple(
        Claim(
            f"The reported weights give the best {_LABELS[metric]}",
            metric,
            beats("full", *(variant.name for variant in _SCAN[:-1])),
        )
        for metric in ("psnr", "ssim", "lpips")
    ),
    choices=(
        "The scan, a tenth and ten times each weight in turn, is our choice, and so is the mask ratio.",
        "We read the reported weights as L1 1, perceptual 1, style 250 and adversarial 0.1. Eq. 16 prints "
        "perceptual 250 and an unexplained 1, which the last row gives to style; no claim rests on that row.",
    ),
    remarks=(_ONLY_PROSE,),
)

EXPERIMENTS = (_COMPARISON, _MODULES, _KERNELS_AND_LOSSES, _WEIGHTS)
