"""study.html. It gets pixels, random ids and the user's own words, and nothing else of the key."""

import io
import json
from importlib.resources import files

import numpy as np
import PIL.Image

from inkmend.core.arrays import Image
from inkmend.reports.html.embedding import uri
from inkmend.reports.html.templating import template
from inkmend.reports.pictures import Scene
from inkmend.reports.study.key import FORMAT, TOP_RATING, Key

_LOST = np.array([64, 128, 255], np.uint8)  # white would not show on paper


def page(key: Key, scenes: list[Scene], language: str) -> str:
    items = [
        {"id": item, "scene": number, "picture": _uri(scene.read(method))}
        for number, (case, scene) in enumerate(zip(key.cases, scenes, strict=True))
        for item, method in zip(case.items, scene.methods, strict=True)
    ]
    study = {
        "format": FORMAT,
        "id": key.study,
        "scenes": [_context(scene, key.original_shown) for scene in scenes],
        "items": sorted(items, key=lambda item: str(item["id"])),  # the ids are random, so this order is too
    }
    words = json.loads((files("inkmend.reports.study") / "templates" / "words.json").read_bytes())[language]
    return template("inkmend.reports.study", "study.html").render(
        study=study,
        criteria=key.criteria,
        instructions=key.instructions,
        top=TOP_RATING,
        words=words,
        language=language,
    )


def _context(scene: Scene, original_shown: bool) -> dict[str, str]:
    original, pictures = scene.read("original"), {}
    if scene.has_hole:
        pictures["damaged"] = _uri(np.where(scene.hole()[..., None], _LOST, original))
    if original_shown:
        pictures["original"] = _uri(original)
    return pictures


def _uri(image: Image) -> str:
    """Encoded afresh, so that no metadata comes along, and without loss, as artefacts are what is rated."""
    encoded = io.BytesIO()
    PIL.Image.fromarray(image).save(encoded, "png")
    return uri("image/png", encoded.getvalue())
