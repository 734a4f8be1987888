"""TCSMAF behind the method interface."""

from collections.abc import Sequence
from pathlib import Path

import torch

from inkmend.core.arrays import Image
from inkmend.core.tensors import to_images
from inkmend.methods.batching import cropped, damaged_batch, padded
from inkmend.methods.card import Card
from inkmend.methods.checkpoint import load_checkpoint
from inkmend.methods.interface import Problem, Track
from inkmend.methods.tcsmaf.network import Generator
from inkmend.methods.tcsmaf.presets import Architecture


class Tcsmaf:
    tracks = (Track.INPAINT,)

    def __init__(self, network: Generator, device: torch.device) -> None:
        self.network, self.device = network, device

    @torch.no_grad()
    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        images, hole = damaged_batch(problems, self.device)
        multiple = self.network.plan.multiple
        return to_images(cropped(self.network(padded(images, multiple), padded(hole, multiple)), images))


def load(weights: Path, device: str) -> tuple[Tcsmaf, Card]:
    def build(card: Card) -> Generator:
        return Generator(Architecture.model_validate(card.settings["architecture"]))

    network, card = load_checkpoint(weights, "tcsmaf", build, torch.device(device))
    return Tcsmaf(network, torch.device(device)), card
