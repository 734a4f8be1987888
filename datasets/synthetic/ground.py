"""Paper and silk, their ageing, and how the pigments look upon them."""

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Image
from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.sheet import Pigment, Sheet, field

PAPERS = (
    (226, 218, 200),
    (214, 201, 174),
    (205, 198, 186),
    (222, 204, 166),
    (233, 229, 220),
    (190, 184, 168),
)
SILKS = ((188, 156, 108), (172, 132, 86), (196, 174, 134), (146, 116, 76), (186, 146, 104), (164, 148, 112))
OCHRE_ABSORPTION = (0.12, 0.45, 0.75)
STAIN_ABSORPTION = (0.8, 1.0, 1.35)
# Mineral colours cover the ground instead of tinting it.
MINERALS = {Pigment.GREEN: (84, 128, 108), Pigment.BLUE: (62, 96, 128), Pigment.RED: (166, 62, 48)}


def _ageing(sheet: Sheet) -> Floats:
    """Optical density added by stains, by the weave or the fibres, and by rolling."""
    rng, pixels = sheet.rng, sheet.pixels
    age = rng.uniform(0.5, 1.4)
    density = age * (
        0.022 * field(rng, pixels, 3, 3, octaves=4) + 0.009 * field(rng, pixels, 20, 20, octaves=3)
    )
    density += rng.uniform(0.008, 0.02) * field(rng, pixels, 256, 256)
    if sheet.style.silk:
        density += age * (0.006 * field(rng, pixels, 250, 24) + 0.01 * field(rng, pixels, 14, 250))
    else:
        density += 0.006 * field(rng, pixels, 40, 170)
        density += 0.12 * age * np.maximum(field(rng, pixels, 110, 110) - 2.5, 0)
    rolled = np.maximum(field(rng, pixels, 90, 3) - 1.5, 0) * rng.uniform(-0.04, 0.06)
    return density + (rolled if rng.random() < 0.5 else rolled.T)


def _soaked_ink(sheet: Sheet) -> Floats:
    """Ink follows the fibres, which roughens every edge, and some of it spreads into a halo."""
    rng, pixels = sheet.rng, sheet.pixels
    index = np.arange(pixels, dtype=np.float32)
    across, down = (0.32 * sheet.scale * field(rng, pixels, 130, 130) for _ in range(2))
    ink = sheet.pigments[Pigment.INK]
    ink = cv2.remap(ink, index + across, index[:, None] + down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    halo = cv2.GaussianBlur(ink, (0, 0), 1.6 * sheet.scale) * sheet.tooth
    return (ink + sheet.style.bleed * halo) * rng.uniform(0.85, 1.2)


def mount(sheet: Sheet) -> None:
    """Now and then the view takes in a strip of the mounting silk."""
    rng = sheet.rng
    if rng.random() > 0.12:
        return
    width = round(rng.uniform(10, 34) * sheet.scale)
    strip = (slice(None, width), slice(-width, None))[rng.integers(2)]
    box = (strip, slice(None)) if rng.random() < 0.3 else (slice(None), strip)
    for plane in sheet.pigments:
        plane[box] = 0
    sheet.pigments[Pigment.INK][box] = rng.uniform(0.05, 0.4)
    sheet.pigments[Pigment.OCHRE][box] = rng.uniform(0.1, 0.7)
    sheet.labels[box] = Class.BACKGROUND
    sheet.depth[box] = 1


def develop(sheet: Sheet) -> Image:
    """The finished picture, at the sheet's own resolution."""
    rng = sheet.rng
    grounds = np.array(SILKS if sheet.style.silk else PAPERS)
    first, second = grounds[rng.integers(len(grounds), size=2)]
    ground = (0.75 * first + 0.25 * second) * rng.uniform(0.92, 1.05) + rng.normal(0, 1.1, 3)
    black = rng.uniform(16, 38) * np.array((1.12, 1.0, 0.9)) + rng.normal(0, 1.5, 3)
    stain = _ageing(sheet)
    through_ink = np.exp(-_soaked_ink(sheet))
    covers = {p: np.minimum(sheet.pigments[p], 0.9) for p in MINERALS if sheet.pigments[p].any()}
    channels = []
    for c in range(3):
        plane = np.exp(-OCHRE_ABSORPTION[c] * sheet.pigments[Pigment.OCHRE]) * float(ground[c])
        for pigment, cover in covers.items():
            plane += cover * (MINERALS[pigment][c] - plane)
        plane = float(black[c]) + (plane - float(black[c])) * through_ink
        channels.append(np.clip(plane * (1 - STAIN_ABSORPTION[c] * stain), 0, 255).astype(np.uint8))
    return np.stack(channels, axis=-1)
