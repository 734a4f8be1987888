"""Texture transfer behind the method interface: tone and strokes from TCSMAF, texture from the image."""

from collections.abc import Sequence
from pathlib import Path

from inkmend.core.arrays import Image
from inkmend.methods.interface import Method, Problem, Track, composite
from inkmend.methods.networks.card import Card
from inkmend.methods.texture.transfer import add_texture, blocks_over


class TextureTransfer:
    tracks = (Track.INPAINT,)

    def __init__(self, network: Method) -> None:
        self.network = network

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        outputs = []
        for problem, smooth in zip(problems, self.network.restore(problems), strict=True):
            outputs.append(composite(problem.damaged, problem.hole, smooth))
            for corner in blocks_over(problem.hole):
                add_texture(outputs[-1], problem.hole, problem.hole, corner, problem.seed)
        return outputs


def load(weights: Path, device: str) -> tuple[TextureTransfer, Card]:
    from inkmend.methods.tcsmaf import network as tcsmaf  # imports torch, which other methods do without

    network, card = tcsmaf.load(weights, device)
    return TextureTransfer(network), card
