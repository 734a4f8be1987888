from contextlib import nullcontext
from functools import cache

import pytest

from inkmend.cli.app import build_parser
from inkmend.core.system.devices import Machine
from inkmend.methods.restorer import load_restorer

_VERSIONS, _PARSER = cache(Machine.versions), cache(build_parser)


@pytest.fixture(autouse=True)
def quick_start(monkeypatch):
    """These never change, and would take a third of each small restoration."""
    monkeypatch.setattr(Machine, "versions", staticmethod(_VERSIONS))
    monkeypatch.setattr("inkmend.cli.app.build_parser", _PARSER)


@pytest.fixture
def in_process(monkeypatch):
    """A process for a method in a file takes longer to start than these restorations do."""
    monkeypatch.setattr(
        "inkmend.restore.run.open_restorer",
        lambda spec, machine, _: nullcontext(load_restorer(spec, machine.device)),
    )
