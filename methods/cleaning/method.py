"""The cleaner behind the method interface."""

from collections.abc import Sequence
from pathlib import Path

import torch

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.networks.tensors import image_batch, plane_batch
from inkmend.masks.stains import stained
from inkmend.methods.cleaning.network import Cleaner
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.batching import AcceptedSizes, cropped
from inkmend.methods.networks.card import Card
from inkmend.methods.networks.checkpoint import load_checkpoint
from inkmend.methods.networks.small_unet import STRIDE
from inkmend.methods.registry import shipped_weights

_SIZES = AcceptedSizes(STRIDE)


class CleanerMethod:
    tracks = (Track.STAINS,)

    def __init__(self, weights: Path | None = None, device: torch.device | str = "cpu") -> None:
        """Without `weights`, the shipped ones."""
        self.device = torch.device(device)
        self.network, self.card = load_checkpoint(
            weights or shipped_weights("cleaner"),
            "cleaner",
            lambda card: Cleaner(card.settings["widths"]),
            self.device,
        )

    def absorbance(self, image: Image, region: Hole) -> Floats:
        """Height x width x 3, and 0 outside the region. The paint is `image * exp(absorbance)`."""
        return self._absorbances([image], [region])[0]

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        images = [problem.damaged for problem in problems]
        found = self._absorbances(images, [problem.hole for problem in problems])
        return [stained(image, -absorbance) for image, absorbance in zip(images, found, strict=True)]

    @torch.no_grad()
    def _absorbances(self, images: Sequence[Image], regions: Sequence[Hole]) -> Floats:
        batch, marked = image_batch(images, self.device), plane_batch(regions, self.device)
        found = cropped(self.network.absorbance(_SIZES.padded(batch), _SIZES.padded(marked)), batch)
        if not found.isfinite().all():
            raise FloatingPointError("the network's output holds NaN or infinity")
        return (found * marked).permute(0, 2, 3, 1).contiguous().cpu().numpy()


def load(weights: Path, device: str) -> tuple[CleanerMethod, Card]:
    method = CleanerMethod(weights, device)
    return method, method.card
