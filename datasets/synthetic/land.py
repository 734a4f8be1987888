"""Land. Mountains and banks are heaps of folds, each with its contour, washes, texture strokes and moss."""

import numpy as np

from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.brush import NAIL, dots, rays, strokes, xy
from inkmend.datasets.synthetic.sheet import SIDE, Array, Pigment, Sheet, wobble
from inkmend.datasets.synthetic.trees import distant_trees

POINTS = 64


def ridge(
    sheet: Sheet, x: float, foot: float, width: float, height: float, blunt: float, lean: float
) -> Array:
    """An outline from the left foot to the right. `blunt` runs from 0, a spire, to 1, a boulder."""
    rng = sheet.rng
    angular = sheet.style.textures[0] == "axe"
    across = np.linspace(-1, 1, POINTS)
    tip = (np.hypot(across, 0.12) - 0.12) / (np.hypot(1, 0.12) - 0.12)
    rise = 1 - tip ** (0.85 + 1.7 * blunt)
    if rng.random() < 0.25 * sheet.style.craggy:
        rise = np.minimum(1.25 * rise, 0.97 + 0.03 * rise)  # a flat-topped ledge
    side = across * (1 + 0.3 * (1 - blunt) * across**4) * np.where(across < 0, *rng.uniform(0.7, 1.3, 2))
    # Pulling the shoulders outwards stands the flanks upright.
    side += (np.sin(side.clip(-1, 1) * np.pi / 2) * 0.8 - side) * sheet.style.craggy * min(height / width, 1)
    size = np.sqrt(width * height)
    xs = x + side * width / 2 + lean * rise * height + wobble(rng, POINTS, 10, 3) * min(size * 0.04, 6)
    bumps = wobble(rng, POINTS, 7, 4) * min(size * 0.055, height * 0.12)
    ys = foot - rise * height + bumps * np.minimum(4 * np.abs(rise), 1)
    if angular:
        corners = np.array(sorted({0, POINTS // 2, POINTS - 1, *rng.integers(0, POINTS, 18).tolist()}))
        xs, ys = (0.2 * v + 0.8 * np.interp(np.arange(POINTS), corners, v[corners]) for v in (xs, ys))
    return xy(xs, ys)


def _along(outline: Array, positions: Array) -> Array:
    index = np.arange(len(outline))
    return xy(np.interp(positions, index, outline[:, 0]), np.interp(positions, index, outline[:, 1]))


def _fold_lines(sheet: Sheet, outline: Array, count: int, span: float, points: int) -> Array:
    """Pieces of narrower copies of the outline, which run downhill the way the rock is folded."""
    rng = sheet.rng
    foot, summit = outline[0, 1], outline[POINTS // 2]
    # Strokes gather in a few bundles and leave lit rock between them.
    bundles = rng.integers(7, size=count)
    inward = np.clip(rng.uniform(0.15, 0.95, 7)[bundles] + rng.normal(0, 0.07, count), 0.03, 0.98)[:, None]
    downhill = np.sign(rng.normal(size=7))[bundles, None]
    start = rng.uniform(0, POINTS / 2 - span, (count, 1))
    run = span * np.linspace(0, 1, points) * rng.uniform(0.5, 1, (count, 1))
    paths = _along(outline, POINTS / 2 + downhill * (start + run))
    paths[..., 1] = foot + (paths[..., 1] - foot) * inward**0.35
    base = (outline[0, 0] + outline[-1, 0]) / 2
    axis = np.interp(paths[..., 1], (summit[1], foot), (summit[0], base))
    paths[..., 0] = axis + (paths[..., 0] - axis) * inward
    return paths + rng.normal(0, 0.5, paths.shape)


def _wash(sheet: Sheet, outline: Array, label: Class, tone: float, fade: float, stands: float) -> None:
    rng, style = sheet.rng, sheet.style
    foot, top = float(outline[0, 1]), float(outline[:, 1].min())
    height = max(foot - top, 2.0)
    sole = xy(outline[::-7, 0], foot + rng.uniform(0, 0.12, 10) * min(height, 50))
    polygon = np.concatenate([outline, sole])
    reach = min(3 + height / 14, 9)
    window = sheet.window(polygon, 2 * reach)
    inside, blotch, tooth = window.inside(polygon), sheet.blotch[window.box], sheet.tooth[window.box]
    up = np.clip((foot - window.heights()) / height, 0, 1)
    present = np.clip(up / fade * (1 + 0.2 * blotch), 0, 1) if fade else np.float32(1)
    cover = inside * present
    near = window.soften(inside, reach)
    planes = sheet.pigments[:, window.rows, window.columns]

    # Folds are told apart by darkening the rock behind each contour and leaving the crest light.
    behind = sheet.labels[window.box]
    land = (behind == int(Class.MOUNTAIN)) | (behind == int(Class.ROCK))
    shadow = near * (1 - inside) * present * land * (0.65 + 0.55 * tooth)
    planes[: None if style.green else 1] *= 1 - cover  # a style without green uses ink alone
    shade = 0.1 + 0.3 * (1 - near) + (0.16 * up if fade else 0.4 * (1 - up) ** 2)
    body = cover * shade * np.maximum(0.8 + 0.25 * blotch + 0.25 * tooth, 0) * float(rng.uniform(0.6, 1.3))
    planes[Pigment.INK] += float(tone * style.wash) * (body + 0.8 * shadow)
    if style.ochre:
        mineral = cover * np.clip(up + 0.13 * blotch, 0, 1)
        planes[Pigment.OCHRE] += style.ochre * (cover - 0.7 * mineral) * float(rng.uniform(0.5, 1.3))
        planes[Pigment.GREEN] += style.green * mineral * float(rng.uniform(0.2, 1.3))
        planes[Pigment.BLUE] += style.blue * mineral**2 * float(max(rng.uniform(-0.6, 1.4), 0))
    sheet.claim(window, cover > 0.15, label, stands)
    sheet.occupy(polygon)


def _texture(sheet: Sheet, outline: Array, tone: float, size: float) -> None:
    rng, style = sheet.rng, sheet.style
    count = min(int(style.detail * (6 + size**1.5 / 22)), 150)
    span = min(26, 150 / np.sqrt(size))
    if style.textures[0] == "hemp":
        fibres = _fold_lines(sheet, outline, count, span, 9)
        strokes(sheet, fibres, 1.8, 0.7 * tone, dry=1.2)
        if size > 70:
            strokes(sheet, fibres[::4, ::2], 4, 0.2 * tone, dry=2)
    elif style.textures[0] == "axe":
        cracks = _fold_lines(sheet, outline, 2 + count // 6, span, 5)
        strokes(sheet, cracks, 2.6, 1.25 * tone, NAIL)
        starts = (cracks[:, :-1, None] + np.diff(cracks, axis=1)[:, :, None] * rng.random((3, 1))).reshape(
            -1, 2
        )
        slant = rng.normal(np.pi / 2 + rng.choice((-0.5, 0.5)), 0.13, len(starts))
        cuts = rays(starts, slant, rng.uniform(0.4, 1.5, len(starts)) * (3 + size / 11))
        strokes(sheet, cuts, min(2.5 + size / 50, 4.2), 0.38 * tone, NAIL, dry=2)
    else:
        for load in (0.3, 0.75):
            # Mi dots crowd under the crest and thin out down the slope.
            centres = _along(outline, rng.triangular(6, 32, 58, count))
            centres[:, 1] += (outline[0, 1] - centres[:, 1]) * 0.75 * rng.random(count) ** (1 + 2 * load)
            dots(sheet, centres + rng.normal(0, 2, centres.shape), 10, 3.8, load * tone, scatter=0.12)


def fold(sheet: Sheet, outline: Array, label: Class, tone: float, fade: float, stands: float) -> None:
    """Paint a mass whose lowest share `fade` melts into what is behind, at the depth of the foot `stands`."""
    rng, style = sheet.rng, sheet.style
    size = float(np.sqrt(np.ptp(outline[:, 0]) * np.ptp(outline[:, 1])))
    if outline[:, 0].max() < 0 or outline[:, 0].min() > SIDE:
        return
    _wash(sheet, outline, label, tone, fade, stands)
    _texture(sheet, outline, tone, size)

    # The contour is several strokes, with the brush lifted and reloaded between them.
    skip = fade * 9
    joints = skip + (POINTS - 1 - 2 * skip) * np.linspace(0, 1, 6)
    joints[1:-1] += rng.normal(0, 2.5, 4)
    contour = _along(outline, joints[:-1, None] - 1 + (np.diff(joints)[:, None] + 2) * np.linspace(0, 1, 14))
    strokes(sheet, contour, (1.4 + 1.4 * tone) * rng.uniform(0.6, 1.5, 5), 1.45 * tone * style.line)

    if size < 45:
        return
    tufts = _along(outline, rng.triangular(10, 32, 54, 1 + int(style.detail * size / 24)))
    moss = np.repeat(tufts, 5, axis=0)
    dots(sheet, moss + rng.normal(0, (3.5, 2.2), moss.shape), 4.5, 3.2, 1.8 * tone, scatter=0.7)


def far_peaks(sheet: Sheet, x: float, foot: float, width: float, height: float) -> None:
    """Peaks in wash alone, without a contour."""
    rng, style = sheet.rng, sheet.style
    for centre in x + rng.uniform(-0.5, 0.5, rng.integers(3, 6)) * width:
        tall = height * rng.uniform(0.55, 1)
        outline = ridge(
            sheet,
            centre,
            foot,
            rng.uniform(90, 190) + 0.5 * tall,
            tall,
            rng.uniform(0.1, 0.5),
            rng.normal(0, 0.1),
        )
        window = sheet.window(outline, 3)
        up = np.clip((foot - window.heights()) / float(tall), 0, 1)
        cover = window.soften(window.inside(outline), 1) * up**1.4 * (1 + 0.15 * sheet.blotch[window.box])
        ink = sheet.pigments[Pigment.INK][window.box]
        ink += cover * (rng.uniform(0.14, 0.34) - 0.5 * ink)
        blue = sheet.pigments[Pigment.BLUE][window.box]
        np.maximum(blue, cover * min(3 * style.blue, 0.5), out=blue)
        sheet.claim(window, cover > 0.1, Class.MOUNTAIN, foot)
        sheet.occupy(outline)


def mountain(
    sheet: Sheet, x: float, foot: float, width: float, height: float, lean: float, tone: float
) -> None:
    """A summit, and the folds that step down from it towards the viewer."""
    rng = sheet.rng
    craggy = sheet.style.craggy
    blunt = rng.uniform(0.2, 0.7) + 0.4 * craggy
    # The core stays inside the folds, so that they make the skyline.
    fold(
        sheet, ridge(sheet, x, foot, width * 0.7, height * 0.78, 0.3, lean), Class.MOUNTAIN, tone, 0.45, foot
    )
    count = int(np.clip(np.sqrt(width * height) / 22, 3, 15))
    spine = wobble(rng, count, 4) * 0.12
    for step, drop in enumerate(np.linspace(0, 0.8, count)):
        top = height * (1 - drop) * rng.uniform(0.92, 1.02)
        flank = (-1) ** step * rng.uniform(0.05, 0.45) + spine[step]
        centre = x + lean * top + width * flank * (0.2 + 0.25 * craggy + 0.85 * drop)
        tall = min(top, height * (rng.uniform(0.3, 0.55) + 0.25 * craggy))
        wide = width * rng.uniform(0.26, 0.52) * (1 - 0.25 * craggy)
        tilt = lean - 0.35 * flank * min(wide / tall, 1) * (1 - craggy) + rng.normal(0, 0.07)
        outline = ridge(sheet, centre, foot - top + tall, wide, tall, blunt * rng.uniform(0.6, 1.2), tilt)
        fold(sheet, outline, Class.MOUNTAIN, tone * rng.uniform(0.8, 1.2), 0.55, foot)
        if rng.random() < 0.1 + 0.35 * drop:
            roots = outline[np.clip(rng.normal(rng.uniform(26, 38), 4, 9), 18, 46).astype(int)]
            distant_trees(
                sheet, roots + rng.normal((0, 3), 2, (9, 2)), 7 + (9 + 18 * drop) * tone, tone, foot
            )


def spit(sheet: Sheet, x: float, foot: float, width: float, tone: float, label: Class) -> None:
    """Low ground that runs out into the water in level strokes."""
    rng = sheet.rng
    outline = ridge(sheet, x, foot, width, 5 + width * rng.uniform(0.02, 0.05), 0.1, 0)
    fold(sheet, outline, label, 0.7 * tone, 0, foot)
    starts = xy(x + rng.uniform(-0.75, 0.3, 7) * width, foot + rng.uniform(-2, 9, 7))
    shoals = rays(starts, rng.normal(0, 0.025, 7), rng.uniform(0.2, 0.55, 7) * width, points=8)
    strokes(sheet, shoals + rng.normal(0, 0.5, shoals.shape), rng.uniform(1.2, 4, 7), 0.5 * tone)


def bank(sheet: Sheet, x: float, foot: float, width: float, height: float) -> Array:
    """The mound of a near shore. Returns its outline, for things to stand on."""
    spit(sheet, x, foot + 3, width * 1.35, 1, Class.ROCK)
    outline = ridge(sheet, x, foot, width, height, 0.35, sheet.rng.normal(0, 0.4))
    fold(sheet, outline, Class.ROCK, 0.9, 0, foot)
    for step, side in enumerate((-1, 1)):
        centre, toe = x + side * width * sheet.rng.uniform(0.1, 0.3), foot + 3 + 4 * step
        slope = ridge(sheet, centre, toe, 0.6 * width, height * sheet.rng.uniform(0.4, 0.7), 0.3, -side * 0.8)
        fold(sheet, slope, Class.ROCK, 0.9, 0, foot)
    return outline


def boulders(sheet: Sheet, x: float, foot: float, width: float, size: float, count: int) -> None:
    """Large stones behind and small ones in front."""
    rng = sheet.rng
    for step in np.linspace(0, 1, count):
        wide = size * (1.2 - 0.8 * step) * rng.uniform(0.8, 1.3)
        y = foot + (step - 0.5) * 0.4 * size
        centre = x + rng.uniform(-0.5, 0.5) * width
        outline = ridge(sheet, centre, y, wide, wide * rng.uniform(0.4, 0.8), 1, rng.normal(0, 0.35))
        fold(sheet, outline, Class.ROCK, 1.15, 0, y)
