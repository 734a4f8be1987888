"""Does a fill become the class that its map is repainted to? The segmenter reads the result.

    python recipes/ssgr/repaint_map.py paintings ssgr-map sdm real [--split val] [--picture FILE]

The middle quarter of a painting is a hole with no sketch. Its map is set to each common class in turn,
except the one that the hole has already. A case counts if that class is then the commonest in the hole.
`real` is no method: it pastes in one of the split's squares that hold most of the class.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from inkmend.core.arrays import Image, Labels
from inkmend.core.system.devices import resolve_device
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.classes import Class
from inkmend.datasets.dataset import fixed_sample
from inkmend.datasets.images import write_image
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.interface import Track, composite, make_problem
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec

SIDE, RIM = 256, 64
HOLE = np.pad(np.ones((SIDE - 2 * RIM,) * 2, bool), RIM)
COMMON = 0.05  # of all pixels in the split
DONORS = 10
PICTURED = 4


def donors(images: Sequence[Image], maps: Sequence[Labels], wanted: Class) -> list[Image]:
    """The images with the fullest squares of the class, each rolled so that its square lies in the hole."""
    found = []
    for image, labels in zip(images, maps, strict=True):
        shares = cv2.blur((labels == wanted).astype(np.float32), (SIDE - 2 * RIM,) * 2)[RIM:-RIM, RIM:-RIM]
        top, left = divmod(int(shares.argmax()), len(shares))
        found.append((shares.max(), np.roll(image, (RIM - top, RIM - left), (0, 1))))
    return [image for _, image in sorted(found, key=lambda each: -each[0])[:DONORS]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--split", default="test")
    parser.add_argument("--limit", type=int, help="paintings, with one image of each")
    parser.add_argument("--classes", nargs="+", type=lambda name: Class[name.upper()])
    parser.add_argument("--picture", type=Path, help="a row a method and painting, and a column a class")
    options = parser.parse_args()

    device, dataset = resolve_device("auto"), open_dataset(options.dataset, options.split)
    guide, images = Guide(device), {name: dataset.load(name, SIDE).image for name in dataset.names}
    maps = [guide.segmenter.segment(image) for image in images.values()]
    shares = np.bincount(np.ravel(maps), minlength=len(Class)) / np.size(maps)
    classes = options.classes or [each for each in Class if shares[each] >= COMMON]
    real = {each: donors(list(images.values()), maps, each) for each in classes}
    names = fixed_sample({dataset.group(name): name for name in dataset.names}.values(), options.limit)
    guidance = [guide.read(images[name]) for name in names]

    rows, strips = [], []
    for method in options.methods:
        restorer = None if method == "real" else load_restorer(parse_spec(method), lambda: str(device))
        for seed, (name, own) in enumerate(zip(names, guidance, strict=True)):
            image = images[name]
            repainted = (
                replace(own, semantic=np.where(HOLE, np.uint8(c), own.semantic), undrawn=HOLE)
                for c in classes
            )
            outputs = (
                restorer.restore([make_problem(Track.GUIDED, image, HOLE, each, seed) for each in repainted])
                if restorer
                else [real[c][seed % len(real[c])] for c in classes]
            )
            results = [composite(image, HOLE, output) for output in outputs]
            before, *after = (
                np.bincount(labels[HOLE]).argmax()
                for labels in [own.semantic, *map(guide.segmenter.segment, results)]
            )
            rows += [
                (method, c.name.lower(), read == c)
                for c, read in zip(classes, after, strict=True)
                if c != before
            ]
            strips += [np.hstack([image, *results])] * (seed < PICTURED)
    cases = pd.DataFrame(rows, columns=["method", "class", "obeyed"])
    print(f"{len(names)} paintings;", ", ".join(f"{c.name.lower()} {shares[c]:.1%}" for c in classes))
    for title, statistic in (("Obeyed", "mean"), ("Cases", "count")):
        table = cases.pivot_table("obeyed", "method", "class", statistic, margins=True)
        print(title, table.iloc[:-1].round(2).to_string(), sep="\n")
    if options.picture:
        write_image(options.picture, np.vstack(strips))


if __name__ == "__main__":
    main()
