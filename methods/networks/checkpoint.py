"""Checkpoints: half-precision safetensors with their card in the header. Nothing is ever unpickled."""

import json
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.networks.backbones import frozen
from inkmend.core.outputs import atomic, write_text
from inkmend.core.records import Record
from inkmend.methods.networks.card import FORMAT, Card
from inkmend.methods.registry import Entry

Network = TypeVar("Network", bound=nn.Module)


_POWER_ITERATIONS = 5


@dataclass
class RandomWeights:
    """For timing alone: given to a network's `load` as its checkpoint, and handed back as its card."""

    preset: str
    settings: dict[str, Any]
    parameters: int = 0  # once the network is built
    budget: str = "none (random weights, for timing only)"
    sketcher: None = None

    @classmethod
    def of(cls, entry: Entry, preset: str) -> "RandomWeights":
        presets = pkgutil.resolve_name(entry.presets)
        if preset not in presets:
            raise unknown_name(f"preset of {entry.name}", preset, presets)
        return cls(preset, presets[preset].model_dump(mode="json"))

    @torch.no_grad()
    def fill(self, network: Network) -> Network:
        """Mend what only training would: layers of zeros, which flatter a GPU, and spectral norms."""
        for weight in network.parameters():
            if weight.ndim > 1 and not weight.any():
                nn.init.normal_(weight, std=0.1 / weight[0].numel() ** 0.5)
        for layer in network.modules():
            if hasattr(layer, "weight_u"):  # with its vectors left random, the output overflows
                weight = layer.get_parameter("weight_orig")
                u, v = layer.get_buffer("weight_u"), layer.get_buffer("weight_v")
                for _ in range(_POWER_ITERATIONS):
                    nn.functional.normalize(u @ weight.flatten(1), dim=0, out=v)
                    nn.functional.normalize(weight.flatten(1) @ v, dim=0, out=u)
        self.parameters = sum(weight.numel() for weight in network.parameters())
        return network


def _cast(value: Tensor, precision: torch.dtype) -> Tensor:
    return value.to(precision) if value.is_floating_point() else value


def save_checkpoint(path: Path, network: nn.Module, card: Card, half: bool = True) -> None:
    """Write the weights, and beside them the card as Markdown. A user's network may not survive `half`."""
    state = {  # copies, since safetensors refuses tied weights
        key: _cast(value.cpu(), torch.half if half else value.dtype).contiguous().clone()
        for key, value in network.state_dict().items()
    }
    with atomic(path) as partial:
        partial.write_bytes(save(state, metadata={"inkmend": card.model_dump_json()}))
    write_text(path.with_suffix(".md"), card.markdown())


def has_card(path: Path | RandomWeights) -> bool:
    """Whether `bench train` wrote the file."""
    if isinstance(path, RandomWeights):
        return True
    try:
        with safe_open(path, "pt") as file:
            return "inkmend" in (file.metadata() or {})
    except (SafetensorError, OSError):
        return False


def read_card(path: Path, method: str) -> Card:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["inkmend"])
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise BadInput(f"{path} is cut off, or is not a checkpoint written by `bench train`") from error
    if header.get("format", 0) > FORMAT:
        raise BadInput(f"{path} was written by a newer inkmend; upgrade to read it")
    card = Card.checked(header, f"the card in {path}")
    if card.method != method:
        raise BadInput(f"{path} holds weights for {card.method}, not {method}")
    if card.steps < 1:
        raise BadInput(f"{path} is untrained, and an untrained network is never scored")
    return card


def read_weights(path: Path) -> dict[str, Tensor]:
    return {key: _cast(value, torch.float) for key, value in load_file(path).items()}


def from_card(architecture: type[Record], generator: Callable[[Any], Network]) -> Callable[[Card], Network]:
    return lambda card: generator(architecture.model_validate(card.settings["architecture"]))


def load_checkpoint(
    path: Path | RandomWeights, method: str, build: Callable[[Card], Network], device: torch.device | str
) -> tuple[Network, Card]:
    if isinstance(path, RandomWeights):
        return frozen(path.fill(build(cast(Card, path))), torch.device(device)), cast(Card, path)
    card = read_card(path, method)
    try:
        with torch.device("meta"):
            network = build(card)
        network.load_state_dict(read_weights(path), assign=True)
    except (ValidationError, KeyError, RuntimeError) as error:
        raise BadInput(
            f"the weights in {path} do not fit the {method} network that its card describes"
        ) from error
    return frozen(network, torch.device(device)), card
