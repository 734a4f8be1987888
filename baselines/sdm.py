"""SDM: the semantic diffusion model (Wang et al., arXiv 2207.00050).

It is SSGR's U-Net and sampler without the sketch and the attribute. Parameter names are those of
WeilunWang/semantic-diffusion-model (no licence).
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from inkmend.baselines.labels import LabelReader, require_our_classes
from inkmend.core.arrays import Image
from inkmend.core.networks.tensors import to_images
from inkmend.core.records import Record
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.batching import AcceptedSizes, cropped, damaged_batch
from inkmend.methods.networks.card import Card
from inkmend.methods.networks.checkpoint import has_card, load_checkpoint
from inkmend.methods.networks.state_dicts import State, UserCheckpoint, fitted, read_state
from inkmend.methods.ssgr import presets
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.diffusion import TRAINING_STEPS
from inkmend.methods.ssgr.from_map import restore_apart
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.ssgr.sampler import sample

_FIRST_STEERING = "middle_block.0.in_norm.mlp_shared.0.weight"


class Architecture(Record):
    width: int = Field(default=256, gt=0, multiple_of=32)  # of the first level; group norm makes 32 groups
    hidden: PositiveInt = 128  # channels between the label map and each norm's scale and shift
    factors: tuple[PositiveInt, ...] = (1, 1, 2, 2, 4, 4)  # each level's width over the first's
    blocks: PositiveInt = 2  # encoder blocks a level
    attention_levels: tuple[int, ...] = (3, 4, 5)

    @classmethod
    def of(cls, state: State) -> "Architecture":
        return cls(hidden=state[_FIRST_STEERING].shape[0], width=state["time_embed.0.weight"].shape[1])

    @property
    def unet(self) -> presets.Architecture:
        return presets.Architecture(
            widths=tuple(factor * self.width for factor in self.factors),
            blocks=self.blocks,
            attention_levels=self.attention_levels,
            steering_width=self.hidden,
            steering_side=3,
            sketch_width=0,
            fold=1,
            lean=False,
            framed=False,
            schedule="linear",
            prediction="noise",
        )


class Generator(UNet):
    def __init__(self, plan: Architecture) -> None:
        super().__init__(plan.unet)


class Options(Record):
    """The defaults are the paper's; a checkpoint with a card brings its own."""

    sampler: Literal["ddim", "ddpm"] = "ddpm"
    steps: int = Field(default=TRAINING_STEPS, ge=1, le=TRAINING_STEPS)
    scale: float = Field(default=1.5, ge=1, allow_inf_nan=False)  # of the guidance, which 1 turns off

    @property
    def sampling(self) -> presets.Sampling:
        return presets.Sampling(**self.model_dump(), guidance="joint", sketch_scale=0, temperature=1)


class Sdm:
    tracks = tuple(Track)

    def __init__(self, network: UNet, sampling: presets.Sampling, labels: LabelReader) -> None:
        self.network, self.sampling, self.device = network, sampling, labels.device
        self.accepted_sizes, self.labels = AcceptedSizes(network.plan.multiple), labels

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        return restore_apart(self._restore, problems, self.device)

    @torch.no_grad()
    def _restore(self, problems: Sequence[Problem], undrawn: Tensor | None) -> list[Image]:
        images, hole = damaged_batch(problems, self.device)
        labels = self.accepted_sizes.padded(
            torch.from_numpy(np.stack(self.labels.read(problems))).to(self.device)
        )
        hole = self.accepted_sizes.padded(hole)
        undrawn = None if undrawn is None else self.accepted_sizes.padded(undrawn)
        conditions = Conditions.semantic_only(labels.long())
        seeds = [problem.seed for problem in problems]
        output = sample(
            self.network, self.sampling, self.accepted_sizes.padded(images), hole, conditions, seeds, undrawn
        )
        return to_images(cropped(output, images))


def load(
    weights: Path, device: str, options: Mapping[str, str], guidance: GuidanceConfig
) -> tuple[Sdm, Card | UserCheckpoint]:
    labels = LabelReader(device, guidance)
    given = Options.checked(options, "options of sdm")
    if has_card(weights):
        trained, card = load_checkpoint(weights, "sdm", UNet.described_by, torch.device(device))
        sampling = presets.Sampling.of(card.settings["sampling"], given.model_dump(exclude_unset=True), "sdm")
        return Sdm(trained, sampling, labels), card

    def build(state: State) -> Generator:
        require_our_classes(weights, state[_FIRST_STEERING].shape[1])
        return Generator(Architecture.of(state))

    network = fitted(weights, "sdm", read_state(weights), build, device)
    return Sdm(network, given.sampling, labels), UserCheckpoint.of(network)
