import time

import pytest

from inkmend.core.system.devices import processor_name


def pytest_addoption(parser):
    parser.addoption("--score-images", type=int, default=48, help="images a folder for `bench score`")
    parser.addoption("--released", metavar="BENCH", help="the last release, to time the main job against")


def pytest_configure(config):
    """pytest-benchmark times nothing under any `--dist`, which the project's options always give."""
    if not config.getoption("numprocesses"):
        config.option.dist = "no"


@pytest.fixture
def race(benchmark, capsys):
    """Times `theirs` and `ours` in turns. Returns their last results, and the ratio of their best times."""

    def run(title, theirs, ours, rounds, our_rounds=None):
        if benchmark.disabled:
            pytest.skip("needs pytest-benchmark's timings")
        seconds, results = [], []

        def their_turn():
            if len(seconds) < rounds:
                start = time.perf_counter()
                results.append(theirs())
                seconds.append(time.perf_counter() - start)

        own = benchmark.pedantic(ours, setup=their_turn, rounds=our_rounds or rounds)
        slow, fast = min(seconds), benchmark.stats["min"]
        benchmark.extra_info.update(script_s=slow, ratio=slow / fast, processor=processor_name())
        with capsys.disabled():
            print(f"\n{title} ({processor_name()})")
            print(f"script {slow:.3g} s, inkmend {fast:.3g} s: {slow / fast:.2f} times as fast")
        return results[-1], own, slow / fast

    return run
