"""A verdict on each claim of a table. docs/reference/statistics.md gives the rules."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

from inkmend.reports.reproduction.claims import Claim
from inkmend.reports.reproduction.published import paper_effects
from inkmend.reports.reproduction.spread import NO_EFFECT, Difference, difference
from inkmend.reports.reproduction.table import Column, ReproducedTable, Row
from inkmend.runs.record import Cell
from inkmend.runs.uncertainty import ALPHA

_MOST_SEEDS = 1_000_000


class ClaimVerdict(StrEnum):
    SUPPORTED = "supported"
    SUPPORTED_BUT_SMALLER = "supported, but smaller than the paper claims"
    SMALLER = "smaller than the paper claims"
    CONTRADICTED = "contradicted"
    UNDECIDED = "undecided at this budget"

    def of_the_denial(self) -> "ClaimVerdict":
        opposites = {self.SUPPORTED: self.CONTRADICTED, self.CONTRADICTED: self.SUPPORTED}
        return ClaimVerdict(opposites.get(self, self))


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
        return 1.0 if self.claimed.trained_longer_than(self.other) else self.lead.p_above_zero()

    @property
    def p_against(self) -> float:
        return 1.0 if self.other.trained_longer_than(self.claimed) else (-self.lead).p_above_zero()

    @property
    def p_smaller(self) -> float:
        """The lead must fall short of every reading."""
        if self.other.trained_longer_than(self.claimed):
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
class Ruling:
    verdict: ClaimVerdict
    p_direction: float  # adjusted, of support or contradiction
    p_smaller: float  # adjusted; NaN where no size was tested
    level: float  # what one more verdict's own p-value would have had to be under


class _PValues(NamedTuple):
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


def decide(claims: Sequence[Sequence[PairedTest]]) -> list[Ruling]:
    """Holm's step-down, in which a claim keeps its share of ALPHA until its size is settled too.

    Half of the share is for rating the claim too high. The other half covers both ways of rating it too low,
    since a wrong "contradicted" is a wrong "smaller" too.
    """
    p_values = [_PValues.of(tests) for tests in claims]
    open_directions = {index: min(of.pro, of.contra) for index, of in enumerate(p_values)}
    open_sizes = {
        index: of.smaller
        for index, of in enumerate(p_values)
        if any(test.shortfalls for test in claims[index])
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
            if adjusted < ALPHA and p_values[index].contra < p_values[index].pro:
                open_sizes.pop(index, None)

    rulings = []
    for index, of in enumerate(p_values):
        p_direction, p_smaller = directions[index], sizes.get(index, math.nan)
        if p_direction >= ALPHA:
            verdict = ClaimVerdict.SMALLER if p_smaller < ALPHA else ClaimVerdict.UNDECIDED
        elif of.contra < of.pro:
            verdict = ClaimVerdict.CONTRADICTED
        else:
            verdict = ClaimVerdict.SUPPORTED_BUT_SMALLER if p_smaller < ALPHA else ClaimVerdict.SUPPORTED
        rulings.append(Ruling(verdict, p_direction, p_smaller, level))
    return rulings


def seeds_needed(tests: Sequence[PairedTest], seeds: int, level: float) -> float:
    """For any verdict, going by what so many `seeds` measured. Infinite where the paintings rule one out."""
    counts = range(seeds + 1, _MOST_SEEDS)
    place = bisect_left(
        counts, True, key=lambda count: min(_PValues.of([test.with_seeds(count) for test in tests])) < level
    )
    return counts[place] if place < len(counts) else math.inf


@dataclass(frozen=True)
class Decision:
    claim: str
    metric: str  # on which it was judged
    verdict: ClaimVerdict
    reason: str
    p_holm: float = math.nan
    p_smaller: float = math.nan
    seeds_needed: float = math.nan  # of an undecided claim


def decisions(table: ReproducedTable) -> list[Decision]:
    found = {claim: _paired_tests(table, claim) for claim in table.claims}
    testable = {claim: tests for claim, tests in found.items() if not isinstance(tests, str)}
    rulings = dict(zip(testable, decide(list(testable.values())), strict=True))
    made = []
    for claim, tests in found.items():
        metric = table.judged_on(claim.metric)
        label = table.columns[metric].metric.label
        text = claim.text if metric == claim.metric else f"{claim.text} (judged on {label})"
        if isinstance(tests, str):
            made.append(Decision(text, metric, ClaimVerdict.UNDECIDED, tests))
            continue
        ruling, needed = rulings[claim], math.nan
        verdict, reason = ruling.verdict, _reason(table, table.columns[metric], tests, ruling)
        if verdict == ClaimVerdict.UNDECIDED:
            needed, remedy = _remedy(tests, ruling.level)
            reason += f" {remedy}"
        if claim.denied:
            verdict = verdict.of_the_denial()
        made.append(Decision(text, metric, verdict, reason, ruling.p_direction, ruling.p_smaller, needed))
    return made


def _paired_tests(table: ReproducedTable, claim: Claim) -> list[PairedTest] | str:
    """Or why the claim cannot be tested."""
    name = table.judged_on(claim.metric)
    metric = table.columns[name].metric
    if metric.unavailable:
        return f"{metric.label} was not computed."
    tests = []
    for pair in claim.wins:
        claimed, other = rows = [table.rows[variant] for variant in pair]
        if failed := [row.label for row in rows if not row.methods]:
            return f"{failed[0]} failed."
        if leaked := [row.label for row in rows if row.saw_test_images]:
            return f"{leaked[0]} trained on test images; take those out of the test split."
        if claimed.minutes is None and len(claimed.methods) < 2:
            return "One seed cannot show the spread between trainings; give --seeds 2 or more."
        first, second = ([(method, table.track.value, name) for method in row.methods] for row in rows)
        effects = () if claim.denied or table.fine_tuned else paper_effects(table.name, claim.metric, pair)
        for of in table.cells:
            found = [difference(of, first, second, effect) for effect in (NO_EFFECT, *effects)]
            if None in found:
                return f"Too few paintings have a value of {metric.label} for a test."
            lead, *excesses = (each if metric.higher_is_better else -each for each in found if each)
            if not lead.margin():
                return f"{claimed.label} and {other.label} differ on no painting."
            tests.append(PairedTest(claimed, other, of.cell, lead, tuple(-each for each in excesses)))
    return tests


def _reason(table: ReproducedTable, column: Column, tests: list[PairedTest], ruling: Ruling) -> str:
    """The test that decided its direction, or else the one least in the claim's favour; then its size."""

    def described(test: PairedTest) -> str:
        lead = test.lead
        where = f" ({test.cell.mask_kind}, {test.cell.mask_ratio}%)" if len(table.cells) > 1 else ""
        return (
            f'"{test.claimed.label}" is {"ahead of" if lead.value > 0 else "behind"} "{test.other.label}"'
            f"{where} by {column.number(abs(lead.value))} ±{column.number(lead.margin())}"
        )

    if ruling.verdict == ClaimVerdict.CONTRADICTED:
        test = min(tests, key=lambda test: test.p_against)
    else:
        test = min(tests, key=lambda test: test.lead.value / test.lead.margin())
    among = f", the least favourable of {len(tests)} comparisons" if len(tests) > 1 else ""
    reason = f"{described(test)}{among}; {_adjusted(ruling.p_direction)}."
    if not (sized := [each for each in tests if each.shortfalls]):
        target = " to fine-tuning" if table.fine_tuned else ""
        return f"{reason} The paper gives no size that carries over{target}."
    shortest = min(sized, key=lambda each: (each.p_smaller, each.lead.value - each.paper_lead))
    opening = "The" if shortest is test else f"{described(shortest)}, where the"
    size = f"{reason} {opening} paper's effect would be a lead of {column.number(shortest.paper_lead)}"
    if ruling.verdict == ClaimVerdict.CONTRADICTED:
        return f"{size}."
    return f"{size}; for a smaller one, {_adjusted(ruling.p_smaller)}."


def _adjusted(p: float) -> str:
    return f"adjusted p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}"


def _remedy(tests: list[PairedTest], level: float) -> tuple[float, str]:
    """The seeds that an undecided claim would need, and a sentence on what keeps it so."""
    if tests[0].claimed.minutes is None:
        needed = seeds_needed(tests, len(tests[0].claimed.methods), level)
        if math.isinf(needed):
            return needed, "No number of seeds would decide it: the test paintings are the limit."
        return needed, f"It would need about {needed:,} seeds."
    for test in tests:
        pair = test.claimed, test.other
        winner, loser = pair if test.lead.value > 0 else reversed(pair)
        if winner.trained_longer_than(loser):
            return math.nan, (
                f"A lead of {winner.label} over {loser.label} does not count, as it trained for "
                f"{_spent(winner)} against {_spent(loser)}."
            )
    return math.inf, "Seeds play no part for shipped weights: the test paintings are the limit."


def _spent(row: Row) -> str:
    return " and ".join(f"{minutes:,.1f} minutes on {kind}" for kind, minutes in (row.minutes or {}).items())
