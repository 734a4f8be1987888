"""Reading the semantic map, sketch and style from a whole scan, in bounded memory."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Image, Labels
from inkmend.core.backbones import resnet50
from inkmend.core.tensors import image_batch
from inkmend.datasets.images import centre_square, resize_labels
from inkmend.datasets.scans import strips
from inkmend.methods.guidance.attributes import style_features
from inkmend.methods.guidance.segmenter import SIDE, load_segmenter
from inkmend.methods.guidance.sketch import xdog

_SKETCH_CONTEXT = 16  # more than the radius of XDoG's filters


def require_networks(device: str, semantic: bool, style: bool) -> None:
    """So that missing weights are reported before any work."""
    if semantic:
        load_segmenter(torch.device(device))
    if style:
        resnet50(torch.device(device))


def semantic_map(image: Image, device: str) -> Labels:
    # The segmenter reads at a fixed size, but would hold 15 scores for every pixel that it is given.
    scale = min(1, 2 * SIDE / min(image.shape[:2]))
    small = np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    return resize_labels(load_segmenter(torch.device(device)).segment(small), *image.shape[:2])


def sketch_map(image: Image, device: str) -> NDArray[np.uint8]:
    sketch = np.empty(image.shape[:2], np.uint8)
    for rows in strips(image.shape):
        top = max(rows.start - _SKETCH_CONTEXT, 0)
        lines = xdog(image_batch([image[top : rows.stop + _SKETCH_CONTEXT]], device))[0, 0]
        sketch[rows] = (255 * lines[rows.start - top : rows.stop - top]).round().byte().cpu().numpy()
    return sketch


def style_of(image: Image, device: str) -> Floats:
    """Of the centre square, since a scroll squeezed into a square looks like no painting."""
    return style_features(image_batch([centre_square(image, SIDE)], device))[0].cpu().numpy()
