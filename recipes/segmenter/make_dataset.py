"""Turn the model-labelled boxes beside this file into a data set for `bench train segmenter`.

Usage: python make_dataset.py PAINTINGS OUT, where PAINTINGS holds the train/ and val/ folders that they name.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from inkmend.datasets.classes import UNLABELLED, Class
from inkmend.datasets.images import read_image, write_image
from inkmend.datasets.listing import find_images


def make_split(paintings: Path, boxes: pd.DataFrame, out: Path) -> None:
    paths = find_images(paintings)
    # Where boxes overlap, as a figure does its boat, the smaller is drawn last.
    boxes = boxes.assign(area=(boxes.right - boxes.left) * (boxes.bottom - boxes.top))
    for name, rows in boxes.sort_values("area", ascending=False, kind="stable").groupby("image"):
        image = read_image(paths[str(name)])
        height, width = image.shape[:2]
        labels = np.full((height, width), UNLABELLED, np.uint8)
        for box in rows.to_dict("records"):
            top, bottom = (round(box[edge] * height / 100) for edge in ("top", "bottom"))
            left, right = (round(box[edge] * width / 100) for edge in ("left", "right"))
            labels[top:bottom, left:right] = Class[box["class"].upper()]
        write_image(out / "images" / f"{name}.png", image)
        write_image(out / "labels" / f"{name}.png", labels)


if __name__ == "__main__":
    root, target = map(Path, sys.argv[1:])
    for split in ("train", "val"):
        make_split(root / split, pd.read_csv(Path(__file__).with_name(f"boxes-{split}.csv")), target / split)
