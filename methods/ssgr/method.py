"""SSGR behind the method interface."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import plane_batch, to_images, upload
from inkmend.methods.guidance.attributes import nearest_cluster
from inkmend.methods.guidance.config import CLASSICAL, GuidanceConfig
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.batching import cropped, damaged_batch, padded
from inkmend.methods.networks.card import Card
from inkmend.methods.networks.checkpoint import load_checkpoint
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.from_map import restore_apart
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.ssgr.presets import Sampling
from inkmend.methods.ssgr.sampler import sample


class Ssgr:
    tracks = tuple(Track)

    def __init__(self, network: UNet, sampling: Sampling, guide: Guide) -> None:
        self.network, self.sampling, self.device = network, sampling, guide.device
        self.guide = guide

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        return restore_apart(self._restore, problems, self.device)

    @torch.no_grad()
    def _restore(self, problems: Sequence[Problem], undrawn: Tensor | None) -> list[Image]:
        images, hole = damaged_batch(problems, self.device)
        guidance = [problem.guidance for problem in problems if problem.guidance is not None]
        blind = not guidance
        if blind:  # a grey hole would be read as an object, and its rim as a line
            guidance = [self.guide.read(image) for image in to_images(smooth_fill(images, hole))]

        multiple = self.network.plan.multiple
        labels = upload(np.stack([maps.semantic for maps in guidance]), self.device)
        styles = upload(np.stack([maps.style for maps in guidance]), self.device)
        conditions = Conditions.of(
            padded(labels[:, None].float(), multiple)[:, 0].long(),
            padded(plane_batch([maps.sketch for maps in guidance], self.device), multiple),
            nearest_cluster(styles, self.network.centres),
        )
        hole = padded(hole, multiple)
        if blind:
            conditions = conditions.without_maps(hole)
        elif undrawn is not None:
            undrawn = padded(undrawn, multiple)
            conditions = conditions.without_sketch(undrawn)
        seeds = [problem.seed for problem in problems]
        output = sample(
            self.network, self.sampling, padded(images, multiple), hole, conditions, seeds, undrawn
        )
        return to_images(cropped(output, images))


def load(
    weights: Path, device: str, options: Mapping[str, str], guidance: GuidanceConfig
) -> tuple[Ssgr, Card]:
    """`options` replace fields of the checkpoint's `Sampling`, and `sketches=any` allows any extractor."""
    network, card = load_checkpoint(weights, "ssgr", UNet.described_by, torch.device(device))
    options, learnt = dict(options), card.sketcher or CLASSICAL
    if options.pop("sketches", None) != "any" and guidance.sketcher != learnt:
        raise BadInput(
            f"this SSGR has learnt from the sketches of {learnt}, and restores far worse with those of "
            f"{guidance.sketcher}; give --sketcher {learnt}, or add +sketches=any to the method"
        )
    sampling = Sampling.of(card.settings["sampling"], options, "ssgr")
    return Ssgr(network, sampling, Guide(torch.device(device), guidance)), card
