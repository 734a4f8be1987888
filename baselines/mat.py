"""MAT (Li et al., CVPR 2022), called as its authors call it. The network is spandrel's; research use only."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

# The package's public class has only the 512-pixel size, and not the noise inputs of the authors' files.
from spandrel_extra_arches.architectures.MAT.__arch.MAT import Generator
from torch.nn import functional as F

from inkmend.core.arrays import Image
from inkmend.core.networks.tensors import to_images
from inkmend.core.system.global_state import seed_generators
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.batching import cropped, damaged_batch
from inkmend.methods.networks.state_dicts import (
    UserCheckpoint,
    below,
    load_strictly,
    read_tensors,
    wrong_network,
)

_LATENT = 512
_SIDES = (512, 256, 128)
# Where the generator lies in the authors' pickle, in spandrel's state dict, and in a copy of its tensors.
_PLACES = ("G_ema.", "model.", "")


@dataclass
class Mat:
    network: Generator
    device: torch.device

    tracks = (Track.INPAINT,)

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        """One at a time: its dropout stays on, and draws from the global generator."""
        return [self._restore(problem) for problem in problems]

    @torch.no_grad()
    def _restore(self, problem: Problem) -> Image:
        seed_generators(problem.seed)
        images, hole = damaged_batch([problem], self.device)
        side = self.network.img_resolution
        margins = (0, -hole.shape[3] % side, 0, -hole.shape[2] % side)
        # The margin counts as a hole, as the authors ask.
        signed, known = (F.pad(each, margins).contiguous() for each in (2 * images - 1, 1 - hole))
        latent = torch.randn(1, _LATENT).to(self.device)
        noise = "const" if known.shape[2:] == (side, side) else "random"  # the stored noise has one size
        output = self.network(signed, known, latent, latent[:, :0], noise_mode=noise)
        return to_images(cropped(output, images) / 2 + 0.5)[0]


def load(weights: Path, device: str) -> tuple[Mat, UserCheckpoint]:
    tensors = read_tensors(weights)
    for place, side in ((place, side) for place in _PLACES for side in _SIDES):
        if f"{place}synthesis.dec.Dec_{side}x{side}.conv0.bias" in tensors:
            break
    else:
        raise wrong_network(weights, "mat", "it has no generator")
    state = below(tensors, place)
    noisy = any(key.endswith("noise_strength") for key in state)
    network = Generator(_LATENT, 0, _LATENT, side, 3, {"use_noise": noisy})
    load_strictly(network, weights, "mat", state)
    return Mat(network.to(device).eval(), torch.device(device)), UserCheckpoint.of(network)
