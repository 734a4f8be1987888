"""Checks of a run's tables against each other and run.json, for a run that has no exact copy of them.

A spreadsheet turns the image `001` into `1` and the ratio `10-20` into a date, rounds, and drops rows.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from inkmend.runs.record import RunRecord
from inkmend.runs.statistics import CELL, SUMMARY_KEY, blocks, in_cell

_KEYS = {
    "cases": [*CELL, "image"],
    "scores": [*SUMMARY_KEY, "image"],
    "sets": [*SUMMARY_KEY, "left_out"],
    "summary": SUMMARY_KEY,
}
_DIGITS = 1e-8  # a spreadsheet keeps about ten


def misnamed_rows(record: RunRecord, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """A sentence for each table with rows that are unknown, repeated or missing."""
    protocol, cases = record.protocol, tables["cases"]
    known = {
        "method": [method.name for method in record.methods],
        "track": [method.track.value for method in record.methods],
        "mask_kind": [cell.mask_kind for cell in protocol.cells],
        "mask_ratio": [cell.mask_ratio for cell in protocol.cells],
        "metric": list(record.metrics),
        "image": cases["image"],
    }
    for name, key in _KEYS.items():
        table = tables[name]
        for column in (column for column in key if column in known):
            if len(unknown := table[column][~table[column].isin(known[column])]):
                other = "cases.csv" if column == "image" else "run.json"
                yield f"{name}.csv has the {column} {unknown.iloc[0]!r}, which {other} lacks"
        if table.duplicated(key).any():
            yield f"{name}.csv has a row twice"
    for cell in protocol.cells:
        own = in_cell(cases, cell)
        if len(own) != protocol.images:
            yield f"cases.csv has {len(own):,} of the {protocol.images:,} images of {cell.name}"
        elif (in_cell(tables["sets"], cell).groupby(SUMMARY_KEY).size() != blocks(own).max() + 2).any():
            yield f"sets.csv lacks rows of {cell.name}"


def changed_values(stored: pd.DataFrame, computed: pd.DataFrame) -> Iterator[str]:
    """Of two summaries. Intervals are left out: they are only ever computed."""
    both = computed.merge(stored, "left", SUMMARY_KEY, suffixes=("", "_stored"))
    same = np.isclose(both["value"], both["value_stored"], _DIGITS, 0, equal_nan=True)
    for row in both[~same | (both["n"] != both["n_stored"])].itertuples():
        yield (
            f"summary.csv has {row.metric} {row.value_stored:.10g} for {row.method}, "
            f"and its {row.n:,} images' scores give {row.value:.10g}"
        )
