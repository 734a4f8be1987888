"""The depth-sensitive sketch extractor: lines 1 to 4 of Algorithm 2."""

from pathlib import Path

import torch
from torch import Tensor, nn

from inkmend.methods.guidance.sketch import Extractor, darkening, to_grey
from inkmend.methods.networks.checkpoint import load_checkpoint
from inkmend.methods.sketching.depth import DepthHead, depth_reader
from inkmend.methods.sketching.generator import Generator
from inkmend.methods.sketching.presets import Preset

# The head start is about XDoG's curve: nearly white on bare paper, and half dark at a darkening of 0.07.
_PAPER_LOGIT = 3.0
_HALF_DARK = 0.07


def grey_and_depth(rgbd: Tensor) -> Tensor:
    """X of line 3, from RGB with the normalised depth as a fourth channel."""
    return torch.cat([to_grey(rgbd[:, :3]), rgbd[:, 3:]], 1)


class Sketcher(nn.Module):
    """It carries the depth head that it learnt with, if any, so that one file decides every sketch."""

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.head_start = preset.head_start
        self.generator = Generator(3 if preset.head_start else 2, 1, preset.architecture)
        self.head = DepthHead(preset.head_width) if preset.head_width else None
        if preset.head_start:
            for weight in self.generator.model4.parameters():
                nn.init.zeros_(weight)

    def forward(self, rgbd: Tensor) -> Tensor:
        planes = grey_and_depth(rgbd)
        if not self.head_start:
            return self.generator(planes).sigmoid()
        lines = darkening(planes[:, :1]) / _HALF_DARK
        inputs = torch.cat([planes, lines], 1).contiguous(memory_format=torch.channels_last)
        return (_PAPER_LOGIT * (1 - lines) + self.generator(inputs)).sigmoid()


def load(weights: Path, device: str) -> Extractor:
    network, _ = load_checkpoint(
        weights, "sketcher", lambda card: Sketcher(Preset.model_validate(card.settings)), torch.device(device)
    )
    return Extractor(network, depth_reader(network.head, torch.device(device)))
