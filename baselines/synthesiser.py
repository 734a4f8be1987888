"""A network that paints from a label map in one pass, behind the method interface."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from inkmend.baselines.labels import LabelReader, require_our_classes
from inkmend.core.arrays import Image, Labels
from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import to_images, upload
from inkmend.core.progress import note
from inkmend.core.records import Record
from inkmend.datasets.classes import Class
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.batching import cropped
from inkmend.methods.networks.card import Card
from inkmend.methods.networks.checkpoint import from_card, has_card, load_checkpoint
from inkmend.methods.networks.state_dicts import UserCheckpoint, fitted, read_state

Noise = Callable[[tuple[int, ...]], Tensor]  # standard normal values of a shape


class Painter(Protocol):
    @property
    def plan(self) -> Any: ...

    def condition(self, labels: Tensor, noise: Noise) -> Tensor:
        """From N x H x W class ids, all that the network is given."""

    def __call__(self, conditions: Tensor, /) -> Tensor:
        """RGB on 0..1."""


class Synthesiser:
    """It paints the whole image in every track, and never sees the known pixels; the harness composites."""

    tracks = tuple(Track)

    def __init__(self, network: Painter, labels: LabelReader) -> None:
        self.network, self.accepted_sizes = network, network.plan.accepted_sizes
        self.labels, self.device = labels, labels.device

    @torch.no_grad()
    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        pairs = zip(self.labels.read(problems), problems, strict=True)
        conditions = torch.cat([self._condition(labels, problem.seed) for labels, problem in pairs])
        return to_images(cropped(self.network(self.accepted_sizes.padded(conditions)), conditions))

    def _condition(self, labels: Labels, seed: int) -> Tensor:
        """Noise is drawn for each image on the CPU, so that neither batching nor the device alters it."""
        rng = np.random.default_rng(seed)
        return self.network.condition(
            upload(labels[None], self.device),
            lambda shape: upload(rng.standard_normal(shape, np.float32), self.device),
        )


def load_synthesiser(
    method: str,
    architecture: Any,
    generator: Any,
    options_type: type[Record],
    weights: Path,
    device: str,
    options: Mapping[str, str],
    guidance: GuidanceConfig,
) -> tuple[Synthesiser, Card | UserCheckpoint]:
    """`options_type` holds what the shapes in an authors' checkpoint do not tell."""
    labels, given = LabelReader(device, guidance), options_type.checked(options, f"options of {method}")
    if has_card(weights):
        if options:
            raise BadInput(f"{weights} states its own architecture; leave out +{min(options)}")
        network, card = load_checkpoint(weights, method, from_card(architecture, generator), device)
        return Synthesiser(network, labels), card
    state = read_state(weights)
    network = fitted(weights, method, state, lambda state: generator(architecture.of(state, given)), device)
    may_have_edges = network.plan.classes == len(Class) + 1 and "edges" in options_type.model_fields
    hint = ", or +edges=true if the last marks borders" if may_have_edges and "edges" not in options else ""
    require_our_classes(weights, network.plan.classes, hint)
    if "doublings" in options_type.model_fields and "doublings" not in options:
        note(f"{weights} is read as five doublings; add +doublings=6 if it was trained with six.")
    return Synthesiser(network, labels), UserCheckpoint.of(network)
