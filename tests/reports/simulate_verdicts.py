"""How often a table of four independent claims has any wrong verdict. Run it for recipes/statistics.md."""

from functools import partial

import numpy as np

from inkmend.core.seeds import rng_for
from inkmend.metrics.sets import inception_score, kernel_distance
from inkmend.reports.reproduction.spread import Effect, difference
from inkmend.reports.reproduction.table import Row
from inkmend.reports.reproduction.verdicts import ClaimVerdict, PairedTest, decide
from inkmend.runs.record import Cell
from inkmend.runs.statistics import CellScores

CELL = Cell(mask_kind="box", mask_ratio="20-30", masks_sha256="")
UNITS = np.repeat(np.arange(16), [1, 1, 2, 4] * 4)  # 32 crops of 16 paintings
BLOCKS = np.arange(100) % 20  # of 100 paintings, for a metric of the whole set
ROW = Row("", ())
RIGHT = {  # by the true effect, as a share of the paper's
    0: {ClaimVerdict.UNDECIDED, ClaimVerdict.SMALLER},
    1: {ClaimVerdict.UNDECIDED, ClaimVerdict.SUPPORTED},
}


def paired_test(of, first, second, effect, sign=1):
    lead, excess = difference(of, first, second), difference(of, first, second, effect)
    return PairedTest(ROW, ROW, CELL, *((lead, (-excess,)) if sign > 0 else (-lead, (excess,))))


def claim_on_means(rng, share, seeds, seed_spread, size, rivals=1):
    """Variant 0 beats its rivals by `size`. On a painting, a variant's merit has a deviation of 1."""
    shape = (rivals + 1, seeds, len(UNITS))
    scores = (
        rng.normal(size=(shape[0], 1, UNITS.max() + 1))[..., UNITS]
        + seed_spread * rng.normal(size=(*shape[:2], 1))
        + 0.3 * rng.normal(size=shape)
    )
    scores[0] += share * size
    keys = [[(variant, seed) for seed in range(seeds)] for variant in range(shape[0])]
    of = CellScores(CELL, UNITS, np.bincount(UNITS), {key: scores[key] for own in keys for key in own}, {})
    return [paired_test(of, keys[0], other, Effect(offset=size)) for other in keys[1:]]


def scorers(rng, metric, share):
    """For a better and a worse variant on the same paintings, the metric of those that are kept."""
    originals = rng.normal(size=(len(BLOCKS), 12))
    better, worse = originals + 0.5 * rng.normal(size=(2, *originals.shape))
    if metric == "IS":
        return [
            lambda kept, x=x: inception_score(None, x[kept], 0) for x in (better * (1 + 0.3 * share), worse)
        ]
    shifted = better + 0.8 - 0.3 * share, worse + 0.8
    return [lambda kept, x=x: kernel_distance(originals[kept], x[kept], 0) for x in shifted]


def claim_on_sets(rng, share, metric, ratio):
    per_set = {
        (variant,): (score(BLOCKS >= 0), np.array([score(block != BLOCKS) for block in range(20)]))
        for variant, score in enumerate(scorers(rng, metric, share))
    }
    of = CellScores(CELL, BLOCKS, np.bincount(BLOCKS), {}, per_set)
    return [paired_test(of, [(0,)], [(1,)], Effect(ratio), 1 if metric == "IS" else -1)]


def true_ratio(metric):
    rng = rng_for("ratio", metric)
    return np.divide(*np.mean([[s(BLOCKS >= 0) for s in scorers(rng, metric, 1)] for _ in range(5000)], 0))


def wrong_tables(claim, shares, tables):
    """`shares` has each claim's true effect."""
    rng, wrong = rng_for("wrong", str(claim.keywords), str(shares)), 0
    for _ in range(tables):
        outcomes = decide([claim(rng, share) for share in shares])
        wrong += any(each.verdict not in RIGHT[share] for each, share in zip(outcomes, shares, strict=True))
    return wrong / tables


def cases():
    means = partial(partial, claim_on_means)
    yield "2 seeds, which are the main noise", means(seeds=2, seed_spread=5, size=100), 1000
    yield "5 seeds, which are the main noise", means(seeds=5, seed_spread=5, size=100), 1000
    yield "the same, against three rivals", means(seeds=5, seed_spread=5, size=100, rivals=3), 1000
    yield "5 seeds, and paintings that matter as much", means(seeds=5, seed_spread=0.6, size=4), 1000
    yield "one training, a mean", means(seeds=1, seed_spread=0, size=4), 1000
    for metric in ("IS", "KID"):
        yield f"one training, {metric}", partial(claim_on_sets, metric=metric, ratio=true_ratio(metric)), 400


if __name__ == "__main__":
    for title, claim, tables in cases():
        none, whole = (wrong_tables(claim, (share,) * 4, tables) for share in RIGHT)
        print(f"{title}: {none:.1%} at no effect, {whole:.1%} at the paper's", flush=True)
