"""The baseline file, as it is read: what it may hold, and what is said when it holds something else."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, ValidationError

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.records import Record
from inkmend.gate.scores import Place
from inkmend.gate.tolerances import Tolerance
from inkmend.metrics.catalog import METRICS
from inkmend.runs.record import Cell, Definition, Protocol

FORMAT = 1
SLOTS = 100
DIGITS = 7  # significant, of a score; a run's is rounded alike, so that a tolerance of 0 can be met

Leaf = TypeVar("Leaf")
Tree = dict[str, dict[str, dict[str, dict[str, Leaf]]]]  # by the four parts of a Place


def _not_nan(value: float) -> float:
    if math.isnan(value):
        raise ValueError("nothing can be compared with NaN")
    return value


Number = Annotated[float, Field(strict=True), AfterValidator(_not_nan)]


class Score(Record):
    value: Number
    n: int = Field(strict=True, ge=1)


class Timing(Record):
    device: str
    batch_size: int


class StoredProtocol(Protocol):
    labels_sha256: str | None = None  # TOML has no null


class Baseline(Record):
    format: int
    slots: int = Field(default=SLOTS, strict=True, ge=2)
    tolerances: dict[str, Tolerance] = Field(default_factory=dict)
    scores: Tree[Score]
    timing: dict[str, dict[str, Timing]] = Field(default_factory=dict)  # by method and track
    metrics: dict[str, Definition]
    protocol: StoredProtocol
    versions: dict[str, str] = Field(default_factory=dict)
    images: Tree[Annotated[list[Number], Field(min_length=1)]] = Field(default_factory=dict)


_KEYS = [key for of in (Baseline, Score, Definition, Timing, Protocol, Cell) for key in of.model_fields]


def leaves(tree: Tree[Leaf]) -> Iterator[tuple[Place, Leaf]]:
    for method, tracks in tree.items():
        for track, cells in tracks.items():
            for damage, metrics in cells.items():
                for metric, leaf in metrics.items():
                    yield Place(method, track, damage, metric), leaf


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
    scored = [place.metric for place, _ in leaves(baseline.scores)]
    for section, names, known in (
        ("tolerances", baseline.tolerances, [*(METRICS | baseline.metrics)]),
        ("scores", scored, [*baseline.metrics]),
    ):
        for name in names:
            if name not in known:
                raise BadInput(f"{path}, under [{section}]: {unknown_name('metric', name, known)}")
