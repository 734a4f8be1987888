"""The damaged paintings on which the scripts beside this file measure, and what those scripts share.

`val` takes every other mask of each folder, and the development looks; `test` takes the rest, and the unseen
looks. Each painting is read at its own size.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from looks import DEVELOPMENT, UNSEEN, damaged

from inkmend.core.arrays import Hole, Image
from inkmend.core.seeds import rng_for
from inkmend.datasets.images import read_image, read_mask
from inkmend.datasets.listing import find_images


class Case(NamedTuple):
    name: str
    look: str
    shapes: str
    intact: Image
    damaged: Image
    hole: Hole


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("paintings", type=Path)
    parser.add_argument("split", choices=("val", "test"))
    parser.add_argument("--weights", type=Path, help="default: the shipped ones")
    return parser


def cases(paintings: Path, split: str, folders: list[Path]) -> Iterator[Case]:
    looks = UNSEEN if split == "test" else DEVELOPMENT
    masks = [path for folder in folders for path in list(find_images(folder).values())[split == "test" :: 2]]
    for index, (name, path) in enumerate(find_images(paintings / split).items()):
        image, rng, look = read_image(path), rng_for("detector", name), looks[index % len(looks)]
        mask = masks[rng.integers(len(masks))]
        cover = cv2.resize(
            read_mask(mask).astype(np.float32), image.shape[1::-1], interpolation=cv2.INTER_AREA
        )
        hole = cover > 0.5
        yield Case(name, look.__name__, mask.parent.name, image, damaged(rng, image, hole, look), hole)


def iou(found: Hole, truth: Hole) -> float:
    return float((found & truth).sum() / (found | truth).sum())
