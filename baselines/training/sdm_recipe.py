"""Training SDM: SSGR's settings and step, with the label map as the only condition."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from inkmend.baselines import sdm
from inkmend.baselines.sdm import Sdm
from inkmend.baselines.synthesiser import LabelReader
from inkmend.baselines.training.synthesis_presets import EASED, LABELLED
from inkmend.baselines.training.synthesis_recipe import WholeCrops
from inkmend.core.networks.tensors import upload
from inkmend.datasets.dataset import Painting
from inkmend.methods.ssgr import presets as ssgr
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.denoising import Denoising
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.training.crops import Batch, Crops
from inkmend.methods.training.plan import Batches, Optimisation, changed
from inkmend.methods.training.recipe import Setting, Validation, read_maps, validate_method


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


class SdmRecipe(Denoising):
    preset: Preset

    def __init__(self, preset: Preset, setting: Setting) -> None:
        images = [painting.image for painting in setting.corpus.paintings]
        whole = WholeCrops(images, read_maps(setting)[0], preset.eased)
        super().__init__(preset, setting, Crops(images, whole.labels, setting.masks))
        self.sources = {whole: preset.whole, self.crops: preset.batches.count - preset.whole}

    def draw(self, rng: np.random.Generator) -> Batch:
        parts = [
            crops.draw(self.preset.batches.model_copy(update={"count": count}), rng, self.setting.device)
            for crops, count in self.sources.items()
            if count
        ]
        return Batch(
            torch.cat([part.images for part in parts]),
            torch.cat([part.hole for part in parts]),
            [source for part in parts for source in part.sources],
            torch.cat([part.labels for part in parts if part.labels is not None]),
        )

    def hole_and_conditions(
        self, batch: Batch, rng: np.random.Generator, progress: float
    ) -> tuple[Tensor, Conditions]:
        """The second stage drops some maps."""
        assert batch.labels is not None
        stages = self.preset.stages
        rate = stages.dropout if progress >= stages.dropout_from else 0
        dropped = rng.random((len(batch.images), 1, 1, 1)) < rate
        return batch.hole, Conditions.semantic_only(batch.labels).without_semantic(
            upload(dropped, self.setting.device).float()
        )

    def validate(self, network: UNet, paintings: Mapping[str, Painting]) -> Validation:
        method = Sdm(network, self.preset.sampling, LabelReader(self.setting.device, self.setting.guidance))
        return validate_method(method, paintings, self.guide)
