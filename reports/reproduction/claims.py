"""What a table of a paper consists of, and what the paper says that it shows. Loads no numerical library."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from inkmend.core.errors import BadInput
from inkmend.core.tracks import Track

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


@dataclass(frozen=True)
class Variant:
    name: str  # tables share a training under this name, so it stands for the same changes in all of them
    label: str
    method: str
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the preset, as for `bench train --set`


@dataclass(frozen=True)
class Paper:
    """Its set-up, each part completing "the paper: ..."."""

    method: str
    track: Track
    data: str
    masks: str
    training: str
    scoring: str
    ablation_metrics: tuple[str, ...]  # all its ablations compute these, so that they can share one run


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    paper: Paper
    variants: tuple[Variant, ...]
    metrics: tuple[str, ...]
    claims: tuple[Claim, ...]
    compares_methods: bool = False  # so it can use the shipped weights
    ratios: tuple[str, ...] = ("20-30",)
    choices: tuple[str, ...] = ()  # ours, where the paper's are unknown or could not be followed
    remarks: tuple[str, ...] = ()

    def fine_tuned(self) -> Self:
        """What can start from one checkpoint: the variants with its architecture, and their claims."""
        variants = tuple(
            variant
            for variant in self.variants
            if variant.method == self.paper.method
            and not any(key.startswith("architecture.") for key in variant.changes)
        )
        names = {variant.name for variant in variants}
        claims = tuple(claim for claim in self.claims if all(names >= set(pair) for pair in claim.wins))
        if not claims:
            raise BadInput(f"the variants of {self.name} are different networks; leave out --init")
        others = "; ".join(variant.label for variant in self.variants if variant.name not in names)
        left_out = [f"Left out with their claims, as other architectures: {others}."] if others else []
        return replace(self, variants=variants, claims=claims, remarks=(*self.remarks, *left_out))
