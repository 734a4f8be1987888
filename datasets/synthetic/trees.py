"""Trees and grass."""

from typing import Literal

import numpy as np

from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.brush import NAIL, dots, normals, rays, region, solid, strokes, xy
from inkmend.datasets.synthetic.sheet import Array, Pigment, Sheet, wobble

Kind = Literal["pine", "dotted", "bare", "willow", "fir"]
KINDS: tuple[Kind, ...] = ("pine", "pine", "dotted", "dotted", "dotted", "bare", "willow", "fir")
UP = -np.pi / 2
JOINTS = 20


def _trunk(sheet: Sheet, spine: Array, girth: float, tone: float) -> None:
    rng, foot = sheet.rng, float(spine[0, 1])
    half = girth / 2 * np.linspace(1, 0.15, JOINTS) * rng.uniform(0.85, 1.15, JOINTS)
    half[0] *= 1.8
    offset = normals(spine) * half[:, None]
    edges = np.stack([spine + offset, spine - offset])
    tint = {Pigment.INK: rng.uniform(0.1, 0.55) * tone, Pigment.OCHRE: 1.3 * sheet.style.ochre}
    solid(sheet, np.concatenate([edges[0], edges[1, ::-1]]), Class.TREES, foot, tint)
    strokes(sheet, edges, 1.9, 1.6 * tone, (1, 0.9, 0.7, 0.5))
    dots(sheet, (spine + offset * rng.uniform(-1, 1, (JOINTS, 1)))[:14], girth * 0.6, 1.6, tone, scatter=0.9)


def _fork(sheet: Sheet, limbs: Array, each: int, shrink: float, lift: float) -> Array:
    """Crooked shoots from the outer parts of `limbs`, turned towards the sky by `lift`."""
    rng = sheet.rng
    parents = np.repeat(limbs, each, axis=0)
    count = len(parents)
    reach = parents[:, -1] - parents[:, 0]
    length = np.hypot(*reach.T)
    angle = np.arctan2(reach[:, 1] - lift * length, reach[:, 0]) + rng.normal(0, 0.65, count)
    starts = parents[np.arange(count), rng.integers(2, 6, count)]
    shoots = rays(starts, angle, length * shrink * rng.uniform(0.6, 1.3, count), rng.normal(0, 1, count), 6)
    shoots[:, 1:] += rng.normal(0, 0.035 * shrink, (count, 5, 2)) * length[:, None, None]
    return shoots


def _crown(sheet: Sheet, masses: Array, width: float, tone: float, foot: float) -> None:
    """The label of the foliage, and the wash under its leaves."""
    style = sheet.style
    region(sheet, masses, width, Class.TREES, foot, clear=0.72)
    strokes(sheet, masses, width, 0.22 * tone * style.wash, dry=0, spread=2)
    pigment = Pigment.OCHRE if sheet.rng.random() < 0.2 else Pigment.GREEN
    strokes(sheet, masses, width * 1.2, min(1.6 * style.green, 0.55), dry=0, spread=2, pigment=pigment)


def _needles(sheet: Sheet, twigs: Array, height: float, tone: float, foot: float) -> None:
    rng = sheet.rng
    radius = 3.5 + height / 45
    tips = twigs[:, -1]
    pads = rays(tips - (1.6 * radius, 0.4 * radius), 0, 3.2 * radius)
    _crown(sheet, pads, 1.4 * radius, tone, foot)
    for load in (0.45, 1.3):
        tufts = np.repeat(tips, 1 + int(height > 150), axis=0)
        tufts += rng.normal(0, (radius, 0.25 * radius), tufts.shape)
        angle = np.tile(np.linspace(-3.0, -0.14, 7), len(tufts)) + rng.normal(0, 0.12, 7 * len(tufts))
        fans = rays(np.repeat(tufts, 7, axis=0), angle, radius * (1.1 + 0.4 * np.sin(angle)), points=2)
        strokes(sheet, fans, 1, load * tone, dry=0.4)


def _leaves(sheet: Sheet, twigs: Array, height: float, tone: float, foot: float) -> None:
    rng = sheet.rng
    radius = 2.5 + height / 42
    _crown(sheet, twigs[:, 2:], 3.1 * radius, tone, foot)
    # Pepper dots, level dots, and hanging leaves.
    length, width, angle, scatter = ((4, 3.4, 0, 2), (8, 2.7, 0, 0.12), (7.5, 2.3, -UP, 0.5))[rng.integers(3)]
    for load in (0.5, 1.6):
        centres = np.repeat(twigs[:, 3::2].reshape(-1, 2), 2 + int(height / 60), axis=0)
        centres += rng.normal(0, (radius, 0.7 * radius), centres.shape)
        dots(sheet, centres, length, width, load * tone, angle, scatter)


