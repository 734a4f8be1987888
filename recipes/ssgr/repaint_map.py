"""Does a fill become the class that its map is repainted to? The segmenter reads the result.

    python recipes/ssgr/repaint_map.py paintings ssgr sdm [--split val] [--picture FILE]

The middle quarter of each painting is a hole with no sketch. Its map is set to each common class in turn,
except the one that the hole has already. A case counts if that class is then the commonest in the hole.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from inkmend.core.devices import resolve_device
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.classes import Class
from inkmend.datasets.dataset import fixed_sample
from inkmend.datasets.images import write_image
from inkmend.methods.contract import composite, pose
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.interface import Track
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec

SIDE = 256
COMMON = 0.05  # of all pixels
PICTURED = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--split", default="test")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--picture", type=Path, help="a row a method and painting, and a column a class")
    options = parser.parse_args()

    device, dataset = resolve_device("auto"), open_dataset(options.dataset, options.split)
    names = fixed_sample(list({dataset.group(name): name for name in dataset.names}.values()), options.limit)
    guide, images = Guide(device), [dataset.load(name, SIDE).image for name in names]
    maps = [guide.read(image) for image in images]
    shares = np.bincount(np.ravel([each.semantic for each in maps])) / (len(maps) * SIDE**2)
    classes = [Class(index) for index in np.flatnonzero(shares >= COMMON).tolist()]
    hole = np.pad(np.ones((SIDE // 2, SIDE // 2), bool), SIDE // 4)

    rows, strips = [], []
    for method in options.methods:
        restorer = load_restorer(parse_spec(method), lambda: str(device))
        for seed, (image, own) in enumerate(zip(images, maps, strict=True)):
            repainted = (
                replace(own, semantic=np.where(hole, np.uint8(c), own.semantic), undrawn=hole)
                for c in classes
            )
            outputs = restorer.restore([pose(Track.GUIDED, image, hole, each, seed) for each in repainted])
            results = [composite(image, hole, output) for output in outputs]
            before, *after = (
                np.bincount(labels[hole]).argmax()
                for labels in [own.semantic, *guide.segmenter.segment_all(results)]
            )
            rows += [
                (method, c.name.lower(), read == c)
                for c, read in zip(classes, after, strict=True)
                if c != before
            ]
            strips += [np.hstack([image, *results])] * (seed < PICTURED)
    cases = pd.DataFrame(rows, columns=["method", "class", "obeyed"])
    print(f"{len(names)} paintings;", ", ".join(f"{c.name.lower()} {shares[c]:.0%}" for c in classes))
    print(cases.pivot_table("obeyed", "method", "class", margins=True).iloc[:-1].round(2).to_string())
    if options.picture:
        write_image(options.picture, np.vstack(strips))


if __name__ == "__main__":
    main()
