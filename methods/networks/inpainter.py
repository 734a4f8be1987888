"""An inpainting network behind the method interface."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from inkmend.core.arrays import Image
from inkmend.core.networks.tensors import to_images
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.batching import AcceptedSizes, cropped, damaged_batch
from inkmend.methods.networks.card import Card, UserCheckpoint
from inkmend.methods.networks.checkpoint import from_card, has_card, load_checkpoint
from inkmend.methods.networks.state_dicts import fitted, read_state


class Inpainter:
    """`network(images, hole)` takes and returns RGB on 0..1, and blanks the hole, which is 1, its own way."""

    tracks = (Track.INPAINT,)

    def __init__(self, network: nn.Module, accepted_sizes: AcceptedSizes, device: torch.device | str) -> None:
        self.network, self.accepted_sizes, self.device = network, accepted_sizes, torch.device(device)

    @torch.no_grad()
    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        images, hole = damaged_batch(problems, self.device)
        seeds = [problem.seed for problem in problems]
        output = self.fill(self.accepted_sizes.padded(images), self.accepted_sizes.padded(hole), seeds)
        return to_images(cropped(output, images))

    def fill(self, images: Tensor, hole: Tensor, seeds: Sequence[int]) -> Tensor:
        return self.network(images, hole)


def load_inpainter(
    method: str, architecture: Any, generator: Any, weights: Path, device: str, under: str = ""
) -> tuple[Inpainter, Card | UserCheckpoint]:
    """A checkpoint of `bench train` states its architecture; in the authors' it is read from the shapes."""
    card: Card | UserCheckpoint
    if has_card(weights):
        network, card = load_checkpoint(weights, method, from_card(architecture, generator), device)
    else:
        state = read_state(weights, under)
        network = fitted(weights, method, state, lambda state: generator(architecture.of(state)), device)
        card = UserCheckpoint.of(network)
    return Inpainter(network, network.plan.accepted_sizes, device), card
