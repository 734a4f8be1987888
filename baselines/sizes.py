"""Bringing an image of any size to one that a network accepts."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Sides:
    """The heights and widths that a network accepts."""

    multiple: int
    least: int = 0  # itself a multiple

    def padded(self, maps: Tensor) -> Tensor:
        """Mirror the bottom and right edges, edge pixel included, as LaMa's authors do."""
        for axis in (-2, -1):
            side = maps.shape[axis]
            if extra := max(side + -side % self.multiple, self.least) - side:
                order = np.pad(np.arange(side), (0, extra), "symmetric")
                maps = maps.index_select(axis, torch.from_numpy(order).to(maps.device))
        return maps.contiguous(memory_format=torch.channels_last) if maps.dim() == 4 else maps
