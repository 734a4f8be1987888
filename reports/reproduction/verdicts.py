"""A verdict on each claim of a table. docs/reproduce.md gives the rules and their measured error rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from inkmend.reports.record import Cell
from inkmend.reports.reproduction.claims import Claim
from inkmend.reports.reproduction.sheet import Row, Sheet
from inkmend.reports.reproduction.spread import Difference, difference
from inkmend.reports.uncertainty import ALPHA, holm

CLEARLY_LARGER = 1.5  # one training budget over another


class Verdict(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNDECIDED = "undecided at this budget"


@dataclass(frozen=True)
class Duel:
    """One pair of a claim, under one kind and ratio of damage."""

    claimed: Row  # the winner, if the claim holds
    other: Row
    cell: Cell
    lead: Difference  # above zero where `claimed` is the better, whichever way the metric runs

    @property
    def p_for(self) -> float:
        return 1.0 if _outspent(self.claimed, self.other) else self.lead.p_above_zero()

    @property
    def p_against(self) -> float:
        reverse = replace(self.lead, value=-self.lead.value)
        return 1.0 if _outspent(self.other, self.claimed) else reverse.p_above_zero()


@dataclass(frozen=True)
class Ruling:
    claim: Claim
    verdict: Verdict
    reason: str
    p_holm: float = math.nan


def _outspent(winner: Row, loser: Row) -> bool:
    """Budgets that cannot be compared are NaN, and favour nobody."""
    if winner.cpu_minutes is None or loser.cpu_minutes is None:
        return False
    return not winner.cpu_minutes <= CLEARLY_LARGER * loser.cpu_minutes


def decide(claims: Sequence[Sequence[Duel]]) -> list[tuple[Verdict, float]]:
    """With the adjusted p-value. The chance of any wrong verdict among `claims` is at most ALPHA.

    Support needs every duel, so its p-value is their largest. Any one duel can contradict, so the smallest of
    those is multiplied by their number.
    """
    sides = [
        (max(duel.p_for for duel in duels), len(duels) * min(duel.p_against for duel in duels))
        for duels in claims
    ]
    adjusted = holm(np.array([min(2 * min(both), 1) for both in sides], float))
    return [
        (Verdict.UNDECIDED if p >= ALPHA else Verdict.SUPPORTED if pro < contra else Verdict.CONTRADICTED, p)
        for (pro, contra), p in zip(sides, adjusted.tolist(), strict=True)
    ]


def rulings(sheet: Sheet) -> list[Ruling]:
    found = {claim: _duels(sheet, claim) for claim in sheet.claims}
    testable = {claim: duels for claim, duels in found.items() if not isinstance(duels, str)}
    decided = dict(zip(testable, decide(list(testable.values())), strict=True))
    ruled = []
    for claim, duels in found.items():
        if isinstance(duels, str):
            ruled.append(Ruling(claim, Verdict.UNDECIDED, duels))
            continue
        verdict, p = decided[claim]
        reason = _reason(sheet, claim, duels, verdict, p)
        if claim.denied and verdict != Verdict.UNDECIDED:
            verdict = Verdict.CONTRADICTED if verdict == Verdict.SUPPORTED else Verdict.SUPPORTED
        ruled.append(Ruling(claim, verdict, reason, p))
    return ruled


def _duels(sheet: Sheet, claim: Claim) -> list[Duel] | str:
    """Or why the claim cannot be tested."""
    metric = sheet.columns[claim.metric].metric
    if metric.unavailable:
        return f"{metric.label} was not computed."
    duels = []
    for pair in claim.wins:
        claimed, other = rows = [sheet.rows[variant] for variant in pair]
        if failed := [row.label for row in rows if not row.methods]:
            return f"{failed[0]} failed."
        if claimed.cpu_minutes is None and len(claimed.methods) < 2:
            return "One seed cannot show the spread between trainings; give --seeds 2 or more."
        keys: list[list[tuple[str, ...]]] = [
            [(method, sheet.track.value, claim.metric) for method in row.methods] for row in rows
        ]
        for of in sheet.cells:
            lead = difference(of, *(keys if metric.higher_is_better else reversed(keys)))
            if lead is None:
                return f"Too few paintings have a value of {metric.label} for a test."
            if not lead.reach():
                return f"{claimed.label} and {other.label} differ on no painting."
            duels.append(Duel(claimed, other, of.cell, lead))
    return duels


def _reason(sheet: Sheet, claim: Claim, duels: list[Duel], verdict: Verdict, p: float) -> str:
    """The duel that decided it, or else the one least in the claim's favour."""
    if verdict == Verdict.CONTRADICTED:
        duel = min(duels, key=lambda duel: duel.p_against)
    else:
        duel = min(duels, key=lambda duel: duel.lead.value / duel.lead.reach())
    column, lead = sheet.columns[claim.metric], duel.lead
    where = f" ({duel.cell.mask_kind}, {duel.cell.mask_ratio}%)" * (len(sheet.cells) > 1)
    reason = (
        f'"{duel.claimed.label}" is {"ahead of" if lead.value > 0 else "behind"} "{duel.other.label}"{where} '
        f"by {column.number(abs(lead.value))} ±{column.number(lead.reach())}"
        f"{f', the least favourable of {len(duels)} comparisons' * (len(duels) > 1)}"
    )
    leaders = [(d.claimed, d.other) if d.lead.value > 0 else (d.other, d.claimed) for d in duels]
    unequal = [pair for pair in leaders if _outspent(*pair)]
    if verdict == Verdict.UNDECIDED and unequal:
        winner, loser = unequal[0]
        return (
            f"{reason}. A lead of {winner.label} over {loser.label} does not count, as it trained for "
            f"{winner.cpu_minutes:.0f} CPU-minutes against {loser.cpu_minutes:.0f}."
        )
    return f"{reason}; adjusted p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}."
