"""SSGR behind the method interface."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import plane_batch, to_images, upload
from inkmend.methods.guidance.attributes import nearest_cluster
from inkmend.methods.guidance.config import CLASSICAL, GuidanceConfig
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.interface import Guidance, Problem
from inkmend.methods.networks.batching import AcceptedSizes, damaged_batch
from inkmend.methods.networks.card import Card
from inkmend.methods.networks.checkpoint import from_card, load_checkpoint
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.ssgr.presets import Architecture, Sampling
from inkmend.methods.ssgr.sampler import DiffusionMethod


class Ssgr(DiffusionMethod):
    def __init__(self, network: UNet, sampling: Sampling, guide: Guide) -> None:
        super().__init__(network, sampling, AcceptedSizes(network.plan.multiple, 32, "edge"), guide.device)
        self.guide = guide

    def conditions(self, problems: Sequence[Problem], undrawn: Tensor | None) -> Conditions:
        guidance = [problem.guidance for problem in problems if problem.guidance is not None]
        if guidance:
            given = self._conditions_of(guidance)
            return given if undrawn is None else given.without_sketch(undrawn)
        images, hole = damaged_batch(problems, self.device)
        # A grey hole would be read as an object, and its rim as a line.
        guidance = [self.guide.read(image) for image in to_images(smooth_fill(images, hole))]
        return self._conditions_of(guidance).without_maps(self.sizes.padded(hole))

    def _conditions_of(self, guidance: Sequence[Guidance]) -> Conditions:
        labels = upload(np.stack([maps.semantic for maps in guidance]), self.device)
        styles = upload(np.stack([maps.style for maps in guidance]), self.device)
        return Conditions.of(
            self.sizes.padded(labels).long(),
            self.sizes.padded(plane_batch([maps.sketch for maps in guidance], self.device)),
            nearest_cluster(styles, self.network.style_centres),
        )


def load(
    weights: Path, device: str, options: Mapping[str, str], guidance: GuidanceConfig
) -> tuple[Ssgr, Card]:
    """`options` replace fields of the checkpoint's `Sampling`, and `sketches=any` allows any extractor."""
    network, card = load_checkpoint(weights, "ssgr", from_card(Architecture, UNet), device)
    options, learnt = dict(options), card.sketcher or CLASSICAL
    if options.pop("sketches", None) != "any" and guidance.sketcher != learnt:
        raise BadInput(
            f"this SSGR has learnt from the sketches of {learnt}, and restores far worse with those of "
            f"{guidance.sketcher}; give --sketcher {learnt}, or add +sketches=any to the method"
        )
    sampling = Sampling.of(card.settings["sampling"], options, "ssgr")
    return Ssgr(network, sampling, Guide(torch.device(device), guidance)), card
