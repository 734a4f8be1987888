"""The part of a preset that says how to train, whatever the network."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeVar

from pydantic import Field

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.progress import note
from inkmend.core.records import Record

SCORED_SIDE = 256

# The settings of any preset that are a number of crops in a step.
_CROP_COUNTS = {"count", "crops", "whole", "judged_crops", "closing_crops", "semantic_crops"}


class Optimisation(Record):
    optimiser: Literal["adam", "muon"]
    rate: float
    betas: tuple[float, float]
    decay_from: float = 1.0  # share of the budget after which the rate falls linearly to nothing
    weight_decay: float = 0.0
    clip: float | None = None  # largest gradient norm
    fine_tuning: float = Field(default=0.2, gt=0, le=1)  # with --init, scales the rate and slows its warm-up


def muon(
    rate: float, momentum: float = 0.9, decay_from: float = 0.4, weight_decay: float = 0.05
) -> Optimisation:
    """How the compact networks learn."""
    betas = momentum, 0.99
    return Optimisation(
        optimiser="muon", rate=rate, betas=betas, decay_from=decay_from, weight_decay=weight_decay, clip=1
    )


class Batches(Record):
    count: int  # crops a step
    side: int  # of a crop, in pixels, cut from paintings and masks at the scored size
    recolour: bool = False  # vary tone, contrast and colour cast, so that a few hundred paintings go further


class Plan(Record):
    steps: int  # the budget when the user gives none
    optimisation: Optimisation
    average: float  # decay of the moving average of the weights; 0 keeps the last ones
    departures: tuple[str, ...]  # from the paper, for the card


Preset = TypeVar("Preset", bound=Plan)


def changed(preset: Preset, changes: Mapping[str, Any]) -> Preset:
    """A copy with the values at dotted keys replaced. In a list, a key is an index, or * for every item."""
    fields = preset.model_dump(mode="json")
    for key, value in changes.items():
        _assign(fields, key.split("."), value)
    return preset.checked(fields, "--set")


def per_device(preset: Preset, devices: int) -> Preset:
    """With one process's share of each batch, rounded up."""
    counts = dict(_crop_counts(preset.model_dump(mode="json"), ""))
    shares = {key: math.ceil(count / devices) for key, count in counts.items()}
    for key, share in shares.items():
        if share * devices != counts[key]:
            note(f"For {devices} equal shares, {key} is rounded up from {counts[key]} to {share * devices}.")
    return changed(preset, shares)


def _crop_counts(fields: dict[str, Any] | list[Any], prefix: str) -> Iterator[tuple[str, int]]:
    for name, value in fields.items() if isinstance(fields, dict) else enumerate(fields):
        if isinstance(value, dict | list):
            yield from _crop_counts(value, f"{prefix}{name}.")
        elif name in _CROP_COUNTS and isinstance(value, int):
            yield f"{prefix}{name}", value


def _assign(fields: Any, path: list[str], value: Any) -> None:
    name, *rest = path
    if isinstance(fields, dict):
        places: dict[str, list[Any]] = {key: [key] for key in fields}
    elif isinstance(fields, list):
        places = {"*": list(range(len(fields)))} | {str(index): [index] for index in range(len(fields))}
    else:
        raise BadInput(f"--set: the setting before {name!r} is a single value, with no parts")
    if name not in places:
        raise unknown_name("setting", name, places)
    for place in places[name]:
        if rest:
            _assign(fields[place], rest, value)
        else:
            fields[place] = value
