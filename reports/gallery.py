"""Which cases a run keeps pictures of."""

import numpy as np
import pandas as pd

from inkmend.reports.record import MethodRecord, RunRecord
from inkmend.reports.statistics import CELL, LATENCY

Case = tuple[str, str, str]  # mask kind, mask ratio, image

SAMPLE_SIZE = 24
WORST_CASES = 3
_TELLING = ("lpips", "lpips-alex", "ssim", "psnr")  # nearest to the eye first


def sample(cases: pd.DataFrame) -> list[Case]:
    """Cases drawn by their hashes, from each cell in turn: no score and no name has a say."""
    cells = [rows.sort_values(["image_sha256", "hole_sha256", "image"]) for _, rows in cases.groupby(CELL)]
    chosen: list[Case] = []
    for turn in range(SAMPLE_SIZE):
        for offset, rows in enumerate(cells):
            if turn < len(rows):
                # Each cell starts elsewhere in the list, so that they show different paintings.
                row = rows.iloc[(turn + offset * -(-SAMPLE_SIZE // len(cells))) % len(rows)]
                chosen.append((row["mask_kind"], row["mask_ratio"], row["image"]))
        if len(chosen) >= SAMPLE_SIZE:
            break
    return chosen[:SAMPLE_SIZE]


def worst(record: RunRecord, scores: pd.DataFrame) -> list[tuple[MethodRecord, Case]]:
    """Each method's worst cases by `judging_metric`, the worst first; an undefined score is worst of all."""
    chosen = []
    for method in record.methods:
        own = scores[(scores["method"] == method.name) & (scores["track"] == method.track.value)]
        if (metric := judging_metric(record, own)) is None:
            continue
        rows = own[own["metric"] == metric]
        merit = rows["value"] * (1 if record.metrics[metric].higher_is_better else -1)
        rows = rows.assign(merit=merit.fillna(-np.inf)).sort_values(["merit", *CELL, "image"])
        for kind, ratio, image in rows[[*CELL, "image"]].head(WORST_CASES).itertuples(index=False):
            chosen.append((method, (kind, ratio, image)))
    return chosen


def judging_metric(record: RunRecord, scores: pd.DataFrame) -> str | None:
    """The per-image measure of quality, among those in `scores`, that speaks for a picture."""
    scored = set(scores["metric"].unique()) - {LATENCY}
    return next((name for name in (*_TELLING, *record.metrics) if name in scored), None)
