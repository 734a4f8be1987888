"""TCSMAF's configurations. An ablation is a change to one of these, never a second copy of the network."""

from inkmend.methods.tcsmaf.network import Architecture
from inkmend.methods.training.phases import SCHEDULE, InpaintingPlan, Phase, small_presets
from inkmend.methods.training.plan import Batches, Optimisation

Preset = InpaintingPlan[Architecture]  # its phases hold the weights of Eq. 16


_RECONSTRUCTED = (
    "A reconstruction: the authors released no code, and widths, decoders and losses follow MISF.",
    "The perceptual and style losses use VGG-16, the trunk of LPIPS, which favours this model on LPIPS.",
)

_NARROW = (
    "Narrow and shallow, on 2x2 pixels folded into channels, with residual blocks in the decoder.",
    "It predicts the difference from a smooth fill over the local contrast, without instance norm.",
)

PRESETS = {
    "paper": Preset(
        architecture=Architecture(
            image_widths=(64, 128, 256, 256),
            kernel_widths=(64, 128, 256, 512),
            kernel_depth=3,
            middle_blocks=8,
            decoder_blocks=0,
            outer_side=7,
            padding="reflect",
            fold=1,
            framed=False,
        ),
        phases=(
            Phase(
                start=0, batches=Batches(count=12, side=256), l1=1, perceptual=1, style=250, adversarial=0.1
            ),
        ),
        steps=500_000,
        optimisation=Optimisation(optimiser="adam", rate=1e-4, betas=(0.1, 0.9)),
        average=0,
        departures=_RECONSTRUCTED,
    ),
    **small_presets(
        Preset,
        ("perceptual", "style", "adversarial"),
        rate=3e-3,
        architecture=Architecture(
            image_widths=(32, 48, 64, 96),
            kernel_widths=(16, 24, 32, 48),
            kernel_depth=1,
            middle_blocks=2,
            decoder_blocks=1,
            outer_side=3,
            padding="zeros",
            fold=2,
            framed=True,
        ),
        average=0.995,
        departures=(*_RECONSTRUCTED, *_NARROW, SCHEDULE),
    ),
}

# In `compact`, the losses do not have the paper's weights, of which its ablations speak.
PRESETS["ablation"] = PRESETS["compact"].model_copy(
    update={
        "phases": (
            PRESETS["paper"]
            .phases[0]
            .model_copy(update={"batches": Batches(count=4, side=96, recolour=True), "judged_crops": 1}),
        ),
        "steps": 1_000,
        "departures": (
            *_RECONSTRUCTED,
            *_NARROW,
            "Trained with Muon on small crops. The four losses have the paper's weights throughout, but a "
            "narrow discriminator and four stages of VGG see only one crop of each batch.",
        ),
    }
)
