"""`bench report`."""

from collections.abc import Sequence
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.files import claimed
from inkmend.core.progress import note
from inkmend.reports.merging import merge
from inkmend.reports.notes import printable
from inkmend.reports.results import RECORD_FILE, Results


def report(folders: Sequence[Path], out: Path | None = None) -> Results:
    """Rebuild one run's views in place, or write a copy or merger of the runs to a folder of its own."""
    runs = {folder.resolve(): Results.read(folder) for folder in folders}
    in_a_run = out is not None and out.resolve() in runs
    if len(runs) == 1 and (out is None or in_a_run):
        merger, (results,) = None, runs.values()
    elif in_a_run:
        raise BadInput(f"{out} is one of the runs to merge, and would be overwritten; give a new --out")
    else:
        merger = merge(list(runs.values()), out)
        results = merger.results

    from inkmend.reports.publish import publish  # a refusal should not wait for matplotlib

    with claimed(results.folder, RECORD_FILE):
        if merger:
            merger.write()
            for remark in merger.remarks:
                note(printable(remark))
        publish(results)
    return results
