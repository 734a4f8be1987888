"""From ratings to scores, paired tests and agreement."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from inkmend.reports.comparisons import Mark
from inkmend.reports.study import statistics
from inkmend.reports.study.answers import Panel
from inkmend.reports.study.key import OVERALL, TOP_RATING, Key
from inkmend.runs.uncertainty import ALPHA, holm


@dataclass(frozen=True)
class StudyResults:
    key: Key
    panel: Panel
    scores: pd.DataFrame
    comparisons: pd.DataFrame
    agreement: pd.DataFrame
    ratings: pd.DataFrame


def score(key: Key, panel: Panel) -> StudyResults:
    paintings = np.array([case.painting for case in key.cases])
    by_criterion = {name: panel.ratings[..., [index]] for index, name in enumerate(key.criteria)}
    agreed = [
        (name, statistics.alpha(ratings), *statistics.alpha_interval(ratings, paintings))
        for name, ratings in by_criterion.items()
    ]
    if len(key.criteria) > 1:
        by_criterion[OVERALL] = panel.ratings
    scores, comparisons = [], []
    for criterion, ratings in by_criterion.items():
        own = {method: ratings[:, :, index] for index, method in enumerate(key.methods)}
        pairs = _pairs(own, paintings)
        marks = _marks(pairs)
        comparisons += [{"track": key.track.value, "criterion": criterion, **pair} for pair in pairs]
        scores += [
            {
                "method": method,
                "track": key.track.value,
                "criterion": criterion,
                **_estimate(given, paintings),
                "mark": marks.get(method, Mark.NONE).value,
            }
            for method, given in own.items()
        ]
    return StudyResults(
        key,
        panel,
        pd.DataFrame(scores),
        pd.DataFrame(
            comparisons, columns=["track", "criterion", "first", "second", "difference", "p", "p_holm"]
        ),
        pd.DataFrame(agreed, columns=["criterion", "alpha", "ci_low", "ci_high"]),
        _rows(key, panel),
    )


def _estimate(ratings: np.ndarray, paintings: np.ndarray) -> dict[str, float]:
    """The mean is TCSMAF's Eq. 17, with each rating as its own weight."""
    frequencies = np.bincount(ratings.ravel(), minlength=TOP_RATING + 1)
    low, high = np.clip(statistics.mean_interval(ratings.mean(axis=2), paintings), 0, TOP_RATING)
    return {
        "score": ratings.mean(),
        "ci_low": low,
        "ci_high": high,
        "raters": ratings.shape[0],
        "images": ratings.shape[1],
        **{f"f{rating}": frequency for rating, frequency in enumerate(frequencies)},
    }


def _pairs(ratings: dict[str, np.ndarray], paintings: np.ndarray) -> list[dict[str, Any]]:
    """The higher score is first in each pair, and the leader's pairs come first."""
    pairs: list[dict[str, Any]] = []
    for first, second in combinations(sorted(ratings, key=lambda method: -ratings[method].sum()), 2):
        differences = (ratings[first] - ratings[second]).mean(axis=2)
        p = statistics.mean_test(differences, paintings)
        pairs.append({"first": first, "second": second, "difference": differences.mean(), "p": p})
    adjusted = holm(np.array([pair["p"] for pair in pairs]))
    return [pair | {"p_holm": p} for pair, p in zip(pairs, adjusted, strict=True)]


def _marks(pairs: list[dict[str, Any]]) -> dict[str, Mark]:
    if not pairs or math.isnan(pairs[0]["p"]):
        return {}
    leader = pairs[0]["first"]
    close = [pair["second"] for pair in pairs if pair["first"] == leader and pair["p_holm"] >= ALPHA]
    return dict.fromkeys([leader, *close], Mark.NOT_SEPARATED if close else Mark.BEST)


def _rows(key: Key, panel: Panel) -> pd.DataFrame:
    rater, case, method, criterion = np.indices(panel.ratings.shape).reshape(4, -1)
    cases = pd.DataFrame([case.model_dump(exclude={"items"}) for case in key.cases]).iloc[case]
    return pd.DataFrame(
        {
            "rater": np.array(panel.raters)[rater],
            "method": np.array(key.methods)[method],
            "track": key.track.value,
            **{name: column.to_numpy() for name, column in cases.items()},
            "criterion": np.array(key.criteria)[criterion],
            "rating": panel.ratings.ravel(),
        }
    )
