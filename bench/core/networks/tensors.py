"""Between the public arrays and the tensors that networks take."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from inkmend.core.arrays import Floats, Hole, Image


def image_batch(images: Sequence[Image], device: torch.device | str) -> Tensor:
    """N x 3 x H x W on 0..1, laid out channels-last, which is much the faster on a CPU."""
    return upload(np.stack(images), device).permute(0, 3, 1, 2).float() / 255


def plane_batch(planes: Sequence[Hole] | Sequence[Floats], device: torch.device | str) -> Tensor:
    """N x 1 x H x W floats; a hole is 1."""
    return upload(np.stack(planes), device)[:, None].float()


def upload(array: np.ndarray, device: torch.device | str) -> Tensor:
    """Unlike a plain copy, it does not wait for the work that a GPU has queued."""
    tensor = torch.from_numpy(array)
    return tensor if torch.device(device).type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


@cache
def channel_values(values: tuple[float, ...], device: torch.device, dtype: torch.dtype) -> Tensor:
    """1 x C x 1 x 1, made once: each copy to a GPU would wait for it, and cannot be part of a CUDA graph."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=dtype, device=device).view(1, -1, 1, 1)


@cache
def has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def to_images(batch: Tensor) -> list[Image]:
    """Clip and round N x 3 x H x W on 0..1 to 8 bits."""
    if not batch.isfinite().all():
        raise FloatingPointError("the network's output holds NaN or infinity")
    pixels = (batch.detach().float().clamp(0, 1) * 255).round().byte()
    return list(pixels.permute(0, 2, 3, 1).contiguous().cpu().numpy())
