"""Between the public arrays and the tensors that networks take."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from inkmend.core.arrays import Floats, Hole, Image


def image_batch(images: Sequence[Image], device: torch.device | str) -> Tensor:
    """N x 3 x H x W on 0..1, laid out channels-last, which is much the faster on a CPU."""
    return torch.from_numpy(np.stack(images)).to(device).permute(0, 3, 1, 2).float() / 255


def plane_batch(planes: Sequence[Hole] | Sequence[Floats], device: torch.device | str) -> Tensor:
    """N x 1 x H x W floats; a hole is 1."""
    return torch.from_numpy(np.stack(planes)).to(device)[:, None].float()


def to_images(batch: Tensor) -> list[Image]:
    """Clip and round N x 3 x H x W on 0..1 to 8 bits."""
    if not batch.isfinite().all():
        raise FloatingPointError("the network's output holds NaN or infinity")
    pixels = (batch.detach().float().clamp(0, 1) * 255).round().byte()
    return list(pixels.permute(0, 2, 3, 1).contiguous().cpu().numpy())
