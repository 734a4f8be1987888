"""The inpainting baselines' recipe, for a user's own network."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from inkmend.core.errors import BadInput, InkmendError
from inkmend.core.seeds import rng_for
from inkmend.core.user_files import describe_error, load_object
from inkmend.datasets.dataset import Painting
from inkmend.methods.networks.card import Card
from inkmend.methods.networks.smooth_start import SmoothStart
from inkmend.methods.specs import Spec
from inkmend.methods.training.inpainting import InpaintingRecipe
from inkmend.methods.training.phases import SCHEDULE, VGG, InpaintingPlan, small_presets
from inkmend.methods.training.plan import SCORED_SIDE
from inkmend.methods.training.recipe import Setting, Validation, validate_method
from inkmend.methods.user.conventions import Conventions
from inkmend.methods.user_network import NetworkMethod, build, card_of, load_weights, trained_options

RATE = 1.5e-3  # the lower of the baselines' two, at which all of them were stable


class Preset(InpaintingPlan):
    architecture: dict[str, str]  # the +KEY=VALUE options
    mixed_precision: bool = False  # off, since some layers, such as an FFT, have no bfloat16
    smooth_start: bool = False


def architecture_of(spec: Spec, start: Card | None) -> dict[str, str]:
    options = trained_options(start) | spec.options
    return {key: value for key, value in options.items() if key != "checkpoint.key"}


def presets(spec: Spec, start: Path | None, smooth_start: bool) -> dict[str, Preset]:
    card = card_of(start, spec.attribute)
    smooth_start = smooth_start or (card is not None and card.smooth_start)
    departures = ["The user's own network, with the recipe of inkmend's baselines.", SCHEDULE, VGG]
    if smooth_start:
        departures.append("It predicts the difference from a smooth fill over the local contrast.")
    return small_presets(
        Preset,
        ("perceptual", "style", "adversarial"),
        rate=RATE,
        architecture=architecture_of(spec, card),
        composited=True,
        average=0.99,
        smooth_start=smooth_start,
        departures=departures,
    )


class UserRecipe(InpaintingRecipe):
    preset: Preset

    def __init__(self, preset: Preset, setting: Setting, spec: Spec) -> None:
        self.spec = spec
        super().__init__(preset, setting)
        self.learn = self._learn  # a CUDA graph would freeze its branches and its random numbers

    def _network(self) -> nn.Module:
        spec, start, device = self.spec, self.setting.start, self.setting.device
        network, self.conventions = build_trainable(spec, self.preset.architecture)
        if not self.conventions.erases:  # it would be shown the paint that it is to guess
            raise BadInput(
                f"{spec.name} has +input.fill=none, and so cleans; add --track stains, or give a fill"
            )
        card = card_of(start, spec.attribute)
        if start and self.preset.smooth_start != (card is not None and card.smooth_start):
            raise BadInput(f"{start} keeps the start that it was trained with; leave out --smooth-start")
        if self.preset.smooth_start:
            network, self.conventions = (
                SmoothStart(network, self.conventions.call),
                Conventions(input_stride=1),
            )
        with self._users_code():
            start_training(network, self.conventions, spec, self.setting, SCORED_SIDE)
            if isinstance(network, SmoothStart) and not start:
                batch = self.crops.draw(self.preset.phases[0].batches, rng_for("calibration"), device)
                network.calibrate(batch.images, batch.hole)
        return network

    def _predict(self, images: Tensor, hole: Tensor) -> Tensor:
        with self.setting.autocast() if self.preset.mixed_precision else nullcontext():
            output = self.conventions.call(self.network, images, hole)
        return torch.lerp(images, output, hole) if self.preset.composited else output

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        with self._users_code():
            return super().step(rng, progress)

    def validate(self, network: Any, paintings: Mapping[str, Painting]) -> Validation:
        method = NetworkMethod(network, self.conventions, self.setting.device, self.spec.name, checked=True)
        with self._users_code():
            return validate_method(method, paintings)

    def _users_code(self) -> AbstractContextManager[None]:
        sides = " and ".join(map(str, sorted({phase.batches.side for phase in self.preset.phases})))
        return users_code(self.spec, f"it trains on sides of {sides} and is validated on {SCORED_SIDE}")


def build_trainable(spec: Spec, architecture: Mapping[str, str]) -> tuple[nn.Module, Conventions]:
    assert spec.file
    network, conventions = build(
        load_object(spec.file, spec.attribute), {**architecture, **spec.options}, spec.name
    )
    conventions.check_arguments(network, spec.name)
    if not any(weight.requires_grad for weight in network.parameters()):
        raise BadInput(f"{spec.name} has no parameters to train")
    return network, conventions


def start_training(
    network: nn.Module, conventions: Conventions, spec: Spec, setting: Setting, side: int
) -> None:
    """Give it the weights to start from and its device, and try it on a picture of that `side`."""
    start = setting.start
    if start:
        load_weights(network, start, conventions)
    network.to(setting.device).eval()
    blank = torch.zeros(1, 3, side, side, device=setting.device)
    with torch.no_grad():
        if start and not card_of(start, spec.attribute):
            conventions.check_output(network, spec.name, blank)
        else:  # lazy layers take their shapes, and a fault shows now and not at the first validation
            conventions.call(network, blank, blank[:, :1])
    network.train()
    for layer in network.modules():
        if start and getattr(layer, "track_running_stats", False):  # a few crops would replace them
            layer.eval()


@contextmanager
def users_code(spec: Spec, sides: str) -> Iterator[None]:
    try:
        yield
    except (InkmendError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise BadInput(
            f"{spec.name} raised {describe_error(error)}; {sides}, "
            "which +input.stride=N pads to multiples of N"
        ) from error
