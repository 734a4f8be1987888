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

from inkmend.baselines.synthesiser import LabelReader, require_our_classes
from inkmend.core.records import Record
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.interface import Problem
from inkmend.methods.networks.batching import AcceptedSizes
from inkmend.methods.networks.card import Card, UserCheckpoint
from inkmend.methods.networks.checkpoint import from_card, has_card, load_checkpoint
from inkmend.methods.networks.state_dicts import State, fitted, read_state
from inkmend.methods.ssgr import presets
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.diffusion import TRAINING_STEPS
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.ssgr.sampler import DiffusionMethod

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


class Sdm(DiffusionMethod):
    def __init__(self, network: UNet, sampling: presets.Sampling, labels: LabelReader) -> None:
        super().__init__(network, sampling, AcceptedSizes(network.plan.multiple), labels.device)
        self.labels = labels

    def conditions(self, problems: Sequence[Problem], undrawn: Tensor | None) -> Conditions:
        labels = torch.from_numpy(np.stack(self.labels.read(problems))).to(self.device)
        return Conditions.semantic_only(self.sizes.padded(labels).long())


def load(
    weights: Path, device: str, options: Mapping[str, str], guidance: GuidanceConfig
) -> tuple[Sdm, Card | UserCheckpoint]:
    labels = LabelReader(device, guidance)
    given = Options.checked(options, "options of sdm")
    if has_card(weights):
        trained, card = load_checkpoint(weights, "sdm", from_card(presets.Architecture, UNet), device)
        sampling = presets.Sampling.of(card.settings["sampling"], given.model_dump(exclude_unset=True), "sdm")
        return Sdm(trained, sampling, labels), card

    def build(state: State) -> Generator:
        require_our_classes(weights, state[_FIRST_STEERING].shape[1])
        return Generator(Architecture.of(state))

    network = fitted(weights, "sdm", read_state(weights), build, device)
    return Sdm(network, given.sampling, labels), UserCheckpoint.of(network)
