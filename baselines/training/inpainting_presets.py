"""The inpainting baselines' configurations: each authors' recipe, and a compact one that trains on a CPU."""

from typing import Any

from inkmend.baselines import aotgan, coordfill, han, misf, pconv
from inkmend.methods.training.phases import InpaintingPlan, Phase
from inkmend.methods.training.plan import Batches, Optimisation


class PconvPreset(InpaintingPlan):
    architecture: pconv.Architecture


class AotGanPreset(InpaintingPlan):
    architecture: aotgan.Architecture


class MisfPreset(InpaintingPlan):
    architecture: misf.Architecture


class CoordFillPreset(InpaintingPlan):
    architecture: coordfill.Architecture


class HanPreset(InpaintingPlan):
    architecture: han.Architecture


_VGG = "Perceptual and style losses use VGG-16, the trunk of LPIPS, which favours this model on LPIPS."
_SMALL_CROPS = Batches(count=8, side=96, recolour=True)
_LARGE_CROPS = Batches(count=3, side=160, recolour=True)


def _paper(count: int, betas: tuple[float, float], rate: float = 1e-4, **losses: Any) -> dict[str, Any]:
    return {
        "phases": (Phase(start=0, batches=Batches(count=count, side=256), **losses),),
        "optimisation": Optimisation(optimiser="adam", rate=rate, betas=betas),
        "discriminator_betas": betas,
        "average": 0,
    }


def _compact(rate: float, *departures: str, **closing: Any) -> dict[str, Any]:
    """One schedule for all five: pixel losses on small crops, then on larger, then with the method's own."""
    large: dict[str, Any] = {"batches": _LARGE_CROPS, "l1": 0.25, "squared": 0.15}
    return {
        "phases": (
            Phase(start=0, batches=_SMALL_CROPS, l1=1, squared=0.1),
            Phase(start=0.55, **large),
            Phase(start=0.75, judged_crops=1, **large, **closing),
        ),
        "vgg_stages": 4,
        "discriminator_width": 16,
        "discriminator_rate": 2e-4,
        "steps": 10_000,
        "optimisation": Optimisation(
            optimiser="muon", rate=rate, betas=(0.9, 0.99), decay_from=0.4, weight_decay=0.05, clip=1
        ),
        "average": 0.99,
        "departures": (
            *departures,
            "It predicts the difference from a smooth fill over the local contrast.",
            "Trained with Muon on small crops, with L1 and a squared error. The method's other losses have "
            "smaller weights and join for the last quarter.",
            _VGG,
        ),
    }


_FOLDED = "Narrow and shallow, on 2x2 pixels folded into channels, with 3x3 outer convolutions."
_SKIPS = "Two skip connections make up for the detail that folding takes from the bottleneck."
_NO_NORM = "No instance norm."
_WHOLE_STYLE = "The style loss sees the whole output, not the hole alone."

PCONV = {
    "paper": PconvPreset(
        architecture=pconv.Architecture(),
        **_paper(16, (0.9, 0.999), 2e-4, known=1, hole=6, perceptual=0.1, style=240, total_variation=0.1),
        vgg_stages=4,
        steps=1_000_000,
        departures=(
            _VGG,
            "VGG sees the raw output at twice the weight, not the composite too, and is read after ReLUs.",
            "One rate throughout, without the fine-tuning that freezes the encoder's batch norms.",
        ),
    ),
    "compact": PconvPreset(
        architecture=pconv.Architecture(widths=(32, 48, 80, 112, 112), framed=True),
        **_compact(
            3e-3,
            "Five narrow levels. Partial convolutions are scaled by the window's size, as in the paper.",
            perceptual=0.02,
            style=4,
            total_variation=0.02,
        ),
    ),
}

AOT_GAN = {
    "paper": AotGanPreset(
        architecture=aotgan.Architecture(),
        **_paper(8, (0.5, 0.999), known=1, hole=1, perceptual=0.1, style=250, adversarial=0.01),
        discriminator="soft-mask",
        discriminator_rate=1e-4,
        steps=1_000_000,
        departures=(
            _VGG,
            "The generator aims at the label for real; the authors' code aims at that for fake.",
        ),
    ),
    "compact": AotGanPreset(
        architecture=aotgan.Architecture(width=20, blocks=4, framed=True),
        **_compact(1.5e-3, _FOLDED, _SKIPS, perceptual=0.02, style=4, adversarial=0.001),
        discriminator="soft-mask",
    ),
}

MISF = {
    "paper": MisfPreset(
        architecture=misf.Architecture(),
        **_paper(1, (0.0, 0.9), l1=1, perceptual=0.1, style=250, adversarial=0.1),
        steps=350_000,
        departures=(_VGG, _WHOLE_STYLE),
    ),
    "compact": MisfPreset(
        architecture=misf.Architecture(width=20, blocks=3, kernel_depth=1, framed=True),
        **_compact(3e-3, _FOLDED, _SKIPS, _NO_NORM, perceptual=0.02, style=4, adversarial=0.001),
    ),
}

COORDFILL = {
    "paper": CoordFillPreset(
        architecture=coordfill.Architecture(),
        **_paper(16, (0.9, 0.999), perceptual=1, adversarial=1, matching=100),
        composited=True,
        discriminator_rate=1e-4,
        steps=200_000,
        departures=(
            _VGG,
            "That perceptual loss stands in for the authors' LPIPS on AlexNet.",
            "Trained at one size. The authors give epochs, so the number of steps is our choice.",
        ),
    ),
    "compact": CoordFillPreset(
        architecture=coordfill.Architecture(width=16, blocks=3, hidden=16, framed=True),
        **_compact(
            1.5e-3,
            _FOLDED,
            "The batch norms of its stem are applied; the authors' code applies none.",
            "Tiles are always 8 pixels wide, so the encoder's cost grows with the image.",
            "The original has no pixel loss, and LPIPS on AlexNet as its perceptual loss.",
            perceptual=0.03,
            adversarial=0.001,
            matching=0.1,
        ),
    ),
}

HAN = {
    "paper": HanPreset(
        architecture=han.Architecture(),
        **_paper(6, (0.5, 0.9), known=1, hole=1, perceptual=1, style=250, adversarial=0.1),
        discriminator_rate=1e-4,
        steps=500_000,
        departures=(
            _VGG,
            _WHOLE_STYLE,
            "Adam at one rate, without weight decay or input noise. The number of steps is our choice.",
        ),
    ),
    "compact": HanPreset(
        architecture=han.Architecture(width=16, levels=3, framed=True),
        **_compact(
            1.5e-3,
            _FOLDED,
            _SKIPS,
            "Three levels of attention in each half of the hourglass. No instance norm, and no input noise.",
            perceptual=0.02,
            style=4,
            adversarial=0.001,
        ),
    ),
}