def _withes(sheet: Sheet, twigs: Array, height: float, tone: float, foot: float) -> None:
    rng = sheet.rng
    starts = np.repeat(twigs[:, 3::2].reshape(-1, 2), 2, axis=0)
    out = np.sign(starts[:, 0] - starts[:, 0].mean()) * rng.uniform(0.3, 1, len(starts))
    along = np.linspace(0, 1, 8)
    fall = height * rng.uniform(0.2, 0.5, (len(starts), 1))
    hanging = starts[:, None] + xy(
        0.1 * height * out[:, None] * np.sqrt(along), fall * along * (1.2 * along - 0.2)
    )
    _crown(sheet, hanging[::2], 9, 0.4 * tone, foot)
    strokes(sheet, hanging, 1.1, 0.65 * tone)


def tree(sheet: Sheet, kind: Kind, x: float, foot: float, height: float, lean: float, tone: float) -> None:
    rng = sheet.rng
    crook = 0.06 if kind == "fir" else 0.26
    heading = UP + lean * (0.2 if kind == "fir" else 1) + crook * wobble(rng, JOINTS, 5, 2)
    steps = (
        xy(np.cos(heading), np.sin(heading)) * height / JOINTS * (0.95 if kind in ("pine", "fir") else 0.75)
    )
    spine = np.cumsum(steps, axis=0) - steps[0] + (x, foot)
    count = {"pine": 9, "fir": 22}.get(kind, 7)
    level = np.linspace(0.25 if kind == "fir" else rng.uniform(0.38, 0.55), 1, count)
    side = (-1) ** np.arange(count) * rng.choice((-1, 1))
    if kind == "pine":
        splay, length = rng.normal(1.85, 0.22, count), 0.4 - 0.3 * level
    elif kind == "fir":
        splay, length = rng.normal(1.8, 0.12, count), 0.24 - 0.21 * level
    else:
        splay, length = rng.normal(1.55 - 1.15 * level, 0.2), 0.36 - 0.15 * level
    starts = spine[(level * (JOINTS - 1)).astype(int)]
    limbs = rays(starts, UP + side * splay, height * length * rng.uniform(0.6, 1.25, count), -0.6 * side, 6)
    limbs[:, 1:] += rng.normal(0, height / 110, (count, 5, 2))
    twigs = limbs if kind == "fir" else np.concatenate([limbs, _fork(sheet, limbs, 3, 0.45, 0.3)])

    if kind == "bare":
        fine = _fork(sheet, twigs, 3, 0.45, 0.7)
        region(sheet, np.concatenate([twigs, fine]), 7, Class.TREES, foot, clear=0.45)
        strokes(sheet, fine, 1.3, 1.2 * tone, NAIL)
    else:
        foliage = {"pine": _needles, "willow": _withes}.get(kind, _leaves)
        foliage(sheet, twigs, height * (0.5 if kind == "fir" else 1), tone, foot)
    _trunk(sheet, spine, 2 + height / 24, tone)
    widths = np.where(np.arange(len(twigs)) < count, 1.5 + height / 75, 1.6)
    strokes(sheet, twigs, widths, 1.5 * tone, NAIL, dry=0.6)
    sheet.occupy(np.concatenate([spine, twigs[:, -1]]))


def distant_trees(sheet: Sheet, roots: Array, height: float, tone: float, foot: float) -> None:
    """Each is an upright stroke crossed by a few level dabs."""
    rng, count = sheet.rng, len(roots)
    heights = height * rng.uniform(0.55, 1.3, count)
    stems = rays(roots, rng.normal(UP, 0.07, count), heights)
    region(sheet, stems[:, 1:], 0.42 * height, Class.TREES, foot, clear=0.4)
    strokes(sheet, stems, 1.6, 1.2 * tone, NAIL)
    strokes(sheet, stems[:, 1:], 0.5 * height, 0.17 * tone, dry=0, spread=1.5)
    level = rng.uniform(0.3, 1, (count, 3 + int(height / 2.5), 1))
    centres = roots[:, None] + (stems[:, -1:] - roots[:, None]) * level
    centres[..., :1] += rng.normal(0, 0.16 * height, level.shape) * (1.15 - level)
    dots(sheet, centres.reshape(-1, 2), 3 + 0.14 * height, 2.3, 1.4 * tone)


def grass(sheet: Sheet, x: float, foot: float, width: float, height: float) -> None:
    """A patch of grass, or of reeds when it is tall."""
    rng = sheet.rng
    tufts = np.repeat(xy(x + rng.uniform(-0.5, 0.5, 8) * width, foot + rng.normal(0, 3, 8)), 6, axis=0)
    count, wind = len(tufts), rng.normal(0, 0.6)
    starts = tufts + rng.normal(0, (2.5, 0.6), tufts.shape)
    lengths = height * rng.uniform(0.4, 1.2, count)
    blades = rays(starts, rng.normal(UP, 0.22, count), lengths, rng.normal(wind, 0.5, count), 5)
    region(sheet, blades, 6, Class.GRASS, foot, clear=0.3)
    strokes(sheet, blades, 1.4, 1.0, NAIL)
    if height > 18:
        dots(sheet, blades[:, 3], 7, 1.5, 0.8, angle=wind, scatter=0.6)
