"""The cleaner's examples and loss, for a user's own network."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from inkmend.core.errors import BadInput
from inkmend.datasets.dataset import Painting
from inkmend.methods.cleaning.recipe import PRESETS, CleaningPlan, CleaningRecipe
from inkmend.methods.specs import Spec
from inkmend.methods.training.graphs import Losses
from inkmend.methods.training.recipe import Setting, Validation
from inkmend.methods.training.user_recipe import (
    RATE,
    architecture_of,
    build_trainable,
    start_training,
    users_code,
)
from inkmend.methods.user.conventions import UNERASED
from inkmend.methods.user_network import card_of


class Preset(CleaningPlan):
    architecture: dict[str, str]  # the +KEY=VALUE options


def presets(spec: Spec, start: Path | None) -> dict[str, Preset]:
    card = card_of(start, spec.attribute)
    if card and card.smooth_start:
        raise BadInput(f"{start} starts from a smooth fill, which hides the stain; leave out --init")
    ours = PRESETS["compact"]
    own = {
        "architecture": architecture_of(spec, card) | UNERASED,
        "optimisation": ours.optimisation.changed(rate=RATE),
        "departures": ("The user's own network, with the examples and the loss of inkmend's cleaner.",),
    }
    return {"compact": Preset.model_validate(ours.model_dump(exclude={"widths"}) | own)}


class UserCleaningRecipe(CleaningRecipe[Preset]):
    def __init__(self, preset: Preset, setting: Setting, spec: Spec) -> None:
        self.spec, self._sides = spec, f"it trains on sides of {preset.side}"
        network, self.conventions = build_trainable(spec, preset.architecture)
        if self.conventions.erases:
            raise BadInput(f"{spec.name} must see the stain to learn to clean; leave out +input.fill")
        with users_code(spec, self._sides):
            start_training(network, self.conventions, spec, setting, preset.side)
        super().__init__(preset, setting, network)

    def cleaned(self, network: nn.Module, stained: Tensor, region: Tensor) -> Tensor:
        return self.conventions.call(network, stained, region)

    def step(self, rng: np.random.Generator, progress: float) -> Losses:
        with users_code(self.spec, self._sides):
            return super().step(rng, progress)

    def validate(self, network: nn.Module, paintings: Mapping[str, Painting]) -> Validation:
        with users_code(self.spec, self._sides):
            return super().validate(network, paintings)
