"""The tables by name. Listing them imports no numerical library."""

from collections.abc import Iterable

from inkmend.core.errors import unknown_name
from inkmend.reports.reproduction.claims import Experiment
from inkmend.reproduce import ssgr, tcsmaf

TABLES = {experiment.name: experiment for experiment in (*ssgr.EXPERIMENTS, *tcsmaf.EXPERIMENTS)}


def find_tables(names: Iterable[str]) -> list[Experiment]:
    """Each once, in the order given."""
    found = {}
    for name in names:
        if name.lower() not in TABLES:
            raise unknown_name("table", name, TABLES)
        found[name.lower()] = TABLES[name.lower()]
    return list(found.values())
