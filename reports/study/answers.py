"""The files that raters send back, and key.json, which they never get: it names each picture's method."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StringConstraints

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.core.tracks import Track

KEY_FORMAT, ANSWERS_FORMAT = 1, 2
KEY_FILE, PAGE_FILE = "key.json", "send/study.html"
TABLES = ("ratings", "scores", "comparisons", "agreement")
TOP_RATING = 5
OVERALL = "All criteria"
_MOST_BYTES = 5_000_000
Rating = Annotated[int, Field(strict=True, ge=0, le=TOP_RATING)]


class StudyCase(Record):
    mask_kind: str
    mask_ratio: str
    image: str
    painting: int  # the same for crops of one painting, and for one image under several masks
    items: tuple[str, ...]  # the page's id for each method's picture, in the order of `Key.methods`


class Key(Record):
    format: int = KEY_FORMAT
    study: str
    data: str
    protocol_hash: str
    track: Track
    original_shown: bool
    real_damage: bool = False  # raters then see the damaged scan
    instructions: str
    criteria: tuple[str, ...]
    methods: tuple[str, ...]
    fingerprints: tuple[str, ...]
    cases: tuple[StudyCase, ...]

    @property
    def items(self) -> list[str]:
        return [item for case in self.cases for item in case.items]


def read_key(folder: Path) -> Key:
    path = folder / KEY_FILE
    if not path.is_file():
        raise BadInput(f"{folder} has no {KEY_FILE}; give the folder that `bench study make` wrote first")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > KEY_FORMAT:
            raise BadInput(f"{path} was written by a newer inkmend; upgrade to read it")
        return Key.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{path} is damaged; restore the file that `bench study make` wrote") from error


class Answers(Record):
    format: int
    study: str
    rater: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    sitting: str  # drawn when a rater starts; it also decides their order of the pictures
    revision: int  # when it was saved, in milliseconds; in format 1, how many ratings were given or changed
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
    sittings: dict[str, dict[Path, Answers]] = defaultdict(dict)
    for path, expected in _files(paths).items():
        if (fields := _fields(path)) is not None:
            answers = _checked(path, fields, key)
            sittings[answers.sitting][path] = answers
        elif expected:
            raise BadInput(f"{path} is not an answer file, or is cut short; remove it, or ask for it again")
        elif not path.name.startswith(".") and path.stem not in ("study", *TABLES):  # the page and results
            left_out.append(f"{path} is left out: it is not an answer file.")

    raters: dict[str, tuple[Path, Answers]] = {}
    for saves in sittings.values():
        scored = max(saves, key=lambda path: (saves[path].finished_items, saves[path].revision))
        answers = saves[scored]
        left_out += [_why_left_out(path, scored, saves) for path in saves if path != scored]
        name, done = answers.rater.casefold(), answers.finished_items
        if done < len(key.items):
            left_out.append(
                f"{scored} is left out: only {done} of {len(key.items)} pictures are fully rated."
            )
        elif name in raters:
            raise BadInput(
                f"{raters[name][0]} and {scored} are both by {answers.rater!r}; remove one, or if they are "
                'two people, change "rater" in one'
            )
        else:
            raters[name] = scored, answers
    if not raters:
        raise BadInput(
            " ".join([*left_out, "No complete answers remain; ask the raters to finish and save."])
        )
    complete = [raters[name][1] for name in sorted(raters)]
    ratings = [[[of.ratings[item] for item in case.items] for case in key.cases] for of in complete]
    return Panel([answers.rater for answers in complete], np.array(ratings), left_out)


def _why_left_out(path: Path, scored: Path, saves: dict[Path, Answers]) -> str:
    other, chosen = saves[path], saves[scored]
    if other.ratings == chosen.ratings:
        return f"{path} is left out: it is a copy of {scored}."
    if other.finished_items < chosen.finished_items:
        when = "a later" if other.revision > chosen.revision else "an earlier"
        return f"{path} is left out: it is {when} save than {scored}, and has fewer pictures rated."
    if other.revision == chosen.revision:
        raise BadInput(f"{scored} and {path} are one rater's, and their ratings differ; remove one")
    if chosen.format == 1:
        return f"{path} is left out: {scored} has more changes. Neither has a time; keep only the later."
    return f"{path} is left out: {scored} is a later save of the same answers."


def _files(paths: Iterable[Path]) -> dict[Path, bool]:
    """Every file at any depth, once, and whether it must hold answers: mail programs rename files."""
    found: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        if not path.is_dir():
            found[path.resolve()] = path, True
            continue
        inside = [Path(root, name) for root, _, names in os.walk(path, followlinks=True) for name in names]
        if not inside:
            raise BadInput(f"{path} holds no answers; put the raters' .json files there")
        for file in sorted(inside):
            hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            expected = ".json" in file.name.lower() and not hidden
            if file.name != KEY_FILE:  # answers may be kept in the study's own folder
                found.setdefault(file.resolve(), (file, expected))
    return dict(found.values())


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
    if answers.checksum != answers.expected_checksum():
        raise altered
    counts = {item: len(ratings) for item, ratings in answers.ratings.items()}
    if counts != dict.fromkeys(key.items, len(key.criteria)):
        raise BadInput(f"{path} and the study's {KEY_FILE} name different pictures; one of them was altered")
    return answers
