"""LaMa (Suvorov et al., WACV 2022): big-lama, or the same with fewer blocks. The network is spandrel's."""

from dataclasses import replace
from pathlib import Path

import torch
from spandrel.architectures.LaMa import LaMa
from torch import Tensor, nn

from inkmend.core.networks.pretrained import BIG_LAMA, is_intact
from inkmend.methods.networks.batching import AcceptedSizes
from inkmend.methods.networks.card import UserCheckpoint
from inkmend.methods.networks.inpainter import Inpainter
from inkmend.methods.networks.state_dicts import State, depth, fitted, read_state

_FIRST_BLOCK, _MOST_BLOCKS = 5, 18
# Where the generator lies in the authors' checkpoint, in their TorchScript export, and in conversions.
_PLACES = ("state_dict.generator", "model.generator", "generator")


class Generator(nn.Module):
    """spandrel's network under the keys of the authors' generator."""

    def __init__(self, blocks: int = _MOST_BLOCKS) -> None:
        super().__init__()
        self.model = LaMa(in_nc=4, out_nc=3).model.model
        del self.model[_FIRST_BLOCK + blocks : _FIRST_BLOCK + _MOST_BLOCKS]

    def forward(self, images: Tensor, hole: Tensor) -> Tensor:
        return self.model(torch.cat([images * (1 - hole), hole], 1))


def _build(state: State) -> Generator:
    return Generator(depth(state, "model.{}.conv1.bn_l.weight", _FIRST_BLOCK))


def load(weights: Path, device: str) -> tuple[Inpainter, UserCheckpoint]:
    # The authors' file also holds the discriminator and the networks of the losses.
    state = read_state(weights, *_PLACES)
    if "model.model.1.bn_l.weight" in state:  # spandrel's wrapper
        state = {key.removeprefix("model."): value for key, value in state.items()}
    network = fitted(weights, "lama", state, _build, device)
    card = UserCheckpoint.of(network)
    if is_intact(weights, BIG_LAMA):
        card = replace(card, budget="by its authors, on Places")
    return Inpainter(network, AcceptedSizes(8, least=16), device), card
