from fractions import Fraction

import numpy as np
import pytest

from inkmend.core.errors import BadInput
from inkmend.masks.ratio import RatioBin


@pytest.mark.parametrize("text", ["20-30", "20-30%", "20%-30%", " 20 - 30 ", "20–30"])
def test_spellings_of_a_bin(text):
    assert RatioBin.parse(text) == RatioBin(20, 30)
    assert str(RatioBin.parse(text)) == "20-30"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("30-20", "write 20-30"),
        ("0.2-0.3", "whole percent"),
        ("12.5-20", "whole percent"),
        ("20-20", "is empty"),
        ("90-120", "outside 0-100"),
        *[(text, "LOW-HIGH") for text in ["abc", "", "20", "-5-10", "10-20-30", "a\nb"]],
    ],
)
def test_a_bad_bin_gets_one_line_of_advice(text, advice):
    with pytest.raises(BadInput, match=advice) as error:
        RatioBin.parse(text)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("pixels", [7, 100, 256, 300])
def test_a_bin_holds_its_foot_but_not_its_top_nor_an_empty_hole(pixels):
    for low, high in [(0, 10), (7, 14), (28, 29), (29, 58), (90, 100)]:
        for count in range(pixels + 1):
            hole = (np.arange(pixels) < count)[None]
            expected = count > 0 and low <= Fraction(100 * count, pixels) < high
            assert RatioBin(low, high).contains(hole) is expected
