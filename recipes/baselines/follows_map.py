"""Does a synthesis network follow its label map? Its mIoU with each image's own map, and with the others'.

python recipes/baselines/follows_map.py DATASET spade clade oasis sdm
"""

import sys

import numpy as np
import torch

from inkmend.core.seeds import derive_seed
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.classes import Class
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.guidance.segmenter import load_segmenter
from inkmend.methods.interface import Track, make_problem
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.metrics.sets import mean_iou

SIDE = 256


def one_hot(maps: list[np.ndarray]) -> np.ndarray:
    return np.eye(len(Class), dtype=np.uint8)[np.stack(maps).reshape(len(maps), -1)]


def main(folder: str, *methods: str) -> None:
    dataset, device = open_dataset(folder, "test"), torch.device("cpu")
    names = {dataset.group(name): name for name in dataset.names}.values()  # one image of each painting
    guide, segmenter = Guide(device), load_segmenter(device)
    problems = []
    for name in names:
        image = dataset.load(name, SIDE).image
        hole = np.ones((SIDE, SIDE), bool)
        problems.append(make_problem(Track.SYNTHESIS, image, hole, guide.read(image), derive_seed(0, name)))
    maps = one_hot([problem.guidance.semantic for problem in problems if problem.guidance])

    print(f"{len(problems)} paintings\nmethod,own map,another's map,ratio")
    for method in methods:
        restorer = load_restorer(parse_spec(method), lambda: "cpu")
        readings = one_hot([segmenter.segment(restorer.restore([each])[0]) for each in problems])
        own = sum(given.T.astype(float) @ read for given, read in zip(maps, readings, strict=True))
        others = maps.sum(0).T.astype(float) @ readings.sum(0) - own  # every pair of different images
        right, wrong = mean_iou(np.array([own])), mean_iou(np.array([others]))
        print(f"{method},{right:.3f},{wrong:.3f},{right / wrong:.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
