"""Loading an inpainting baseline, from `bench train` or from its authors."""

from pathlib import Path
from typing import Any

from inkmend.methods.networks.card import Card
from inkmend.methods.networks.checkpoint import from_card, has_card, load_checkpoint
from inkmend.methods.networks.inpainter import Inpainter
from inkmend.methods.networks.state_dicts import UserCheckpoint, fitted, read_state


def load_inpainter(
    method: str, architecture: Any, generator: Any, weights: Path, device: str, under: str | None = None
) -> tuple[Inpainter, Card | UserCheckpoint]:
    """A checkpoint of `bench train` states its architecture; in the authors' it is read from the shapes."""
    card: Card | UserCheckpoint
    if has_card(weights):
        network, card = load_checkpoint(weights, method, from_card(architecture, generator), device)
    else:
        state = read_state(weights, method, under)
        network = fitted(weights, method, state, lambda state: generator(architecture.of(state)), device)
        card = UserCheckpoint.of(network)
    return Inpainter(network, network.plan.sides, device), card
