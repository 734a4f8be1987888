"""The inpainting baselines' recipe, for a user's own network."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from inkmend.core.errors import BadInput, InkmendError
from inkmend.core.seeds import rng_for
from inkmend.core.user_files import describe_error, load_object
from inkmend.datasets.dataset import Painting
from inkmend.methods.networks.smooth_start import SmoothStart
from inkmend.methods.specs import Spec
from inkmend.methods.training.inpainting import InpaintingRecipe
from inkmend.methods.training.phases import SCHEDULE, VGG, InpaintingPlan, small_presets
from inkmend.methods.training.plan import SCORED_SIDE
from inkmend.methods.training.recipe import Setting, Validation, validate_method
from inkmend.methods.user.conventions import Conventions
from inkmend.methods.user_network import NetworkMethod, build, card_of, load_weights, trained_options


class Preset(InpaintingPlan):
    architecture: dict[str, str]  # the +KEY=VALUE options
    mixed_precision: bool = False  # off, since some layers, such as an FFT, have no bfloat16
    smooth_start: bool = False


def presets(spec: Spec, start: Path | None, smooth_start: bool) -> dict[str, Preset]:
    """At the lower of the baselines' two rates, at which all of them were stable."""
    card = card_of(start, spec.attribute)
    options = trained_options(card) | spec.options
    smooth_start = smooth_start or (card is not None and card.smooth_start)
    departures = ["The user's own network, with the recipe of inkmend's baselines.", SCHEDULE, VGG]
    if smooth_start:
        departures.append("It predicts the difference from a smooth fill over the local contrast.")
    return small_presets(
        Preset,
        ("perceptual", "style", "adversarial"),
        rate=1.5e-3,
        architecture={key: value for key, value in options.items() if key != "checkpoint.key"},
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
        assert spec.file
        target = load_object(spec.file, spec.attribute)
        network, self.conventions = build(target, self.preset.architecture | spec.options, spec.name)
        self.conventions.check_arguments(network, spec.name)
        if not any(weight.requires_grad for weight in network.parameters()):
            raise BadInput(f"{spec.name} has no parameters to train")
        card = card_of(start, spec.attribute)
        if start and self.preset.smooth_start != (card is not None and card.smooth_start):
            raise BadInput(f"{start} keeps the start that it was trained with; leave out --smooth-start")
        if self.preset.smooth_start:
            network, self.conventions = (
                SmoothStart(network, self.conventions.call),
                Conventions(input_stride=1),
            )
        if start:
            load_weights(network, start, self.conventions)
        network.to(device).eval()
        blank = torch.zeros(1, 3, SCORED_SIDE, SCORED_SIDE, device=device)
        with self._users_code(), torch.no_grad():
            if start and not card:
                self.conventions.check_output(network, spec.name, blank)
            else:  # lazy layers take their shapes, and a fault shows now and not at the first validation
                self.conventions.call(network, blank, blank[:, :1])
        network.train()
        for layer in network.modules():
            if start and getattr(layer, "track_running_stats", False):  # a few crops would replace them
                layer.eval()
        if isinstance(network, SmoothStart) and not start:
            batch = self.crops.draw(self.preset.phases[0].batches, rng_for("calibration"), device)
            with self._users_code():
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

    @contextmanager
    def _users_code(self) -> Iterator[None]:
        try:
            yield
        except (InkmendError, torch.OutOfMemoryError):
            raise
        except Exception as error:
            sides = " and ".join(map(str, sorted({phase.batches.side for phase in self.preset.phases})))
            raise BadInput(
                f"{self.spec.name} raised {describe_error(error)}; it trains on sides of {sides} and is "
                f"validated on {SCORED_SIDE}, which +input.stride=N pads to multiples of N"
            ) from error
