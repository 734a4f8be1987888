"""Bins of hole area, such as 20-30."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from inkmend.core.errors import BadInput

if TYPE_CHECKING:
    from inkmend.core.arrays import Hole

_NUMBER = r"\s*([0-9]{1,9})\s*%?\s*"


@dataclass(frozen=True, order=True)
class RatioBin:
    """The holes that cover at least `low` and less than `high` percent of an image."""

    low: int
    high: int

    def __post_init__(self) -> None:
        if 0 <= self.high < self.low <= 100:
            raise BadInput(f"mask ratio {self} runs backwards; write {self.high}-{self.low}.")
        if not 0 <= self.low < self.high <= 100:
            raise BadInput(f"mask ratio {self} is empty or outside 0-100; give a range such as 20-30.")

    @classmethod
    def parse(cls, text: str) -> RatioBin:
        match = re.fullmatch(f"{_NUMBER}[-–—]{_NUMBER}", text)
        if match is None:
            raise BadInput(f"mask ratio {text!r} is not LOW-HIGH in whole percent; give one such as 20-30.")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.low}-{self.high}"

    def counts(self, pixels: int) -> range:
        """The hole sizes in this bin for an image of so many pixels. No bin holds an empty hole."""
        return range(max(1, -(-self.low * pixels // 100)), -(-self.high * pixels // 100))

    def contains(self, hole: Hole) -> bool:
        return int(hole.sum()) in self.counts(hole.size)
