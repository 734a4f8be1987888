"""What the training loop needs from each trainable network."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from inkmend.core.arrays import Image
from inkmend.core.networks.tensors import has_bfloat16
from inkmend.datasets.dataset import Painting
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE, GuidanceConfig
from inkmend.methods.training.corpus import Corpus
from inkmend.methods.training.plan import Plan


@dataclass(frozen=True)
class Setting:
    corpus: Corpus
    device: torch.device
    seed: int
    folder: Path  # the training's own, where a recipe may keep what is slow to prepare
    drawings: Path | None = None  # a folder of line drawings, for a network that learns to draw
    guidance: GuidanceConfig = DEFAULT_GUIDANCE
    start: Path | None = None  # the checkpoint that is fine-tuned

    def autocast(self) -> torch.autocast:
        """Mixed precision on GPUs that have bfloat16, which needs no loss scaling."""
        return torch.autocast(self.device.type, torch.bfloat16, has_bfloat16(self.device))

    def place(self, network: nn.Module) -> None:
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


@dataclass(frozen=True)
class Validation:
    scores: dict[str, float]
    picture: Image
    protocol: str  # completes "On 50 paintings of val, ..."


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any], /) -> Any: ...


class Recipe(Protocol):
    """Built as `Recipe(preset, setting)`."""

    @property
    def preset(self) -> Plan: ...

    @property
    def network(self) -> nn.Module: ...

    @property
    def parts(self) -> Mapping[str, Stateful]:
        """All that resuming needs besides the network. The loop schedules each `Optimiser` among them."""

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        """Learn from one batch, in the stage that belongs to `progress`, and return the losses."""

    def validate(self, network: Any, paintings: Mapping[str, Painting]) -> Validation:
        """Score `network`, a copy of the recipe's own that holds the averaged weights."""
