"""Measure `bench detect --find stains` on real stains that are multiplied into paintings.

    python recipes/detector/measure_stains.py paintings test stains/test

A pixel counts as stained where it has lost over 8% of its light in any colour.
"""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from cases import iou, parser_for

from inkmend.core.seeds import rng_for
from inkmend.datasets.images import read_image
from inkmend.datasets.listing import find_images
from inkmend.detect.stains import density, join_bands, stained
from inkmend.masks.stains import absorbance_of
from inkmend.methods.cleaning.method import CleanerMethod

PAINTINGS, STAINS_EACH = 25, 8
DENSITY = 2  # times a stain's own


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("stains", type=Path)
    options = parser.parse_args()
    stains = [absorbance_of(read_image(path)) for path in find_images(options.stains).values()]
    layers = [np.exp(-DENSITY * absorbance) for absorbance in stains]
    layers = [layer for layer in layers if (layer.min(2) < 0.81).mean() >= 0.05]  # those that plainly show
    paintings = list(find_images(options.paintings / options.split).items())
    cleaner, rows = CleanerMethod(options.weights), []
    for name, path in paintings[:: max(len(paintings) // PAINTINGS, 1)]:
        clean, rng = read_image(path), rng_for("stains", name)
        light = np.ones(clean.shape, np.float32)
        for choice in rng.integers(len(layers), size=STAINS_EACH):
            height, width = layers[choice].shape[:2]
            top, left = rng.integers(np.subtract(clean.shape[:2], (height, width)))
            light[top : top + height, left : left + width] *= layers[choice]
        truth = cv2.GaussianBlur(light.min(2), (0, 0), 1.5) < 0.92
        pictures = clean, np.rint(clean * light).astype(np.uint8)
        readings = [(density(image, cleaner=cleaner), join_bands(image)) for image in pictures]
        for sensitivity in (0.1, 0.3, 0.5, 0.7, 0.9):
            false, found = (stained(densities, sensitivity) | joins for densities, joins in readings)
            rows.append((sensitivity, iou(found, truth), found[truth].mean(), 100 * false.mean()))
    table = pd.DataFrame(rows, columns=["sensitivity", "IoU", "recall", "clean painting marked, %"])
    print(table.groupby("sensitivity").agg(["median", "mean", "max"]).round(2).to_string())


if __name__ == "__main__":
    main()
