"""A verdict on each claim of a table. docs/reproduce.md gives the rules and their measured error rate."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

from inkmend.reports.reproduction.spread import Difference
from inkmend.reports.reproduction.table import Row
from inkmend.runs.record import Cell
from inkmend.runs.uncertainty import ALPHA

CLEARLY_LARGER = 1.5  # one training budget over another
_MOST_SEEDS = 1_000_000


class Verdict(StrEnum):
    SUPPORTED = "supported"
    SUPPORTED_BUT_SMALLER = "supported, but smaller than the paper claims"
    SMALLER = "smaller than the paper claims"
    CONTRADICTED = "contradicted"
    UNDECIDED = "undecided at this budget"


@dataclass(frozen=True)
class PairedTest:
    """One pair of a claim, under one kind and ratio of damage."""

    claimed: Row  # the winner, if the claim holds
    other: Row
    cell: Cell
    lead: Difference  # above zero where `claimed` is the better, whichever way the metric runs
    shortfalls: tuple[Difference, ...] = ()  # of that lead, from each reading of the paper's effect

    @property
    def p_for(self) -> float:
        return 1.0 if trained_longer(self.claimed, self.other) else self.lead.p_above_zero()

    @property
    def p_against(self) -> float:
        return 1.0 if trained_longer(self.other, self.claimed) else (-self.lead).p_above_zero()

    @property
    def p_smaller(self) -> float:
        """The lead must fall short of every reading."""
        if trained_longer(self.other, self.claimed):
            return 1.0
        return max((shortfall.p_above_zero() for shortfall in self.shortfalls), default=1.0)

    @property
    def paper_lead(self) -> float:
        """The least that the paper's effect would come to on our data; NaN where it has no size."""
        return self.lead.value + min((shortfall.value for shortfall in self.shortfalls), default=math.nan)

    def with_seeds(self, count: int) -> Self:
        shortfalls = tuple(shortfall.with_seeds(count) for shortfall in self.shortfalls)
        return replace(self, lead=self.lead.with_seeds(count), shortfalls=shortfalls)


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    p_direction: float  # adjusted, of support or contradiction
    p_smaller: float  # adjusted; NaN where no size was tested
    level: float  # what one more verdict's own p-value would have had to be under


class _Sides(NamedTuple):
    """A claim's one-sided p-values."""

    pro: float
    contra: float
    smaller: float

    @classmethod
    def of(cls, tests: Sequence[PairedTest]) -> Self:
        """Support needs every test. Any one can speak against, so those get Bonferroni's correction."""
        return cls(
            max(test.p_for for test in tests),
            len(tests) * min(test.p_against for test in tests),
            len(tests) * min(test.p_smaller for test in tests),
        )


def trained_longer(winner: Row, loser: Row) -> bool:
    """On any kind of device: minutes on one say nothing about minutes on another."""
    if winner.minutes is None or loser.minutes is None:
        return False
    return any(spent > CLEARLY_LARGER * loser.minutes.get(kind, 0) for kind, spent in winner.minutes.items())


def decide(claims: Sequence[Sequence[PairedTest]]) -> list[Outcome]:
    """Holm's step-down, in which a claim keeps its share of ALPHA until its size is settled too.

    Half of the share is for rating the claim too high. The other half covers both ways of rating it too low,
    since a wrong "contradicted" is a wrong "smaller" too.
    """
    sides = [_Sides.of(tests) for tests in claims]
    open_directions = {index: min(of.pro, of.contra) for index, of in enumerate(sides)}
    open_sizes = {
        index: of.smaller for index, of in enumerate(sides) if any(test.shortfalls for test in claims[index])
    }
    directions, sizes, adjusted, level = {}, {}, 0.0, 0.0
    while open_directions or open_sizes:
        halves = 2 * len(open_directions | open_sizes)
        p, index, is_size = min(
            [(p, index, False) for index, p in open_directions.items()]
            + [(p, index, True) for index, p in open_sizes.items()]
        )
        if adjusted < ALPHA:
            level = ALPHA / halves
        adjusted = min(max(adjusted, halves * p), 1)
        if is_size:
            sizes[index] = adjusted
            del open_sizes[index]
        else:
            directions[index] = adjusted
            del open_directions[index]
            if adjusted < ALPHA and sides[index].contra < sides[index].pro:
                open_sizes.pop(index, None)

    outcomes = []
    for index, of in enumerate(sides):
        p_direction, p_smaller = directions[index], sizes.get(index, math.nan)
        if p_direction >= ALPHA:
            verdict = Verdict.SMALLER if p_smaller < ALPHA else Verdict.UNDECIDED
        elif of.contra < of.pro:
            verdict = Verdict.CONTRADICTED
        else:
            verdict = Verdict.SUPPORTED_BUT_SMALLER if p_smaller < ALPHA else Verdict.SUPPORTED
        outcomes.append(Outcome(verdict, p_direction, p_smaller, level))
    return outcomes


def seeds_needed(tests: Sequence[PairedTest], seeds: int, level: float) -> float:
    """For any verdict, going by what so many `seeds` measured. Infinite where the paintings rule one out."""
    counts = range(seeds + 1, _MOST_SEEDS)
    place = bisect_left(
        counts, True, key=lambda count: min(_Sides.of([test.with_seeds(count) for test in tests])) < level
    )
    return counts[place] if place < len(counts) else math.inf
