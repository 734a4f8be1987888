"""Paper and silk, their ageing, and how the pigments look upon them."""

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Image
from inkmend.datasets.synthetic.noise import field
from inkmend.datasets.synthetic.sheet import SIDE, Pigment, Sheet
from inkmend.datasets.synthetic.styles import PAPERS, SILKS

OCHRE_ABSORPTION = (0.12, 0.45, 0.75)
STAIN_ABSORPTION = (0.8, 1.0, 1.35)
# Mineral colours cover the ground instead of tinting it.
MINERALS = {Pigment.GREEN: (84, 128, 108), Pigment.BLUE: (56, 94, 132), Pigment.RED: (172, 54, 42)}


def _ageing(sheet: Sheet) -> Floats:
    """Optical density added by stains, by the weave or the fibres, and by rolling."""
    rng, pixels = sheet.rng, sheet.pixels
    age = rng.uniform(0.5, 1.4)
    density = 0.022 * age * field(rng, pixels, 3, 3, octaves=6)
    density += rng.uniform(0.008, 0.02) * field(rng, pixels, 256, 256)
    if sheet.style.silk:
        density += 0.013 * age * (field(rng, pixels, 220, 5) + field(rng, pixels, 5, 220))
    else:
        density += 0.006 * field(rng, pixels, 40, 170)
        density += 0.12 * age * np.maximum(field(rng, pixels, 110, 110) - 2.5, 0)
    rolled = np.maximum(field(rng, pixels, 90, 3) - 1.5, 0) * rng.uniform(-0.04, 0.06)
    return density + (rolled if rng.random() < 0.5 else rolled.T)


def _soaked_ink(sheet: Sheet) -> Floats:
    ink = cv2.GaussianBlur(sheet.pigments[Pigment.INK], (0, 0), 0.5 * sheet.pixels / SIDE)
    halo = cv2.GaussianBlur(ink, (0, 0), 2.0 * sheet.scale) * (0.6 + 0.65 * sheet.tooth)
    return ink + sheet.style.bleed * (halo - ink)


def develop(sheet: Sheet) -> Image:
    """The finished picture, at the sheet's own resolution."""
    rng = sheet.rng
    grounds = np.array(SILKS if sheet.style.silk else PAPERS)
    first, second = grounds[rng.integers(len(grounds), size=2)]
    ground = (0.75 * first + 0.25 * second) * rng.uniform(0.92, 1.05) + rng.normal(0, 2, 3)
    black = rng.uniform(16, 38) * np.array((1.12, 1.0, 0.9)) + rng.normal(0, 1.5, 3)
    stain = _ageing(sheet)
    through_ink = np.exp(-_soaked_ink(sheet))
    covers = {pigment: np.minimum(sheet.pigments[pigment], 0.9) for pigment in MINERALS}
    channels = []
    for c in range(3):
        plane = np.exp(-OCHRE_ABSORPTION[c] * sheet.pigments[Pigment.OCHRE]) * float(ground[c])
        for pigment, colour in MINERALS.items():
            plane += covers[pigment] * (colour[c] - plane)
        plane = float(black[c]) + (plane - float(black[c])) * through_ink
        channels.append(np.clip(plane * (1 - STAIN_ABSORPTION[c] * stain), 0, 255).astype(np.uint8))
    return np.stack(channels, axis=-1)
