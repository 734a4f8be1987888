"""Crops that teach a network to paint from its semantic map: a wide hole, and no sketch in it.

In a painting the paint around a hole foretells its class, so a network can do without the map. Half of these
holes are therefore filled from another painting, with that one's labels.
"""

import numpy as np
import torch
from torch import Tensor

from inkmend.core.networks.tensors import upload
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.training.crops import Batch, Crops
from inkmend.methods.training.plan import Batches


def repainted(batch: Batch, count: int, crops: Crops, plan: Batches, rng: np.random.Generator) -> Batch:
    """`batch` with its last `count` crops replaced."""
    assert batch.labels is not None
    device, kept = batch.images.device, len(batch.images) - count
    windows = [crops.class_window(rng, plan.side) for _ in range(count)]
    donors, labels = crops.cut(windows, plan, rng, device)
    assert labels is not None
    hole, moved = _wide_holes(count, plan.side, rng, device), rng.random(count) < 0.5
    hosts = upload(moved, device).view(-1, 1, 1, 1)
    # Seamless cloning: the donor's brushwork on a tone that meets the host's at the rim.
    gap = smooth_fill(batch.images[kept:] - donors, hole)
    images = torch.where(hosts, (donors + gap).clamp(0, 1), donors)
    labels = torch.where((hosts & (hole == 0))[:, 0], batch.labels[kept:], labels)
    sources = np.where(moved, batch.sources[kept:], [window.source for window in windows]).tolist()
    return Batch(
        torch.cat([batch.images[:kept], images]),
        torch.cat([batch.hole[:kept], hole]),
        batch.sources[:kept] + sources,
        torch.cat([batch.labels[:kept], labels]),
    )


def _wide_holes(count: int, side: int, rng: np.random.Generator, device: torch.device) -> Tensor:
    """From ellipses to boxes, half to nine tenths of the side across."""
    shapes = rng.uniform([-0.2, -0.2, 0.5, 0.5, 2], [0.2, 0.2, 0.9, 0.9, 6], (count, 5))
    y, x, height, width, power = upload(shapes, device).float()[..., None, None].split(1, 1)
    across = torch.linspace(-1, 1, side, device=device)
    return (
        ((across[:, None] - y) / height).abs() ** power + ((across - x) / width).abs() ** power < 1
    ).float()
