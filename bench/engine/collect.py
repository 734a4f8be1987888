"""From stored pieces to the rows of scores.csv and sets.csv."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from inkmend.engine.runner import Keys
from inkmend.engine.store import Store
from inkmend.engine.suite import CellName
from inkmend.engine.survey import in_cell
from inkmend.metrics.scorer import Measurement
from inkmend.metrics.sets import set_value
from inkmend.reports.record import MethodRecord, RunRecord
from inkmend.reports.results import WHOLE_SET, table_of
from inkmend.reports.statistics import blocks

Features = dict[str, np.ndarray]


def collect(
    record: RunRecord, methods: Sequence[MethodRecord], cases: pd.DataFrame, store: Store, keys: Keys
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A method that failed gets no row: a mean over the images it managed would pass for a whole one."""
    computed = {name: info for name, info in record.metrics.items() if not info.unavailable}
    set_metrics = [name for name, info in computed.items() if not info.per_image]
    methods = [method for method in methods if not method.failure]
    scores: list[tuple[object, ...]] = []
    sets: list[tuple[object, ...]] = []
    for cell in (CellName(cell.mask_kind, cell.mask_ratio) for cell in record.protocol.cells if methods):
        own = in_cell(cases, cell)
        originals = _stacked([store.get(keys.original(image)) for image in own.image]) if set_metrics else {}
        for method in methods:
            row = (*method.key, *cell)
            pieces = [store.get(keys.output(method, (*cell, image))) for image in own.image]
            scores += [
                (*row, image, fraction, name, piece.values[name])
                for image, fraction, piece in zip(own.image, own.hole_fraction, pieces, strict=True)
                for name in computed
                if name in piece.values
            ]
            if set_metrics:
                values = _set_values(
                    set_metrics, originals, _stacked(pieces), blocks(own), record.protocol.seed
                )
                sets += [(*row, *value) for value in values]
    return table_of("scores", scores), table_of("sets", sets)


def _stacked(pieces: Sequence[Measurement]) -> Features:
    return {key: np.stack([piece.features[key] for piece in pieces]) for key in pieces[0].features}


def _set_values(
    names: Sequence[str], originals: Features, restored: Features, block: np.ndarray, seed: int
) -> list[tuple[str, int, float]]:
    values = []
    for left_out in (WHOLE_SET, *np.unique(block).tolist()):
        kept = [
            {key: rows[block != left_out] for key, rows in side.items()} for side in (originals, restored)
        ]
        values += [(name, left_out, set_value(name, kept[0], kept[1], seed)) for name in names]
    return values
