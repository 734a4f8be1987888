"""Selecting a whole loss with a click, by Segment Anything 2.1 (Ravi et al. 2024).

view = ClickSelector().embed(image)  # seconds
hole = view.select([Click(120, 80), Click(150, 95, adds=False)])  # a tenth of a second
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.errors import BadInput, require_library
from inkmend.core.networks.backbones import frozen, standardise
from inkmend.core.networks.pretrained import SAM2, fetch
from inkmend.core.networks.tensors import image_batch
from inkmend.datasets.images import resize_image
from inkmend.detect.regions import Regions, touching, with_soft_edge

SIDE = 1024  # every view is resized to this square, so a larger one shows the network no more
_MASK_SIDE = 256  # of the network's answer
_SIZE_BONUS = 0.1  # of expected IoU: between two masks nearly as good, the larger is the whole loss
_LARGEST_GAP = 0.02  # share of a loss; smaller islands in it are closed

Point = tuple[int, int]  # row and column


class Click(NamedTuple):
    x: float  # in pixels of the view
    y: float
    adds: bool = True  # or else it takes away


class ClickSelector:
    def __init__(self, device: torch.device | str = "cpu") -> None:
        """Downloads the network (156 MB) the first time, unless within `pretrained.offline()`."""
        require_library("transformers", "select", "selecting with a click")
        path, self.device = fetch(SAM2), torch.device(device)

        from transformers import Sam2Config, Sam2Model

        network = Sam2Model(Sam2Config())  # the defaults are those of Hiera-T
        with safe_open(path, "pt") as file:  # it also holds the parts that follow an object through a video
            network.load_state_dict({key: file.get_tensor(key) for key in network.state_dict()})
        self.network = frozen(network, self.device)

    @torch.inference_mode()
    def embed(self, image: Image) -> "View":
        batch = image_batch([resize_image(image, SIDE, SIDE)], self.device)
        return View(self.network, image, self.network.get_image_embeddings(standardise(batch)))


class View:
    def __init__(self, network: Any, image: Image, embeddings: list[Tensor]) -> None:
        self.network, self.image, self.embeddings = network, image, embeddings
        self._loss_at = lru_cache(maxsize=64)(self._find_loss)  # so that a further click costs only its own

    def select(self, clicks: Sequence[Click]) -> Hole:
        """The losses under all the clicks so far that add, with their soft edges, less what is taken away.

        Each click that adds is asked alone: given several flakes at once, the network selects the wall.
        """
        height, width = self.image.shape[:2]
        for x, y, _ in clicks:
            if not (0 <= x < width and 0 <= y < height):
                raise BadInput(f"the click at x={x}, y={y} lies outside the view of {width}x{height} pixels.")
        latest = {(int(y), int(x)): adds for x, y, adds in clicks}
        hole = np.zeros((height, width), bool)
        for point in (point for point, adds in latest.items() if adds):
            spared: tuple[Point, ...] = ()
            for other in (other for other, adds in latest.items() if not adds):
                if self._loss_at(point, spared)[other]:
                    spared = (*spared, other)
            hole |= self._loss_at(point, spared)
        return hole

    def _find_loss(self, point: Point, spared: tuple[Point, ...]) -> Hole:
        added, removed = np.zeros((2, *self.image.shape[:2]), bool)
        added[point] = True
        for other in spared:
            removed[other] = True
        masks, quality = self._candidates(point, spared)
        ranks = np.argsort(np.argsort([mask.sum() for mask in masks]))
        obeyed = np.array([2 * mask[point] - mask[removed].sum() for mask in masks])
        ground = np.array(
            [mask.mean() > 0.5 for mask in masks]
        )  # which a click that just misses would select
        hole = masks[np.argmax(obeyed - ground + quality + _SIZE_BONUS * ranks)]
        for other in spared:
            if hole[other]:  # the network insists, so the smallest thing there is cut out
                hole = hole & ~min(self._candidates(other, (point,))[0], key=np.count_nonzero)
        hole = touching(hole | added, added)
        gaps = Regions(~hole)
        hole |= gaps.chosen((gaps.areas < _LARGEST_GAP * hole.sum()) & (gaps.sums(removed) == 0))
        reach = 2 + min(max(hole.shape) // _MASK_SIDE, 8)
        return with_soft_edge(self.image, hole, reach) & ~removed

    @torch.inference_mode()
    def _candidates(self, point: Point, spared: tuple[Point, ...]) -> tuple[list[Hole], Floats]:
        """Three masks, and the IoU that the network expects of each."""
        (height, width), device = self.image.shape[:2], self.embeddings[0].device
        points = [[(x + 0.5) * SIDE / width, (y + 0.5) * SIDE / height] for y, x in (point, *spared)]
        answer = self.network(
            image_embeddings=self.embeddings,
            input_points=torch.tensor([[points]], device=device),
            input_labels=torch.tensor([[[1] + [0] * len(spared)]], device=device),
        )
        masks = [cv2.resize(each, (width, height)) > 0 for each in answer.pred_masks[0, 0].cpu().numpy()]
        return masks, answer.iou_scores[0, 0].cpu().numpy()
