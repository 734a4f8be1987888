"""How often intervals cover and equal methods are told apart. Run it for recipes/statistics.md's tables."""

import numpy as np
import pandas as pd

from inkmend.core.seeds import rng_for
from inkmend.core.tracks import Track
from inkmend.metrics.catalog import METRICS
from inkmend.metrics.sets import set_value
from inkmend.reports.leaderboard import Mark, rank
from inkmend.runs import statistics, uncertainty
from inkmend.runs.record import Cell, MethodRecord, MetricRecord

DESIGNS = {
    "8 paintings": [1] * 8,
    "32 paintings": [1] * 32,
    "200 paintings": [1] * 200,
    "24 paintings, 1 to 12 crops each": [*range(1, 13)] * 2,
    "8 paintings, 1 to 12 crops each": [1, 2, 2, 3, 4, 6, 8, 12],
    "4 paintings, 2 to 20 crops each": [2, 4, 6, 20],
}
SHAPES = {  # of a standard normal: the scores, and their true mean
    "normal": (lambda z: z, 0.0),
    "skewed": (lambda z: np.exp(0.7 * z), np.exp(0.7**2 / 2)),
}
CELL = Cell(mask_kind="box", mask_ratio="20-30", masks_sha256="")


def units_of(design):
    return np.repeat(np.arange(len(DESIGNS[design])), DESIGNS[design])


def normal(rng, units, *shape):
    """Half of the variance is shared by a painting's crops."""
    return (
        rng.normal(size=(units.max() + 1, *shape))[units] + rng.normal(size=(len(units), *shape))
    ) / 2**0.5


def mean_coverage(design, shape, trials):
    rng, units, (scores, truth) = rng_for(design, shape), units_of(design), SHAPES[shape]
    intervals = (uncertainty.mean_interval(scores(normal(rng, units)), units) for _ in range(trials))
    return np.mean([low <= truth <= high for low, high in intervals])


def median_coverage(design, trials):
    rng, units = rng_for(design, "median"), units_of(design)
    intervals = (uncertainty.median_interval(np.exp(normal(rng, units)), units) for _ in range(trials))
    return np.mean([low <= 1 <= high for low, high in intervals])


def false_alarms(design, methods, trials):
    """The shares of runs in which any two equal methods are told apart, and in which one is named best."""
    rng, units = rng_for(design, methods), units_of(design)
    records = [MethodRecord(name=str(i), track=Track.INPAINT, fingerprint="") for i in range(methods)]
    info = MetricRecord.of(METRICS["psnr"])
    outcomes = []
    for _ in range(trials):
        difficulty = normal(rng, units)
        scores = {method: np.exp(0.7 * difficulty + 0.3 * normal(rng, units)) for method in records}
        of = statistics.CellScores(
            CELL, units, np.empty(0), {(*m.key, "x"): s for m, s in scores.items()}, {}
        )
        ranking = rank(of, "x", info, {method: values.mean() for method, values in scores.items()})
        outcomes.append((any(p.p_holm < 0.05 for p in ranking.pairs), Mark.BEST in ranking.marks.values()))
    return np.mean(outcomes, axis=0)


def features(rng, units, metric, width):
    """Of the originals, and of two equally good methods' results."""
    if metric == "miou":
        # 15 classes, the rarest in one painting of ten; each is read well or badly, painting by painting.
        present = (rng.random((units.max() + 1, 15)) < np.geomspace(1, 0.1, 15))[units]
        pixels = present * np.exp(normal(rng, units, 15)) * 2000
        difficulty = normal(rng, units, 15)
        rights = [1 / (1 + np.exp(difficulty + 0.5 * normal(rng, units, 15) - 1.5)) for _ in range(2)]
        mistakes = pixels[:, None, :] / pixels.sum(axis=1)[:, None, None]
        return None, *(
            (pixels[..., None] * (right[..., None] * np.eye(15) + (1 - right[..., None]) * mistakes)).round()
            for right in rights
        )
    spectrum = 3 / np.sqrt(np.arange(1, width + 1))
    originals, harm = normal(rng, units, width) * spectrum, np.exp(0.4 * normal(rng, units, 1))
    return originals, *(
        originals + harm * (0.2 * (spectrum - originals) + 0.3 * spectrum * normal(rng, units, width))
        for _ in range(2)
    )


def set_rates(design, metric, trials, width=48):
    """Coverage of the value expected at this N, and the share of runs that tell equal methods apart."""
    rng, units, key = rng_for(design, metric), units_of(design), METRICS[metric].features
    names = [str(row) for row in range(len(units))]
    blocks = statistics.blocks(pd.DataFrame({"group": units.astype(str), "image_sha256": names}))
    info = MetricRecord.of(METRICS[metric])
    sizes, wholes, intervals, p_values = np.bincount(blocks), [], [], []
    for _ in range(trials):
        originals, *results = features(rng, units, metric, width)
        first, second = (
            np.array(
                [
                    set_value(
                        metric, {key: originals[kept]} if metric != "miou" else {}, {key: rows[kept]}, 0
                    )
                    for kept in (blocks != block for block in range(-1, len(sizes)))
                ]
            )
            for rows in results
        )
        wholes += [first[0], second[0]]
        intervals += [statistics.set_interval(info, each[0], each[1:], sizes) for each in (first, second)]
        p_values.append(uncertainty.jackknife_test(first[0] - second[0], (first - second)[1:], sizes))
    truth = np.mean(wholes)
    return np.mean([low <= truth <= high for low, high in intervals]), np.mean(np.array(p_values) < 0.05)


def _row(design, *shares):
    print(f"| {design} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    for design in DESIGNS:
        means = [mean_coverage(design, shape, 1000) for shape in SHAPES]
        pair, five = false_alarms(design, 2, 1000), false_alarms(design, 5, 1000)
        _row(design, *means, median_coverage(design, 1000), pair[0], *five)
    for design in list(DESIGNS)[:4]:
        _row(
            design, *(rate for name in ("fid", "kid", "is", "miou") for rate in set_rates(design, name, 500))
        )
