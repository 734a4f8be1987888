"""`bench study make`: which methods and cases are shown, the ids that hide them, and the page."""

import io
import json
import re
import secrets
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import numpy as np
import PIL.Image
from pydantic import Field, field_validator

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput
from inkmend.core.outputs import require_own_folder, write_text
from inkmend.core.progress import note
from inkmend.core.records import Record
from inkmend.core.seeds import derive_seed
from inkmend.core.tracks import Track
from inkmend.reports import notes
from inkmend.reports.naming import select
from inkmend.reports.pictures import PicturedCase, fully_pictured, methods_of_one_track
from inkmend.reports.study import answers
from inkmend.reports.study.answers import KEY_FILE, OVERALL, PAGE_FILE, TOP_RATING, Key, StudyCase
from inkmend.reports.templating import template, uri
from inkmend.runs import gallery
from inkmend.runs.record import MethodRecord
from inkmend.runs.results import Results
from inkmend.runs.statistics import CELL

IMAGES = 12
MOST_CRITERIA = 10
_MOST_MB = 100  # of pictures; a page with more is slow to open, and fails on phones
_LOST = np.array([64, 128, 255], np.uint8)  # white would not show on paper


class StudyOptions(Record):
    run: Path
    out: Path
    criteria: tuple[str, ...]
    methods: str | None = None
    track: Track | None = None
    images: int | None = Field(default=None, ge=1)
    show_original: bool = False
    instructions: str = ""
    language: Literal["en", "zh"] = "en"

    @field_validator("criteria", mode="before")
    @classmethod
    def _distinct(cls, criteria: Any) -> Any:
        if isinstance(criteria, str):
            criteria = [part.strip() for part in re.split("[,，、;；]", criteria) if part.strip()]
        if not 1 <= len(criteria) <= MOST_CRITERIA:
            raise ValueError(f"name 1 to {MOST_CRITERIA} criteria, such as 'Structure,Colour'")
        if len({*criteria, OVERALL}) <= len(criteria):
            raise ValueError(f"name each criterion once, and none {OVERALL!r}")
        return criteria


def make(options: StudyOptions) -> Key:
    if (options.out / KEY_FILE).exists():
        raise BadInput(f"{options.out} holds a study, whose answers need its key; give a new --out")
    require_own_folder(options.out, KEY_FILE)
    results = select(Results.read(options.run), options.methods, None)
    real_damage = results.record.protocol.real_damage
    if real_damage and options.show_original:
        raise BadInput(
            "really damaged scans have no original; leave out --show-original, and raters see the scan"
        )
    methods = _methods(results, options)
    shown_cases = _chosen_cases(results, methods, options.images)
    cases = results.cases.set_index([*CELL, "image"]).loc[[shown.case for shown in shown_cases]]
    paintings = [f"group {row.group}" if row.group else row.image_sha256 for row in cases.itertuples()]
    key = Key(
        # Unseeded: whoever knew a seed could work out the key from the page.
        study=secrets.token_hex(8),
        data=notes.data(results),
        protocol_hash=results.record.protocol_hash,
        track=methods[0].track,
        original_shown=options.show_original or not all(shown.has_hole for shown in shown_cases),
        real_damage=real_damage,
        instructions=options.instructions,
        criteria=options.criteria,
        methods=tuple(method.name for method in methods),
        fingerprints=tuple(method.fingerprint for method in methods),
        cases=tuple(
            StudyCase(
                mask_kind=shown.case[0],
                mask_ratio=shown.case[1],
                image=shown.case[2],
                painting=int(painting),
                items=tuple(secrets.token_hex(8) for _ in methods),
            )
            for shown, painting in zip(shown_cases, np.unique(paintings, return_inverse=True)[1], strict=True)
        ),
    )
    html = _page(key, shown_cases, options.language)
    write_text(options.out / KEY_FILE, key.model_dump_json(indent=2) + "\n")
    write_text(options.out / PAGE_FILE, html)
    return key


def _methods(results: Results, options: StudyOptions) -> list[MethodRecord]:
    """Of one track: raters would otherwise rank methods that were not given the same."""
    tracks = dict.fromkeys(method.track for method in filter(gallery.has_pictures, results.record.methods))
    if len(tracks) > 1 and not options.track:
        raise BadInput(f"tracks never share a ranking; choose one with --track: {', '.join(tracks)}")
    methods = methods_of_one_track(results, options.track, all_named=options.methods is not None)
    for method in results.failures:
        note(notes.printable(f"{method.name} is left out, as it failed in this run."))
    return methods


def _chosen_cases(results: Results, methods: list[MethodRecord], count: int | None) -> list[PicturedCase]:
    """Drawn by content, never from whatever pictures there are: a run also keeps its worst cases."""
    cases, sample = results.cases, gallery.sample(results.cases)
    if count and count > len(cases):
        raise BadInput(f"--images is {count:,}, and the run has {len(cases):,}; ask for fewer")
    draws = [derive_seed("study", content) for content in cases["image_sha256"] + cases["hole_sha256"]]
    rest = cases.assign(draw=draws).sort_values(["draw", "image"])[[*CELL, "image"]]
    chosen = list(dict.fromkeys([*sample, *rest.itertuples(index=False, name=None)]))[: count or IMAGES]
    shown_cases = fully_pictured(results, chosen, methods)
    kinds: list[MethodRecord | str] = ["original", *methods]
    size_mb = sum(shown.file(what).stat().st_size for shown in shown_cases for what in kinds) / 1e6
    if size_mb > _MOST_MB:
        raise BadInput(
            f"these pictures take {size_mb:,.0f} MB, and a page holds {_MOST_MB}; ask for fewer --images or "
            "--methods, or run at a smaller --size"
        )
    return shown_cases


def _page(key: Key, shown_cases: list[PicturedCase], language: str) -> str:
    """It gets pixels, random ids and the user's own words, and nothing else of the key."""
    items, cases = {}, []
    for number, (case, shown) in enumerate(zip(key.cases, shown_cases, strict=True)):
        original, beside = shown.original, {}
        if shown.is_stained:
            beside["scan"] = _uri(shown.read("stained"))
        elif (hole := shown.hole) is not None:
            beside["damaged"] = _uri(np.where(hole[..., None], _LOST, original))
        if key.original_shown:
            beside["original"] = _uri(original)
        if key.real_damage:
            beside["scan"] = _uri(original)
        cases.append(beside)
        for item, method in zip(case.items, shown.methods, strict=True):
            items[item] = {"id": item, "case": number, "picture": _uri(shown.read(method))}
    shuffled = [items[item] for item in sorted(items)]  # the ids are random
    words = json.loads((files("inkmend.reports.study") / "templates" / "words.json").read_bytes())
    given = "scan" if key.track == Track.STAINS else "damaged"
    return template("inkmend.reports.study", "study.html").render(
        study={"format": answers.ANSWERS_FORMAT, "id": key.study, "cases": cases, "items": shuffled},
        kinds=("scan", "damaged", "restored") if key.real_damage else (given, "original", "restored"),
        criteria=key.criteria,
        instructions=key.instructions,
        top=TOP_RATING,
        words=words[language],
        language=language,
    )


def _uri(image: Image) -> str:
    """Encoded afresh, so that no metadata comes along, and without loss, as artefacts are what is rated."""
    encoded = io.BytesIO()
    PIL.Image.fromarray(image).save(encoded, "png")
    return uri("image/png", encoded.getvalue())
