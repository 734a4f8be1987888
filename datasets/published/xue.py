"""Xue's 2,192 landscapes (arXiv 2011.05552), which come without a split."""

import re

from inkmend.core.progress import note
from inkmend.datasets.dataset import Split
from inkmend.datasets.listing import find_images
from inkmend.datasets.published.archives import Archives
from inkmend.datasets.published.listed import Listed

ARCHIVES = Archives(
    "xue",
    "https://raw.githubusercontent.com/alicex2020/Chinese-Landscape-Painting-Dataset/"
    "298437eed32bcf28c22361621b5c72950472d64c",
    {
        "All-Paintings/Harvard/Harvard-1.zip": "5c6239b674d7a447fc6c46c19ddf35d2a2451f11",
        "All-Paintings/Metropolitan/Metropolitan-1.zip": "0f547133252045da0a18241bb989a8aa9653222a",
        "All-Paintings/Metropolitan/Metropolitan-2.zip": "e605bbe2bef39f4c304723d9858037c27f7651d8",
        "All-Paintings/Princeton/Princeton-1.zip": "f7977af393d642b5a193adbb1be319c215bbc796",
        "All-Paintings/Princeton/Princeton-2.zip": "7120fc4f2edc448661efe9123c912a967b986558",
        "All-Paintings/Smithsonian/Smithsonian-1.zip": "f29cca459495312d76ff504eb9634f556c270728",
        "All-Paintings/Smithsonian/Smithsonian-2.zip": "2be762772c3d651c1a118776d9c2562db790d267",
        "All-Paintings/Smithsonian/Smithsonian-3.zip": "56c58504982feb15b709d3e8208b669d1dd853d3",
        "All-Paintings/Smithsonian/Smithsonian-4.zip": "9e9734afcd841b27d8025dab48b98eee8dc21dc6",
        "All-Paintings/Smithsonian/Smithsonian-5.zip": "99dc4eaa1f9ce66e47102127a37e25ebd454a738",
        "All-Paintings/Smithsonian/Smithsonian-6.zip": "3ea2bcb4d4c6e700ae66db66307bbc6a850be704",
        "All-Paintings/Smithsonian/Smithsonian-7.zip": "da45d9ad9d0b8891958b7e4a102ab1ffb6553d99",
    },
)

# The shipped weights trained on paintings of the Met and Harvard, so only these two give val and test.
_HELD_OUT_MUSEUMS = ("princeton", "smithsonian")
# Neighbouring numbers are often crops of one painting, so four numbers between any two splits go unused.
_PERIOD = 80
_RUNS: dict[Split, range] = {"test": range(10), "val": range(14, 18), "train": range(22, 76)}


def numbered(name: str) -> tuple[str, int] | None:
    """The museum and the number in a name such as `Princeton_12`."""
    match = re.fullmatch(r"([a-z]+)_([0-9]+)", name.lower())
    return (match[1], int(match[2])) if match else None


def split_of(museum: str, number: int) -> Split | None:
    if museum not in _HELD_OUT_MUSEUMS:
        return "train"
    return next((split for split, run in _RUNS.items() if number % _PERIOD in run), None)


def open_split(split: Split) -> Listed:
    paths = {name: path for folder in ARCHIVES.folders() for name, path in find_images(folder).items()}
    groups = {}
    for name in paths:
        place = numbered(name)
        if place is None:
            note(f"Passed over in xue, as its name gives no museum and number: {name!r}.")
        elif split_of(*place) == split:
            groups[name] = f"{place[0]} run {place[1] // _PERIOD}"
    return Listed("xue", split, sorted(groups), paths.__getitem__, groups.__getitem__)
