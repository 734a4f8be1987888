"""Whether scores may be compared. Merging, the gate and a run's folder all ask here."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal

from inkmend.runs.record import Definition, Protocol

Aspect = Literal[
    "number of images",
    "size",
    "seed",
    "guidance",
    "damage",
    "pixels",
    "masks",
    "labels",
    "groups",
    "real damage",
    "stains",
    "sound paintings",
]


def protocol_differences(
    first: Protocol, second: Protocol, places: tuple[str, str], tolerated: Collection[Aspect] = ()
) -> dict[Aspect, str]:
    """A sentence for each, which calls the two `places`.

    Causes only: another size also changes every hash, which would say nothing more.
    """
    if first.real_damage != second.real_damage:
        real, ordinary = places if first.real_damage else reversed(places)
        return {"real damage": f"{real} is of really damaged scans, and {ordinary} of originals"}
    if first.stains != second.stains:
        stained, other = places if first.stains else reversed(places)
        return {"stains": f"{stained} is of stains, and {other} of holes"}
    ours, theirs = ({cell.name: cell.masks_sha256 for cell in of.cells} for of in (first, second))
    settings: dict[Aspect, tuple[object, object]] = {
        "number of images": (first.images, second.images),
        "size": (first.size, second.size),
        "seed": (first.seed, second.seed),
        "guidance": (first.readers or "the default", second.readers or "the default"),
        "damage": (", ".join(sorted(ours)), ", ".join(sorted(theirs))),
    }
    found = {
        aspect: f"the {aspect} is {one} in {places[0]} and {other} in {places[1]}"
        for aspect, (one, other) in settings.items()
        if one != other and aspect not in tolerated
    }
    if found:
        return found
    if first.images_sha256 != second.images_sha256 and "pixels" not in tolerated:
        titles = f"{first.dataset} in {places[0]}, {second.dataset} in {places[1]}"
        return {"pixels": f"the images' pixels differ ({titles})"}
    if cells := [cell for cell in ours if cell in theirs and ours[cell] != theirs[cell]]:
        found["masks"] = f"the masks of {', '.join(cells)} differ"
    if first.labels_sha256 != second.labels_sha256:
        found["labels"] = "the images' label maps differ"
    if first.groups_sha256 != second.groups_sha256:
        found["groups"] = "the images are grouped into paintings differently"
    if first.sound_sha256 != second.sound_sha256:
        one, other = (of.sound_paintings or "none" for of in (first, second))
        found["sound paintings"] = (
            f"the sound paintings differ ({one} in {places[0]}, {other} in {places[1]})"
        )
    return {aspect: sentence for aspect, sentence in found.items() if aspect not in tolerated}


def metric_differences(
    first: Mapping[str, Definition], second: Mapping[str, Definition], places: tuple[str, str]
) -> Iterator[str]:
    """Of the metrics that both have."""
    for name, one in first.items():
        other = second.get(name, one)
        if (one.version, one.definition) != (other.version, other.definition):
            yield (
                f'metric {name} is version {one.version}, "{one.definition}", in {places[0]} '
                f'and version {other.version}, "{other.definition}", in {places[1]}'
            )
