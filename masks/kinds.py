"""The kinds of generated damage. Listing them loads neither numpy nor OpenCV."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from inkmend.core.errors import BadInput, unknown_name

if TYPE_CHECKING:
    from numpy.random import Generator

    from inkmend.core.arrays import Hole
    from inkmend.masks.ratio import RatioBin

MAX_PERCENT = 90
"""Beyond this, too little is left for one kind of damage to differ from another."""


class Kind(NamedTuple):
    path: str  # of a function (rng, shape, fraction) -> onset field; see `inkmend.masks.canvas`
    description: str


KINDS = {
    "stroke": Kind("inkmend.masks.generators:stroke", "free-form strokes and dabs, thin to broad"),
    "box": Kind("inkmend.masks.generators:box", "one to five rectangles"),
    "crack": Kind("inkmend.masks.lines:crack", "branching cracks and networks of craquelure"),
    "crease": Kind("inkmend.masks.lines:crease", "folds across a rolled scroll, with losses along them"),
    "flake": Kind("inkmend.masks.generators:flake", "clusters of ragged flakes of lost paint"),
    "mould": Kind("inkmend.masks.generators:mould", "speckled colonies of mould"),
    "mixed": Kind("inkmend.masks.generators:mixed", "two or three of the other kinds in one mask"),
}

STAIN_KINDS = {
    "foxing": "rusty spots in loose clusters",
    "mould": "speckled colonies in a faint haze",
    "tide": "pale brown patches with dark tide lines, where water has dried",
    "crease": "the light and shade of folds across a scroll",
    "mixed": "two or three of the other kinds on one painting",
}
"""The translucent damage of the stains track, from `inkmend.masks.stains`."""


def check(kind: str, ratio: RatioBin, shape: tuple[int, int] | None) -> None:
    """Refuse what `generate` cannot make; `shape` is None while it is not known."""
    if kind not in KINDS:
        raise unknown_name("mask kind", kind, KINDS)
    check_ratio(ratio, shape, "generated masks", " or give a folder of masks")


def check_ratio(ratio: RatioBin, shape: tuple[int, int] | None, what: str, other_cure: str = "") -> None:
    if ratio.high > MAX_PERCENT:
        raise BadInput(
            f"mask ratio {ratio} is too high: {what} cover less than {MAX_PERCENT}% of an image; "
            f"choose a lower bin{other_cure}."
        )
    if shape is not None and (min(shape) < 1 or not ratio.counts(shape[0] * shape[1])):
        raise BadInput(
            f"no whole number of pixels is {ratio}% of a {shape[1]}x{shape[0]} image; "
            "choose a wider bin or a larger size."
        )


def generate(kind: str, ratio: RatioBin, shape: tuple[int, int], seed: int, image: str) -> Hole:
    """The mask of the painting named `image`: (height, width) in `shape`, and always inside `ratio`."""
    check(kind, ratio, shape)
    from inkmend.core.seeds import rng_for
    from inkmend.masks.canvas import cut

    rng = rng_for("mask", seed, image, kind, str(ratio))
    fraction, pixels = draw_area(rng, ratio, shape)
    return cut(resolve_name(KINDS[kind].path)(rng, shape, fraction), pixels)


def draw_area(rng: Generator, ratio: RatioBin, shape: tuple[int, int]) -> tuple[float, int]:
    """As a fraction and in pixels. The size has no say, so a painting has the same damage at every scale."""
    place, counts = rng.random(), ratio.counts(shape[0] * shape[1])
    return max(ratio.low + place * (ratio.high - ratio.low), 0.01) / 100, counts[int(place * len(counts))]
