"""The part of a preset that says how to train, whatever the network."""

from typing import Literal

from inkmend.core.records import Record


class Optimisation(Record):
    optimiser: Literal["adam", "muon"]
    rate: float
    betas: tuple[float, float]
    decay_from: float = 1.0  # share of the budget after which the rate falls linearly to nothing
    weight_decay: float = 0.0
    clip: float | None = None  # largest gradient norm


class Batches(Record):
    count: int  # crops a step
    side: int  # of a crop, in pixels, cut from paintings and masks at the scored size
    recolour: bool = False  # vary tone, contrast and colour cast, so that a few hundred paintings go further


class Plan(Record):
    steps: int  # the budget when the user gives none
    optimisation: Optimisation
    average: float  # decay of the moving average of the weights; 0 keeps the last ones
    departures: tuple[str, ...]  # from the paper, for the card
