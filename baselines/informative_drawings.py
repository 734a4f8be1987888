"""The released Informative Drawings generator as a sketch extractor. It takes RGB on 0..1, and no depth."""

from pathlib import Path

from inkmend.methods.guidance.sketch import Extractor
from inkmend.methods.networks.state_dicts import State, depth, fitted, read_state
from inkmend.methods.sketching.generator import Architecture, Generator


def _build(state: State) -> Generator:
    blocks = depth(state, "model2.{}.conv_block.1.weight")
    return Generator(3, 1, Architecture(width=len(state["model0.1.weight"]), blocks=blocks))


def load(weights: Path, device: str) -> Extractor:
    network = fitted(weights, "informative-drawings", read_state(weights), _build, device)
    return Extractor(lambda images: network(images).sigmoid())
