"""Reading the semantic map, sketch and style from a whole scan, in bounded memory."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.arrays import Floats, Hole, Image, Labels
from inkmend.core.networks.backbones import resnet50
from inkmend.core.networks.tensors import image_batch
from inkmend.datasets.images import centre_square, resize_labels
from inkmend.methods.guidance.attributes import style_features
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.guidance.segmenter import SIDE, load_segmenter
from inkmend.methods.guidance.sketch import Extractor
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.restore.damage import DamagedScan
from inkmend.restore.filling import Filler, ScanMaps
from inkmend.restore.jobs import ScanOptions
from inkmend.restore.preview import at_most
from inkmend.restore.tiles import Box, overlap, tiles_over

_DRAFT_METHOD = "tcsmaf"  # maps are read from a draft, and should not show borrowed texture as strokes
_SKETCH_TILE = 768
_DEPTH_SIDE = 518  # no depth model reads a larger short side


def require_networks(device: str, guidance: GuidanceConfig, semantic: bool, style: bool) -> None:
    """So that missing weights are reported before any work."""
    if semantic:
        load_segmenter(torch.device(device), guidance.segmenter)
    if style:
        resnet50(torch.device(device))


def draw_draft(image: Image, unknown: Hole, options: ScanOptions, device: str) -> None:
    """Fill what is `unknown`, in place, so that maps can be read there too."""
    if unknown.any():
        restorer = load_restorer(parse_spec(_DRAFT_METHOD), lambda: device)
        Filler(restorer, options.tile, options.seed).fill(
            image, unknown, unknown, None, "Drafting the losses"
        )


def completed_maps(damage: DamagedScan, options: ScanOptions, device: str) -> ScanMaps:
    """The user's maps; one that is missing is made as `bench guide` makes it.

    The sketch may be in colour, from `read_drawing`. A method that reads no maps needs only
    `ScanMaps.of_drawing`.
    """
    guidance, draft = options.guidance(), damage.scan.srgb()
    require_networks(device, guidance, semantic=damage.semantic is None, style=True)
    draw_draft(draft, damage.unknown, options, device)
    drawing = (
        sketch_map(draft, device, guidance.extractor(device)) if damage.sketch is None else damage.sketch
    )
    return replace(
        ScanMaps.of_drawing(drawing),
        semantic=semantic_map(draft, device, guidance) if damage.semantic is None else damage.semantic,
        style=style_of(draft, device),
        undrawn=damage.unknown if damage.sketch is None else None,
    )


def semantic_map(image: Image, device: str, guidance: GuidanceConfig) -> Labels:
    # The segmenter reads at a fixed size, but would hold 15 scores for every pixel that it is given.
    return resize_labels(
        load_segmenter(torch.device(device), guidance.segmenter).segment(at_most(image, 2 * SIDE)),
        *image.shape[:2],
    )


@torch.no_grad()
def sketch_map(image: Image, device: str, extractor: Extractor) -> NDArray[np.uint8]:
    """Tiles are faded into each other, since instance norm gives each its own contrast."""
    shape = image.shape[:2]
    depth = extractor.depth(image_batch([at_most(image, _DEPTH_SIDE)], device)) if extractor.depth else None
    sketch = np.zeros(shape, np.uint8)
    for tile in tiles_over(np.broadcast_to(np.True_, shape), _SKETCH_TILE):
        planes = image_batch([image[tile.shown]], device)
        if depth is not None:
            planes = torch.cat([planes, _enlarged(depth, shape, tile.shown)], 1)
        lines = 255 * extractor.draw(planes)[0, 0].cpu().numpy()[overlap(tile.shown, tile.kept)]
        opacity = tile.opacity()
        sketch[tile.kept] = np.rint(opacity * lines + (1 - opacity) * sketch[tile.kept])
    return sketch


def _enlarged(plane: Tensor, shape: tuple[int, ...], box: Box) -> Tensor:
    """`box` of what `plane` would be if it were enlarged to `shape`."""
    down, across = (
        (2 * torch.arange(span.start, span.stop).to(plane) + 1) / length - 1
        for span, length in zip(box, shape, strict=True)
    )
    grid = torch.stack(torch.meshgrid(across, down, indexing="xy"), 2)
    return F.grid_sample(plane, grid[None], padding_mode="border", align_corners=False)


def style_of(image: Image, device: str) -> Floats:
    """Of the centre square, since a scroll squeezed into a square looks like no painting."""
    return style_features(image_batch([centre_square(image, SIDE)], device))[0].cpu().numpy()
