"""SDM's configurations, in SSGR's terms."""

from inkmend.baselines import sdm
from inkmend.baselines.training.synthesis_presets import EASED, LABELLED
from inkmend.methods.ssgr import presets as ssgr
from inkmend.methods.training.plan import Batches, Optimisation, changed


class Preset(ssgr.Preset):
    whole: int  # crops of a batch that have no known pixel; they come first
    eased: bool = False  # those crops; see `WholeCrops`


_SSGR = ssgr.PRESETS["compact"]
_SHARED = {"perceptual", "style", "adversarial", "repainted", "closing_from", "closing_crops"}

SDM = {
    "paper": Preset(
        architecture=sdm.Architecture().unet,
        sampling=sdm.Options().sampling,
        stages=ssgr.Stages(dropout_from=0.8, dropout=0.2, second_rate=0.2, blind_from=1, blind=0),
        steps=150_000,
        batches=Batches(count=32, side=256),
        whole=32,
        optimisation=Optimisation(optimiser="adam", rate=1e-4, betas=(0.9, 0.999)),
        average=0.9999,
        departures=(LABELLED, "The authors give no step counts; these are those of inkmend's SSGR."),
    ),
    "compact": Preset(
        architecture=_SSGR.architecture.model_copy(update={"widths": (24, 48, 64), "sketch_width": 0}),
        # With its own scale, the map's comes to SSGR's.
        sampling=_SSGR.sampling.model_copy(
            update={"scale": 1.5, "temperature": 0.5, "map_scale": 2, "map_temperature": 0.8}
        ),
        stages=ssgr.Stages(
            dropout_from=0.5,
            dropout=0.2,
            second_rate=1,
            blind_from=1,
            blind=0,
            noise_bias=6,
            **_SSGR.stages.model_dump(include=_SHARED),
        ),
        steps=2_000,
        batches=Batches(count=8, side=96, recolour=True),
        whole=3,
        eased=True,
        optimisation=_SSGR.optimisation,
        average=0.99,
        departures=(
            LABELLED,
            "Narrow and shallow, on 2x2 pixels folded into channels, with one 1x1 semantic norm a decoder "
            "block, attention only in the middle, and a norm on each pixel in place of group norm.",
            "As in compact SSGR, the encoder also sees the known pixels, and only the hole is diffused, as "
            "its difference from a smooth fill over the local contrast.",
            "It predicts velocity on a cosine schedule, and trains with Muon on small crops, mostly at the "
            "noisy steps.",
            f"Three crops in eight have no known pixel; this applies to them alone: {EASED}",
            ssgr.REPAINTED,
            ssgr.CLOSING,
            "By default it samples with few DDIM steps and reduced noise.",
        ),
    ),
}
SDM["gpu"] = changed(
    SDM["compact"], {"batches.count": 32, "batches.side": 160, "whole": 12, "stages.closing_crops": None}
)
