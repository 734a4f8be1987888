"""Each claim of a table as paired tests, and its verdict in words."""

import math
from dataclasses import dataclass

from inkmend.reports.reproduction.claims import Claim
from inkmend.reports.reproduction.effects import paper_effects
from inkmend.reports.reproduction.spread import NO_EFFECT, difference
from inkmend.reports.reproduction.table import Column, ReproducedTable, Row
from inkmend.reports.reproduction.verdicts import (
    Outcome,
    PairedTest,
    Verdict,
    decide,
    seeds_needed,
    trained_longer,
)

_OPPOSITES = {Verdict.SUPPORTED: Verdict.CONTRADICTED, Verdict.CONTRADICTED: Verdict.SUPPORTED}


@dataclass(frozen=True)
class Decision:
    claim: str
    metric: str  # on which it was judged
    verdict: Verdict
    reason: str
    p_holm: float = math.nan
    p_smaller: float = math.nan
    seeds_needed: float = math.nan  # of an undecided claim


def decisions(table: ReproducedTable) -> list[Decision]:
    found = {claim: _paired_tests(table, claim) for claim in table.claims}
    testable = {claim: tests for claim, tests in found.items() if not isinstance(tests, str)}
    outcomes = dict(zip(testable, decide(list(testable.values())), strict=True))
    made = []
    for claim, tests in found.items():
        metric = table.judged_on(claim.metric)
        text = claim.text + f" (judged on {table.columns[metric].metric.label})" * (metric != claim.metric)
        if isinstance(tests, str):
            made.append(Decision(text, metric, Verdict.UNDECIDED, tests))
            continue
        outcome, needed = outcomes[claim], math.nan
        verdict, reason = outcome.verdict, _reason(table, table.columns[metric], tests, outcome)
        if verdict == Verdict.UNDECIDED:
            needed, remedy = _remedy(tests, outcome.level)
            reason += f" {remedy}"
        if claim.denied:
            verdict = _OPPOSITES.get(verdict, verdict)
        made.append(Decision(text, metric, verdict, reason, outcome.p_direction, outcome.p_smaller, needed))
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


def _reason(table: ReproducedTable, column: Column, tests: list[PairedTest], outcome: Outcome) -> str:
    """The test that decided its direction, or else the one least in the claim's favour; then its size."""

    def described(test: PairedTest) -> str:
        lead = test.lead
        where = f" ({test.cell.mask_kind}, {test.cell.mask_ratio}%)" * (len(table.cells) > 1)
        return (
            f'"{test.claimed.label}" is {"ahead of" if lead.value > 0 else "behind"} "{test.other.label}"'
            f"{where} by {column.number(abs(lead.value))} ±{column.number(lead.margin())}"
        )

    if outcome.verdict == Verdict.CONTRADICTED:
        test = min(tests, key=lambda test: test.p_against)
    else:
        test = min(tests, key=lambda test: test.lead.value / test.lead.margin())
    among = f", the least favourable of {len(tests)} comparisons" * (len(tests) > 1)
    reason = f"{described(test)}{among}; {_adjusted(outcome.p_direction)}."
    if not (sized := [each for each in tests if each.shortfalls]):
        return f"{reason} The paper gives no size that carries over{' to fine-tuning' * table.fine_tuned}."
    shortest = min(sized, key=lambda each: (each.p_smaller, each.lead.value - each.paper_lead))
    opening = "The" if shortest is test else f"{described(shortest)}, where the"
    size = f"{reason} {opening} paper's effect would be a lead of {column.number(shortest.paper_lead)}"
    if outcome.verdict == Verdict.CONTRADICTED:
        return f"{size}."
    return f"{size}; for a smaller one, {_adjusted(outcome.p_smaller)}."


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
        if trained_longer(winner, loser):
            return math.nan, (
                f"A lead of {winner.label} over {loser.label} does not count, as it trained for "
                f"{_spent(winner)} against {_spent(loser)}."
            )
    return math.inf, "Seeds play no part for shipped weights: the test paintings are the limit."


def _spent(row: Row) -> str:
    return " and ".join(f"{minutes:,.1f} minutes on {kind}" for kind, minutes in (row.minutes or {}).items())
