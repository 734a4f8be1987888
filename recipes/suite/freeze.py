"""Store runs of a suite as the rows that come with it, beside those that it has already.

    bench run --suite paintings-200 --methods all --out r
    python recipes/suite/freeze.py paintings-200 r

Rows of the runs replace shipped ones of the same name and track.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd

from inkmend.engine.folder import with_other_rows
from inkmend.methods.registry import entries
from inkmend.runs.differences import metric_differences, protocol_differences
from inkmend.runs.results import COPY_FILE, RECORD_FILE, Results
from inkmend.runs.statistics import summarise
from inkmend.suite.catalog import METRICS

ROWS = Path(__file__).resolve().parents[2] / "bench" / "suite" / "rows"


def freeze(suite: str, folders: list[Path]) -> None:
    runs = [Results.read(folder) for folder in folders]
    first = runs[0]
    record, scores, sets = first.record, first.scores, first.sets
    shipped = [Results.read(ROWS / suite)] if (ROWS / suite).is_dir() else []
    for run in [*runs, *shipped]:
        places = str(first.folder), str(run.folder)
        assert not protocol_differences(first.record.protocol, run.record.protocol, places), places
        assert not list(metric_differences(first.record.computed, run.record.computed, places)), places
        assert tuple(run.record.computed) == METRICS, f"{run.folder} has other metrics than the suite"
        record, scores, sets = with_other_rows(record, scores, sets, run)
    # What was measured of the machine says nothing about the one that reads these rows.
    methods = [
        method.changed(shipped=True, device=None, peak_memory_mb=None, timed_in=None)
        for method in record.scored_methods
    ]
    order = [entry.name for entry in entries()]
    methods.sort(key=lambda method: order.index(method.name))
    protocol = record.protocol.changed(dataset=suite)
    record = record.changed(suite=suite, protocol=protocol, methods=tuple(methods), remarks=())
    scores = pd.DataFrame(scores.round({"hole_fraction": 6, "value": 7}))  # which halves the file
    with tempfile.TemporaryDirectory() as scratch:
        summary = summarise(record, first.cases, scores, sets)
        Results(Path(scratch), record, summary, scores, first.cases, sets).write()
        (ROWS / suite).mkdir(parents=True, exist_ok=True)
        for name in (RECORD_FILE, COPY_FILE):
            shutil.copyfile(Path(scratch, name), ROWS / suite / name)


if __name__ == "__main__":
    freeze(sys.argv[1], [Path(folder) for folder in sys.argv[2:]])
