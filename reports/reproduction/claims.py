"""What a paper says that a table shows, in a form that can be tested. Imports no numerical library."""

from dataclasses import dataclass

Wins = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Claim:
    """In every pair of variants the first is better on `metric`, under every kind and ratio of damage."""

    text: str
    metric: str
    wins: Wins
    denied: bool = False  # the paper says that this is not so


def beats(winner: str, *others: str) -> Wins:
    return tuple((winner, other) for other in others if other != winner)
