"""Measure the detector on paintings, mask shapes and looks of damage that training never sees.

    python recipes/detector/measure.py paintings test masks/maskclp masks/muralverse --strokes 50

The true hole ends where half of the paint is covered, and a proposal takes in the soft edge beyond that on
purpose. So IoU is given for the proposal, and for its core, before the edge is added. "Ink" is the darkest
3% of the pixels of an intact painting.
"""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from cases import Case, cases, iou, parser_for
from scipy.stats import bootstrap

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.detect.inputs import Strokes
from inkmend.detect.losses import log_odds, marked
from inkmend.detect.regions import with_soft_edge
from inkmend.detect.strokes import Lessons
from inkmend.methods.detection.network import load_network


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


def ink(image: Image) -> Hole:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return grey <= np.percentile(grey, 3)


def with_strokes(case: Case, scores: Floats) -> dict[str, float]:
    core = marked(scores, 0.5)
    damage, sound = dabs(case.hole & ~core), dabs(core & ~case.hole)
    strokes, lessons = Strokes(damage & ~sound, sound & ~damage), Lessons()
    lessons.learn(case.damaged, scores, strokes)
    taught = (lessons.corrected(case.damaged, scores, core, strokes) | strokes.damage) & ~strokes.sound
    return {"before": iou(core, case.hole), "after": iou(taught, case.hole)}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("masks", type=Path, nargs="+")
    parser.add_argument("--strokes", type=int, default=0, help="also try strokes on the first N paintings")
    options = parser.parse_args()
    network, rows, taught = load_network(torch.device("cpu"), options.weights), [], []
    for index, case in enumerate(cases(options.paintings, options.split, options.masks)):
        intact, scores = (log_odds(image, network=network) for image in (case.intact, case.damaged))
        for sensitivity in (0.2, 0.5, 0.8):
            core = marked(scores, sensitivity)
            found = with_soft_edge(case.damaged, core)
            false = with_soft_edge(case.intact, marked(intact, sensitivity))
            measures = {
                "recall": found[case.hole].mean(),
                "IoU": iou(found, case.hole),
                "core IoU": iou(core, case.hole),
                "intact %": 100 * false.mean(),
                "ink %": 100 * false[ink(case.intact)].mean(),
            }
            rows.append({"sensitivity": sensitivity, "name": case.name, "look": case.look, **measures})
        if index < options.strokes:
            taught.append(with_strokes(case, scores))

    table, columns = pd.DataFrame(rows), list(measures)
    print(table.groupby("sensitivity")[columns].agg(["median", "mean", "max"]).round(2).to_string())
    default = table[table.sensitivity == 0.5]
    for column, statistic in (("recall", np.median), ("core IoU", np.median), ("intact %", np.mean)):
        low, high = bootstrap([default[column]], statistic, method="percentile", rng=0).confidence_interval
        print(f"{statistic.__name__} {column}, 95% interval: {low:.3f} to {high:.3f}")
    print(default.groupby("look")[columns[:3]].median().round(2).to_string())
    print(default.nlargest(5, "ink %")[["name", "ink %", "intact %"]].round(2).to_string(index=False))
    if taught:
        before, after = pd.DataFrame(taught).T.to_numpy()
        print(f"With strokes: mean core IoU {before.mean():.3f} to {after.mean():.3f}")
        print(f"Worse by over 0.02 on {(after < before - 0.02).sum()} of {len(taught)}")


if __name__ == "__main__":
    main()
