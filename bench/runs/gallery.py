"""Which cases a run keeps pictures of."""

import hashlib
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from inkmend.runs.record import MethodRecord, RunRecord
from inkmend.runs.results import CaseName
from inkmend.runs.statistics import CELL, measures_quality

SAMPLE_SIZE = 24
WORST_CASES = 3
_ALL_UP_TO = 2048 * 256 * 256  # pixels of results: about 300 MB
_TELLING = ("lpips", "lpips-alex", "ssim", "psnr")  # nearest to the eye first


def has_pictures(method: MethodRecord) -> bool:
    return not (method.failure or method.untrained or method.untouched)


def pictured(
    record: RunRecord, cases: pd.DataFrame, pixels: int, everything: bool, named: Iterable[str] | None
) -> Callable[[CaseName], bool]:
    """Whether to keep a case's pictures. `pixels` counts those of all the paintings.

    Unless paintings are `named`, a small run keeps all, so that a figure can show any of them.
    """
    names, drawn = set(named or ()), set(sample(cases))
    small = pixels * len(record.protocol.cells) * len(record.methods) <= _ALL_UP_TO
    return lambda case: everything or (small and named is None) or case in drawn or case[2] in names


def sample(cases: pd.DataFrame) -> list[CaseName]:
    """Cases drawn by their hashes, from each cell in turn: no score and no name has a say.

    A run with more cells takes fewer from each, but the same first ones, so merged runs share pictures.
    """
    contents = (cases["image_sha256"] + cases["hole_sha256"]).tolist()
    hashed = cases.assign(order=[hashlib.sha256(content.encode()).hexdigest() for content in contents])
    cells = hashed.sort_values(["order", "image"]).groupby(CELL)
    drawn = cells.head(max(1, SAMPLE_SIZE // cells.ngroups))
    drawn = drawn.assign(turn=drawn.groupby(CELL).cumcount()).sort_values(["turn", *CELL])
    return list(drawn[[*CELL, "image"]].itertuples(index=False, name=None))


def worst(record: RunRecord, scores: pd.DataFrame) -> list[tuple[MethodRecord, CaseName]]:
    """Each method's worst cases by `judging_metric`, the worst first, and each on another painting.

    An undefined score is worst of all.
    """
    chosen, places = [], scores.groupby(["method", "track"], sort=False).indices
    for method in record.methods:
        own = scores.take(places.get(method.key, []))
        if (metric := judging_metric(record, own)) is None:
            continue
        rows = own[own["metric"] == metric]
        merit = rows["value"] * (1 if record.metrics[metric].higher_is_better else -1)
        rows = rows.assign(merit=merit.fillna(-np.inf)).sort_values(["merit", *CELL, "image"])
        for kind, ratio, image in (
            rows[[*CELL, "image"]].drop_duplicates("image").head(WORST_CASES).itertuples(index=False)
        ):
            chosen.append((method, (kind, ratio, image)))
    return chosen


def beside_worst(record: RunRecord, scores: pd.DataFrame) -> set[tuple[tuple[str, str], CaseName]]:
    """The pictures that show each method's worst cases beside the other methods of its track."""
    return {
        (other.key, case)
        for method, case in worst(record, scores)
        for other in record.methods
        if other.track == method.track and has_pictures(other)
    }


def judging_metric(record: RunRecord, scores: pd.DataFrame) -> str | None:
    """The per-image measure of quality, among those in `scores`, that speaks for a picture."""
    scored = set(scores["metric"].unique()) & {
        name
        for name, info in record.metrics.items()
        if measures_quality(name, info) and info.higher_is_better is not None
    }
    return next((name for name in (*_TELLING, *record.metrics) if name in scored), None)
