"""Manners of painting: the ground, the pigments and how the brush is handled."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

Colour = tuple[int, int, int]
Texture = Literal["hemp", "axe", "mi"]

PAPERS = (
    (226, 218, 200),
    (214, 201, 174),
    (205, 198, 186),
    (222, 204, 166),
    (233, 229, 220),
    (190, 184, 168),
)
SILKS = ((188, 156, 108), (172, 132, 86), (196, 174, 134), (146, 116, 76), (186, 146, 104), (164, 148, 112))


@dataclass(frozen=True)
class Style:
    textures: tuple[Texture, ...]  # the texture strokes that suit it
    silk_chance: float
    wash: float = 1.0  # strength of the ink washes
    line: float = 1.0  # strength of the contours
    detail: float = 1.0  # how many texture strokes and dots
    dryness: float = 0.5  # 0 for a loaded brush, 1 for one that skips over the ground
    bleed: float = 0.15  # strength of the halo where ink has spread
    ochre: float = 0.0
    green: float = 0.0
    blue: float = 0.0
    mist: float = 0.5  # chance of each band of cloud
    silk: bool = False
    craggy: float = 0.0  # 0 for sloping hills, 1 for upright cliffs


STYLES = {
    "monochrome": Style(("hemp", "axe"), 0.45, wash=0.95, line=1.1, detail=1.2),
    "light ochre": Style(("hemp", "hemp", "axe"), 0.15, wash=0.6, ochre=0.4, green=0.24, blue=0.06),
    "blue-green": Style(("hemp", "axe"), 0.9, 0.7, 0.85, 0.7, dryness=0.25, ochre=0.45, green=0.75, blue=0.7),
    "misty": Style(("mi",), 0.2, wash=0.9, line=0.55, dryness=0.2, bleed=0.4, green=0.08, mist=0.95),
    "dry brush": Style(("hemp", "axe"), 0.0, wash=0.25, line=0.95, dryness=0.9, bleed=0.0, mist=0.2),
}
SHARES = (0.36, 0.24, 0.12, 0.1, 0.18)


def choose_style(rng: np.random.Generator) -> Style:
    """One of `STYLES` with a single texture stroke, varied as one hand differs from another."""
    style = list(STYLES.values())[rng.choice(len(STYLES), p=SHARES)]
    return replace(
        style,
        textures=(style.textures[rng.integers(len(style.textures))],),
        silk=bool(rng.random() < style.silk_chance),
        craggy=rng.beta(0.7, 0.7),
        ochre=style.ochre * rng.uniform(0.5, 1.2),
        green=style.green * rng.uniform(0.5, 1.1),
        wash=style.wash * rng.uniform(0.75, 1.3),
        line=style.line * rng.uniform(0.8, 1.2),
        detail=style.detail * rng.uniform(0.75, 1.3),
    )
