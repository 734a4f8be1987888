"""MAT (Li et al., CVPR 2022), called as its authors call it. The network is spandrel's; research use only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

# The package's public class has only the 512-pixel size, and not the noise inputs of the authors' files.
from spandrel_extra_arches.architectures.MAT.__arch.MAT import Generator
from torch.nn import functional as F

from inkmend.core.arrays import Image
from inkmend.core.networks.pretrained import MAT_PLACES, is_intact
from inkmend.core.networks.tensors import to_images
from inkmend.core.system.global_state import seed_generators
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.batching import cropped, enlarged, resized
from inkmend.methods.networks.card import UserCheckpoint
from inkmend.methods.networks.state_dicts import load_strictly, read_state, wrong_network

_LATENT = 512
_SIDES = (512, 256, 128)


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
        side = self.network.img_resolution
        images, hole = enlarged(problem, side)
        margins = (0, -hole.shape[3] % side, 0, -hole.shape[2] % side)
        # The margin counts as a hole, as the authors ask.
        signed, known = (
            F.pad(each, margins).contiguous().to(self.device) for each in (2 * images - 1, 1 - hole)
        )
        latent = torch.randn(1, _LATENT).to(self.device)
        noise = "const" if known.shape[2:] == (side, side) else "random"  # the stored noise has one size
        output = self.network(signed, known, latent, latent[:, :0], noise_mode=noise)
        return to_images(resized(cropped(output, images).cpu(), problem.hole.shape) / 2 + 0.5)[0]


def load(weights: Path, device: str) -> tuple[Mat, UserCheckpoint]:
    state = read_state(weights, "G_ema", "model")  # in the authors' pickle, and in spandrel's state dict
    sides = [side for side in _SIDES if f"synthesis.dec.Dec_{side}x{side}.conv0.bias" in state]
    if not sides:
        raise wrong_network(weights, "mat", "it has no generator")
    noisy = any(key.endswith("noise_strength") for key in state)
    network = Generator(_LATENT, 0, _LATENT, max(sides), 3, {"use_noise": noisy})
    load_strictly(network, weights, "mat", state)
    card = UserCheckpoint.of(network)
    if is_intact(weights, MAT_PLACES):
        card = replace(card, budget=f"by its authors, on Places ({MAT_PLACES.terms})")
    return Mat(network.to(device).eval(), torch.device(device)), card
