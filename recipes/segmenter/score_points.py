"""A segmenter's accuracy on the model-labelled points beside this file.

Usage: python score_points.py PAINTINGS [WEIGHTS], where PAINTINGS holds the val/ folder that they name.

Each painting that has no boxes got six points:
`rng_for("points", name).integers((width, height), size=(6, 2))`.
All were labelled, from the marked painting alone and before any segmenter had read it.
"""

import sys
from pathlib import Path

import pandas as pd
import torch

from inkmend.datasets.classes import Class
from inkmend.datasets.images import read_image
from inkmend.datasets.listing import find_images
from inkmend.methods.guidance.segmenter import load_segmenter
from inkmend.runs.uncertainty import mean_interval


def read_points(paintings: Path, weights: Path | None = None) -> pd.DataFrame:
    """The points, with the class that the segmenter reads at each."""
    points = pd.read_csv(Path(__file__).with_name("points-val.csv"))
    segmenter, paths = load_segmenter(torch.device("cpu"), weights), find_images(paintings / "val")
    maps = {name: segmenter.segment(read_image(paths[name])) for name in points.image.unique()}
    read = [maps[name][y, x] for name, x, y in zip(points.image, points.x, points.y, strict=True)]
    return points.assign(read=[Class(label).name.lower() for label in read])


if __name__ == "__main__":
    points = read_points(*map(Path, sys.argv[1:]))
    right = points["read"] == points["class"]
    # Points of one painting, and of its other crops, are not independent.
    low, high = mean_interval(right.to_numpy(float), pd.factorize(points.group)[0])
    shares = points["class"].value_counts(normalize=True)
    print(f"{len(points)} points in {points.image.nunique()} paintings ({points.group.nunique()} groups)")
    print(f"accuracy {right.mean():.1%} (95% interval {low:.1%} to {high:.1%})")
    print(f"always answering {shares.index[0]}: {shares.iloc[0]:.1%}")
    print(pd.crosstab(points["class"], points["read"], margins=True).to_string())
