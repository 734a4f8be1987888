"""The baseline file, as it is read: what it may hold, and what is said when it holds something else."""

import math
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationError

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.records import Record
from inkmend.gate.scores import ScoreKey
from inkmend.metrics.catalog import METRICS, cap_of
from inkmend.runs.record import Cell, Definition, Protocol

FORMAT = 1
DIGITS = 7  # significant, of a score; a run's is rounded alike, so that a tolerance of 0 can be met
IMAGE_DIGITS = 5

Leaf = TypeVar("Leaf")
Tree = dict[str, dict[str, dict[str, dict[str, Leaf]]]]  # by the four parts of a ScoreKey


def _not_nan(value: float) -> float:
    if math.isnan(value):
        raise ValueError("nothing can be compared with NaN")
    return value


def _tolerance(given: Any) -> float | str:
    if isinstance(given, str) and re.fullmatch(r"[0-9]*\.?[0-9]+ ?%", given):
        return given
    if type(given) in (int, float) and 0 <= given < math.inf:
        return float(given)
    raise ValueError('give the loss allowed as a number from 0, such as 0.02, or a share, such as "0.5%"')


def _as_text(given: Any) -> Any:
    """Releases up to 0.4.1 wrote an array, which takes seconds to parse when it holds a large set."""
    return " ".join(map(str, given)) if isinstance(given, list) else given


class Score(Record):
    value: Annotated[float, Field(strict=True), AfterValidator(_not_nan)]
    n: int = Field(strict=True, ge=1)


class Timing(Record):
    device: str
    batch_size: int


class StoredProtocol(Protocol):
    labels_sha256: str | None = None  # TOML has no null


class Baseline(Record):
    format: int
    slots: int | None = None  # up to 0.4.1, the most values in a line of `images`
    tolerances: dict[str, Annotated[float | str, PlainValidator(_tolerance)]] = Field(default_factory=dict)
    scores: Tree[Score]
    timing: dict[str, dict[str, Timing]] = Field(default_factory=dict)  # by method and track
    metrics: dict[str, Definition]
    protocol: StoredProtocol
    versions: dict[str, str] = Field(default_factory=dict)
    images: Tree[Annotated[str, BeforeValidator(_as_text)]] = Field(default_factory=dict)

    @property
    def scored(self) -> list[ScoreKey]:
        return [
            ScoreKey(method, track, damage, metric)
            for method, tracks in self.scores.items()
            for track, cells in tracks.items()
            for damage, metrics in cells.items()
            for metric in metrics
        ]

    def value(self, key: ScoreKey) -> float:
        """Releases up to 0.4.1 capped no score, and left infinite ones out of the mean and of its `n`."""
        score, cap = self.scores[key.method][key.track][key.damage][key.metric], cap_of(key.metric)
        if self.slots is None and score.n == self.protocol.images:
            return min(score.value, cap)
        stored, count = self.image_values(key), self.protocol.images
        if math.isinf(cap):
            return score.value + sum(stored[np.isinf(stored)].tolist())
        excess = (stored[np.isfinite(stored)] - cap).clip(min=0).sum()
        return min((score.value * score.n - excess + cap * (count - score.n)) / count, cap)

    def image_values(self, key: ScoreKey) -> np.ndarray:
        """Of all images or, in a line that `slots` cut short, of the first: its second half is of pools."""
        text = self.images.get(key.method, {}).get(key.track, {}).get(key.damage, {}).get(key.metric, "")
        try:
            values = np.array(text.split(), float)
        except ValueError as error:
            raise BadInput(
                f"the baseline has a damaged line under [images], for {key.metric} of {key.row}; delete it"
            ) from error
        return values if len(values) == self.protocol.images else values[: len(values) // 2]


_KEYS = [key for of in (Baseline, Score, Definition, Timing, Protocol, Cell) for key in of.model_fields]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError as error:
        raise BadInput(
            f"there is no baseline at {path}; write it with `bench check RUN --baseline {path} --update`"
        ) from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_baseline(path: Path) -> Baseline:
    try:
        fields = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not a baseline, as it is not valid TOML: {error}") from error
    if type(fields.get("format")) is not int:
        raise BadInput(f"{path} is not a baseline: it lacks the line `format = {FORMAT}`")
    if fields["format"] != FORMAT:
        raise BadInput(f"{path} has format {fields['format']}, and this inkmend reads {FORMAT}; upgrade it")
    try:
        baseline = Baseline.model_validate(fields)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is what the user has to find.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise BadInput(f"{path}: {_explained(problem)}") from error
    _require_known_metrics(baseline, path)
    return baseline


def _explained(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        if problem["loc"][-1] in METRICS:
            return f"unknown key {key!r}. A tolerance goes under [tolerances]."
        near = get_close_matches(problem["loc"][-1], _KEYS, n=1)
        return f"unknown key {key!r}." + (f" Did you mean {near[0]!r}?" if near else "")
    if problem["type"] == "missing":
        return f"{key} is missing; restore it, or delete the file and write it again with --update"
    reason = problem["msg"].removeprefix("Value error, ")
    return f"{key} is {problem['input']!r:.60}: {reason[0].lower()}{reason[1:]}"


def _require_known_metrics(baseline: Baseline, path: Path) -> None:
    for section, names, known in (
        ("tolerances", baseline.tolerances, [*(METRICS | baseline.metrics)]),
        ("scores", [key.metric for key in baseline.scored], [*baseline.metrics]),
    ):
        for name in names:
            if name not in known:
                raise BadInput(f"{path}, under [{section}]: {unknown_name('metric', name, known)}")
