"""Bins of hole area, such as 20-30."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from inkmend.core.errors import BadInput

if TYPE_CHECKING:
    from inkmend.core.arrays import Hole

_NUMBER = r"\s*([0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+)\s*%?\s*"


@dataclass(frozen=True, order=True)
class RatioBin:
    """The holes that cover at least `low` and less than `high` percent of an image."""

    low: int
    high: int

    def __post_init__(self) -> None:
        if min(self.low, self.high) < 0 or max(self.low, self.high) > 100:
            raise BadInput(f"mask ratio {self} is outside 0-100; give percent of the image, such as 20-30.")
        if self.low > self.high:
            raise BadInput(f"mask ratio {self} runs backwards; write {self.high}-{self.low}.")
        if self.low == self.high:
            low = min(self.low, 99)
            raise BadInput(f"mask ratio {self} is empty, as a bin leaves out its top; write {low}-{low + 1}.")

    @classmethod
    def parse(cls, text: str) -> RatioBin:
        match = re.fullmatch(f"{_NUMBER}[-–—]{_NUMBER}", text)
        if match is None:
            raise BadInput(f"mask ratio {text!r} is not a range; give LOW-HIGH in percent, such as 20-30.")
        if "." in text:
            low, high = (round(float(number) * 100) for number in match.groups())
            advice = f"write {low}-{high}" if low < high <= 100 else "give a range such as 20-30"
            raise BadInput(f"mask ratio {text!r} is not in whole percent; {advice}.")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.low}-{self.high}"

    def counts(self, pixels: int) -> range:
        """The hole sizes in this bin for an image of so many pixels. No bin holds an empty hole."""
        return range(max(1, -(-self.low * pixels // 100)), -(-self.high * pixels // 100))

    def contains(self, hole: Hole) -> bool:
        return int(hole.sum()) in self.counts(hole.size)
