"""The rows that come with a suite. A run of the suite takes them as it takes those of an earlier run."""

from dataclasses import replace

from inkmend.core.errors import NotComparable
from inkmend.runs.differences import metric_differences, protocol_differences
from inkmend.runs.record import RunRecord
from inkmend.runs.results import Results
from inkmend.suite.catalog import find_suite


def shipped_rows(record: RunRecord) -> Results | None:
    """Those in the tracks and the metrics of `record`, if it is a run of a suite that has any."""
    folder = find_suite(record.suite).rows if record.suite else None
    if folder is None:
        return None
    shipped, places = Results.read(folder), ("the suite", "this run")
    differences = [
        *protocol_differences(shipped.record.protocol, record.protocol, places).values(),
        *metric_differences(shipped.record.computed, record.computed, places),
    ]
    if differences:
        raise NotComparable(
            f"this run cannot be ranked with the rows of {record.suite}: {differences[0]}. Leave --sketcher "
            "and --segmenter out; if the pixels differ, this machine's libraries decode the files otherwise"
        )
    tracks = {method.track for method in record.methods}
    methods = tuple(method for method in shipped.record.methods if method.track in tracks)
    scores, sets = (table[table["metric"].isin(record.computed)] for table in (shipped.scores, shipped.sets))
    return replace(shipped, record=shipped.record.changed(methods=methods), scores=scores, sets=sets)
