"""From stored measurements to the rows of scores.csv and sets.csv."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
import pandas as pd

from inkmend.core.hashing import digest, hash_of_set, installation
from inkmend.engine.keys import Keys
from inkmend.engine.store import Store
from inkmend.metrics.catalog import METRICS
from inkmend.metrics.family import Features
from inkmend.metrics.sets import set_value
from inkmend.runs.record import MethodRecord, RunRecord
from inkmend.runs.results import COLUMNS, WHOLE_SET, table_of
from inkmend.runs.statistics import CELL, blocks, in_cell


def collect(
    record: RunRecord, methods: Sequence[MethodRecord], cases: pd.DataFrame, store: Store, keys: Keys
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A method that failed gets no row: a mean over the images it managed would pass for a whole one."""
    set_metrics = [name for name, info in record.computed.items() if not info.per_image]
    methods = [method for method in methods if not method.failure]
    scores = [table_of("scores", [])]
    sets: list[tuple[object, ...]] = []
    for cell in record.protocol.cells if methods else ():
        own, place = in_cell(cases, cell), (cell.mask_kind, cell.mask_ratio)
        originals = cache(partial(_stacked, store, own.image.tolist(), keys.original))
        for method in methods:
            output_keys = [keys.output(method, (*place, image)) for image in own.image]
            scores.append(_scores(method, own, list(record.computed), store, output_keys))
            if set_metrics and not method.untrained:
                values = _set_values(
                    set_metrics, originals, store, output_keys, blocks(own), record.protocol.seed
                )
                sets += [(*method.key, *place, *value) for value in values]
    return pd.concat(scores, ignore_index=True), table_of("sets", sets)


def _scores(
    method: MethodRecord, cases: pd.DataFrame, metrics: list[str], store: Store, output_keys: list[str]
) -> pd.DataFrame:
    """Built from arrays: a tuple for each of millions of rows would take several times the memory."""
    values, present = (
        np.empty((len(output_keys), len(metrics))),
        np.empty((len(output_keys), len(metrics)), bool),
    )
    for row, stored in enumerate(map(store.values, output_keys)):
        values[row] = [stored.get(name, np.nan) for name in metrics]
        present[row] = [name in stored for name in metrics]
    rows, columns = present.nonzero()
    table = cases[[*CELL, "image", "hole_fraction"]].take(rows)
    table = table.assign(
        method=method.name,
        track=method.track.value,
        metric=np.array(metrics, object)[columns],
        value=values[present],
    )
    return table[list(COLUMNS["scores"])].astype(COLUMNS["scores"])


def _stacked(store: Store, names: Sequence[str], key: Callable[[str], str] = str) -> Features:
    stacks = {
        kind: np.empty((len(names), *row.shape), row.dtype)
        for kind, row in store.features(key(names[0])).items()
    }
    for index, name in enumerate(names):
        for kind, row in store.features(key(name)).items():
            stacks[kind][index] = row
    return stacks


def _set_values(
    names: Sequence[str],
    originals: Callable[[], Features],
    store: Store,
    output_keys: list[str],
    block: np.ndarray,
    seed: int,
) -> list[tuple[str, int, float]]:
    """From the features of the whole set, whoever computed them."""
    key = digest("sets", installation(), names, hash_of_set(map("{} {}".format, output_keys, block)))
    if not store.knows(key):
        sides, values = (originals(), _stacked(store, output_keys)), []
        for left_out in (WHOLE_SET, *np.unique(block).tolist()):
            for name in names:
                kind = METRICS[name].features
                kept = [{kind: side[kind][block != left_out]} if kind in side else {} for side in sides]
                values.append((name, left_out, set_value(name, kept[0], kept[1], seed)))
                del kept  # or two copies of the features would be held at once
        store.remember([(key, values)])
    return list(map(tuple, store.recall(key)))
