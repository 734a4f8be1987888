"""Measure the detector on paintings, mask shapes and looks of damage that training never sees.

    python recipes/detector/measure.py paintings test masks/maskclp masks/muralverse

Each painting is read at its own size, once intact and once damaged. `val` takes every other mask of each
folder, and the development looks; `test` takes the rest, and the unseen looks.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import torch
from looks import DEVELOPMENT, UNSEEN, Look, damaged
from scipy.stats import bootstrap

from inkmend.core.arrays import Hole, Image
from inkmend.core.seeds import rng_for
from inkmend.datasets.images import read_image, read_mask
from inkmend.datasets.listing import find_images
from inkmend.detect.losses import log_odds, marked
from inkmend.detect.strokes import Correction, Strokes, sample
from inkmend.methods.detection.network import load_network


class Case(NamedTuple):
    name: str
    look: str
    shapes: str
    intact: Image
    damaged: Image
    hole: Hole


def cases(paintings: Path, split: str, folders: list[Path], looks: Sequence[Look]) -> Iterator[Case]:
    masks = [path for folder in folders for path in list(find_images(folder).values())[split == "test" :: 2]]
    for index, (name, path) in enumerate(find_images(paintings / split).items()):
        image, rng, look = read_image(path), rng_for("detector", name), looks[index % len(looks)]
        mask = masks[rng.integers(len(masks))]
        cover = cv2.resize(
            read_mask(mask).astype(np.float32), image.shape[1::-1], interpolation=cv2.INTER_AREA
        )
        hole = cover > 0.5
        yield Case(name, look.__name__, mask.parent.name, image, damaged(rng, image, hole, look), hole)


def dabs(mistakes: Hole) -> Hole:
    """Five dabs of a brush 7 pixels wide, each on the widest mistake left, and free to spill over."""
    layer = np.zeros(mistakes.shape, np.uint8)
    depth = cv2.distanceTransform(mistakes.astype(np.uint8), cv2.DIST_L2, 3)
    for _ in range(5):
        _, deepest, _, centre = cv2.minMaxLoc(depth)
        if deepest > 1.5:  # nobody corrects a rim of one pixel
            cv2.circle(layer, centre, 3, (1,), cv2.FILLED)
            cv2.circle(depth, centre, 30, (0,), cv2.FILLED)
    return layer > 0


def iou(found: Hole, hole: Hole) -> float:
    return float((found & hole).sum() / (found | hole).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paintings", type=Path)
    parser.add_argument("split", choices=("val", "test"))
    parser.add_argument("masks", type=Path, nargs="+")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--strokes", type=int, default=0, help="also try strokes on the first N paintings")
    options = parser.parse_args()
    looks = UNSEEN if options.split == "test" else DEVELOPMENT
    network, rows, taught = load_network(torch.device("cpu"), options.weights), [], []
    for index, case in enumerate(cases(options.paintings, options.split, options.masks, looks)):
        intact, scores = (log_odds(network, image, case.name) for image in (case.intact, case.damaged))
        for sensitivity in (0.1, 0.3, 0.5, 0.7, 0.9):
            found, false = marked(scores, sensitivity), marked(intact, sensitivity).mean()
            rows.append((sensitivity, case.look, case.shapes, iou(found, case.hole), 100 * false))
        if index < options.strokes:
            found = marked(scores, 0.5)
            damage, sound = dabs(case.hole & ~found), dabs(found & ~case.hole)
            strokes = Strokes(damage & ~sound, sound & ~damage)
            Correction([sample(case.damaged, scores, strokes)]).correct(case.damaged, scores, case.name)
            after = strokes.overrule(marked(scores, 0.5))
            taught.append((iou(found, case.hole), iou(after, case.hole)))

    table = pd.DataFrame(rows, columns=["sensitivity", "look", "shapes", "IoU", "intact %"])
    summary = table.groupby("sensitivity").agg(
        median_iou=("IoU", "median"),
        mean_intact=("intact %", "mean"),
        median_intact=("intact %", "median"),
        most_intact=("intact %", "max"),
        paintings_over_2=("intact %", lambda shares: (shares > 2).sum()),
    )
    print(summary.round(3).to_string())
    default = table[table.sensitivity == 0.5]
    for column, statistic in (("IoU", np.median), ("intact %", np.mean)):
        low, high = bootstrap([default[column]], statistic, method="percentile", rng=0).confidence_interval
        print(f"{statistic.__name__} {column}, 95% interval: {low:.3f} to {high:.3f}")
    for group in ("look", "shapes"):
        print(default.groupby(group).IoU.agg(["median", "count"]).round(3).to_string())
    if taught:
        before, after = np.transpose(taught)
        print(f"With strokes: median IoU {np.median(before):.3f} to {np.median(after):.3f}")
        print(f"Worse by over 0.02 on {(after < before - 0.02).sum()} of {len(taught)}")


if __name__ == "__main__":
    main()
