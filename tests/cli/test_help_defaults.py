import pkgutil
import re
from argparse import _SubParsersAction

import pytest

from inkmend.cli.app import build_parser

RECORDS = {
    "run": "engine.options:RunOptions",
    "score": "engine.options:ScoreOptions",
    "export": "engine.options:ExportOptions",
    "restore": "restore.jobs:RestoreOptions",
    "guide": "restore.jobs:ScanOptions",
    "pairs": "pairs.build:PairOptions",
    "train": "methods.training.job:Job",
    "reproduce": "reproduce.options:ReproduceOptions",
    "masks": "masks.writing:MaskJob",
    "study make": "reports.study.design:StudyOptions",
}


@pytest.mark.parametrize("command", RECORDS)
def test_help_states_the_defaults_of_the_options_record(command):
    parser, fields = build_parser(), pkgutil.resolve_name(f"inkmend.{RECORDS[command]}").model_fields
    for word in command.split():
        parser = next(each for each in parser._actions if isinstance(each, _SubParsersAction)).choices[word]
    stated, actual = {}, {}
    for action in parser._actions:
        found = re.search(r"\(default: ([^)]+)\)|(\S+) \(default\)", action.help or "")
        # A default of None is decided later, from other options or the data.
        if found and action.dest in fields and (default := fields[action.dest].default) is not None:
            stated[action.dest] = found[1] or found[2]
            actual[action.dest] = (
                ",".join(map(str, default)) if isinstance(default, list | tuple) else str(default)
            )
    assert stated
    assert stated == actual
