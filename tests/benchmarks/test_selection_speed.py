"""What the editor calls while the user waits. The figures are reported, not asserted.

    pytest tests/benchmarks/test_selection_speed.py

The targets, on two cores, are a second for cracks and specks, and 0.3 seconds for a further click.
"""

from itertools import count

import pytest

from inkmend.datasets.synthetic import paint
from inkmend.detect.clicks import Click, ClickSelector
from inkmend.detect.thin import find_cracks, find_specks


@pytest.fixture(scope="module")
def picture():
    return paint(0, 1024).image


def test_cracks_and_specks(benchmark, picture):
    benchmark.pedantic(lambda: find_cracks(picture) | find_specks(picture), rounds=5)


def test_a_further_click(benchmark, picture):
    view, clicks, places = ClickSelector().embed(picture), [], count(100, 150)

    def click():
        clicks.append(Click(next(places), 600))
        return view.select(clicks)

    benchmark.pedantic(click, rounds=5)
