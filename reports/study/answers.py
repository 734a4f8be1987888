"""The files that raters send back."""

import json
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StringConstraints

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.reports.study.key import KEY_FILE, PAGE_FILE, TABLES, TOP_RATING, Key

_MOST_BYTES = 5_000_000

Rating = Annotated[int, Field(strict=True, ge=0, le=TOP_RATING)]


class Answers(Record):
    format: int
    study: str
    rater: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    sitting: str  # drawn when a rater starts; it also decides their order of the pictures
    revision: int  # how many ratings they had given or changed
    ratings: dict[str, tuple[Rating | None, ...]]  # by item, in the order of the criteria
    checksum: int

    def expected_checksum(self) -> int:
        """As study.js computes it. The rater's name is left out, so that it can be anonymised."""
        signed = [self.study, self.sitting, self.revision, sorted(self.ratings.items())]
        return zlib.crc32(json.dumps(signed, separators=(",", ":")).encode())

    @property
    def finished_items(self) -> int:
        return sum(None not in ratings for ratings in self.ratings.values())


@dataclass(frozen=True)
class Panel:
    raters: list[str]
    ratings: np.ndarray  # rater x case x method x criterion
    left_out: list[str]  # a sentence for each file that does not count


def read_panel(key: Key, paths: Iterable[Path]) -> Panel:
    left_out: list[str] = []
    latest: dict[str, tuple[Path, Answers]] = {}
    files = []
    for path, expected in _files(paths).items():
        if (fields := _fields(path)) is not None:
            files.append((path, _checked(path, fields, key)))
        elif expected:
            raise BadInput(f"{path} is not an answer file, or is cut short; remove it, or ask for it again")
        elif not path.name.startswith("."):
            left_out.append(f"{path} is left out: it is not an answer file.")
    for path, answers in sorted(files, key=lambda file: -file[1].revision):
        kept_path, kept = latest.setdefault(answers.sitting, (path, answers))
        if kept is answers:
            continue
        if kept.revision > answers.revision:
            left_out.append(f"{path} is left out: {kept_path} is a later save of the same answers.")
        elif kept.ratings == answers.ratings:
            left_out.append(f"{path} is left out: it is a copy of {kept_path}.")
        else:
            raise BadInput(f"{kept_path} and {path} are one rater's, and their ratings differ; remove one")

    raters: dict[str, tuple[Path, Answers]] = {}
    for path, answers in latest.values():
        if (done := answers.finished_items) < len(key.items):
            left_out.append(f"{path} is left out: only {done} of {len(key.items)} pictures are fully rated.")
        elif (other := raters.setdefault(answers.rater.casefold(), (path, answers))[0]) != path:
            raise BadInput(
                f"{other} and {path} are both by {answers.rater!r}; remove one, or if they are two people, "
                'change "rater" in one'
            )
    if not raters:
        raise BadInput(
            " ".join([*left_out, "No complete answers remain; ask the raters to finish and save."])
        )
    complete = [raters[name][1] for name in sorted(raters)]
    ratings = [[[of.ratings[item] for item in case.items] for case in key.cases] for of in complete]
    return Panel([answers.rater for answers in complete], np.array(ratings), left_out)


def _files(paths: Iterable[Path]) -> dict[Path, bool]:
    """Every file at any depth, once, and whether it must hold answers: mail programs rename files."""
    found: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        if not path.is_dir():
            found[path.resolve()] = path, True
            continue
        inside = [Path(root, name) for root, _, names in os.walk(path, followlinks=True) for name in names]
        if not (inside := [file for file in inside if not _is_the_studys(file)]):
            raise BadInput(f"{path} holds no answers; put the raters' .json files there")
        for file in sorted(inside):
            hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            found.setdefault(file.resolve(), (file, ".json" in file.name.lower() and not hidden))
    return dict(found.values())


def _is_the_studys(file: Path) -> bool:
    """Answers may be kept in the study's own folder."""
    return file.name in (KEY_FILE, PAGE_FILE) or (file.stem in TABLES and file.with_name(".views").is_file())


def _fields(path: Path) -> dict[str, Any] | None:
    """None for what is not an answer file."""
    if path.stat().st_size > _MOST_BYTES:
        return None
    try:
        fields = json.loads(path.read_bytes())
    except ValueError:
        return None
    return fields if isinstance(fields, dict) and {"study", "ratings"} <= fields.keys() else None


def _checked(path: Path, fields: dict[str, Any], key: Key) -> Answers:
    altered = BadInput(f"{path} was altered after it was saved; remove it, or ask for it again")
    if (study := fields["study"]) != key.study:
        raise BadInput(f"{path} answers another study ({study}, not {key.study}); remove it")
    try:
        answers = Answers.model_validate(fields)
    except ValueError as error:
        raise altered from error
    fits = set(answers.ratings) == set(key.items) and all(
        len(ratings) == len(key.criteria) for ratings in answers.ratings.values()
    )
    if answers.checksum != answers.expected_checksum():
        raise altered
    if not fits:
        raise BadInput(f"{path} and the study's {KEY_FILE} name different pictures; one of them was altered")
    return answers
