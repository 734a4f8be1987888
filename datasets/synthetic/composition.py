"""Where things go. Every picture is painted from the far distance forwards."""

import numpy as np

from inkmend.datasets.classes import Class
from inkmend.datasets.synthetic.brush import xy
from inkmend.datasets.synthetic.figures import animal, birds, boat, bridge, building, person
from inkmend.datasets.synthetic.land import bank, boulders, far_peaks, mountain, spit
from inkmend.datasets.synthetic.sheet import SIDE, Sheet
from inkmend.datasets.synthetic.trees import KINDS, distant_trees, grass, tree
from inkmend.datasets.synthetic.water import mist, river, waterfall

MIDDLE = SIDE / 2


def _begin(sheet: Sheet, horizon: float) -> float:
    sheet.set_horizon(horizon + sheet.rng.uniform(-35, 30))
    river(sheet)
    return sheet.horizon


def _massif(sheet: Sheet, x: float, foot: float, width: float, height: float, tone: float) -> None:
    """A mountain, perhaps with a temple, a waterfall and cloud."""
    rng = sheet.rng
    x, height = x + rng.normal(0, 28), height * rng.uniform(0.85, 1.12)
    lean = rng.normal(0, 0.1)
    mountain(sheet, x, foot, width * rng.uniform(0.9, 1.15), height, lean, tone)
    x += 0.4 * lean * height
    if height > 190 and rng.random() < 0.55:
        waterfall(
            sheet, x + rng.uniform(-0.1, 0.1) * width, foot - height * rng.uniform(0.38, 0.52), foot - 15
        )
    if height > 150 and rng.random() < 0.3:
        at, ledge = x + rng.uniform(-0.16, 0.16) * width, foot - 0.3 * height
        building(sheet, at, ledge, 22, storeys=int(rng.integers(1, 4)))
        distant_trees(sheet, rng.normal((at, ledge + 12), (16, 2), (10, 2)), 15, tone, foot)
    if height > 110 and rng.random() < sheet.style.mist:
        level = foot - height * rng.uniform(0.1, 0.45)
        mist(sheet, x + rng.normal(0, 0.25) * width, level, 0.8 * width, rng.uniform(12, 24))


def _far_shore(sheet: Sheet, x: float, foot: float, width: float, tone: float) -> None:
    """Low ground with woods, and perhaps a hamlet."""
    rng = sheet.rng
    spit(sheet, x + rng.normal(0, 0.15) * width, foot - 6, width * 0.8, tone, Class.MOUNTAIN)
    spit(sheet, x, foot + 4, width, tone, Class.MOUNTAIN)
    for wood in x + rng.uniform(-0.35, 0.35, 2) * width:
        roots = rng.normal((wood, foot - 3), (width / 13, 2.5), (rng.integers(5, 14), 2))
        distant_trees(sheet, roots, rng.uniform(22, 40) * tone, tone, foot)
    if rng.random() < 0.4:
        hamlet = x + rng.uniform(-0.2, 0.2) * width
        for step in range(rng.integers(1, 4)):
            building(sheet, hamlet + rng.normal(0, 18), foot - 5 + 3 * step, 14 + 12 * tone)


def _near_shore(sheet: Sheet, x: float, foot: float, width: float, tall: float, trees: int) -> None:
    """A bank with a stand of trees up to `tall`, rocks and signs of life on its open side."""
    rng = sheet.rng
    x += rng.normal(0, 18)
    inward = 1 if x < MIDDLE else -1
    crest = bank(sheet, x, foot, width, width * rng.uniform(0.14, 0.24))[::inward]
    kinds = rng.integers(len(KINDS), size=2)
    places = rng.permutation(np.linspace(20, 42, trees)) + rng.normal(0, 2, trees)
    for step, place in zip(np.linspace(1 / trees, 1, trees), places, strict=True):
        at, ground = crest[int(place)]
        kind, height = KINDS[rng.choice(kinds)], tall * rng.uniform(0.6, 1.05)
        tree(
            sheet, kind, at, ground + 4 + 10 * step, height, rng.normal(0.1 * inward, 0.18), 0.5 + 0.55 * step
        )
    at, ground = crest[rng.integers(46, 52)]
    if rng.random() < 0.4:
        building(sheet, at, ground + 8, rng.uniform(34, 48))
    elif rng.random() < 0.75:
        person(sheet, at, ground + 5, rng.uniform(24, 34), stands=foot)
        if rng.random() < 0.65:
            animal(sheet, at + 28 * inward, crest[57, 1] + 3, rng.uniform(16, 22))
    boulders(sheet, x - 0.1 * inward * width, foot + 4, 0.6 * width, 0.27 * width, int(rng.integers(3, 7)))
    if rng.random() < 0.7:
        grass(sheet, x + inward * width * rng.uniform(0.3, 0.65), foot + 12, 60, rng.uniform(10, 32))


def _crossing(sheet: Sheet, x: float, foot: float) -> None:
    length = sheet.rng.uniform(70, 95)
    for end in (-1, 1):
        spit(sheet, x + end * (length / 2 + 65), foot + 5, 120, 0.9, Class.ROCK)
        boulders(sheet, x + end * (length / 2 + 10), foot + 13, 4, 30, 1)
    bridge(sheet, x, foot, length)


def _monumental(sheet: Sheet, side: int) -> None:
    """One great peak above a wooded shore."""
    horizon = _begin(sheet, 305)
    far_peaks(sheet, MIDDLE, horizon - 30, 460, 190)
    _massif(sheet, MIDDLE - side * 130, horizon + 15, 220, 175, 0.55)
    _massif(sheet, MIDDLE + side * 45, horizon + 50, 320, 305, 0.8)
    _far_shore(sheet, MIDDLE + side * 120, horizon + 65, 300, 0.8)
    if sheet.rng.random() < 0.7:
        _crossing(sheet, MIDDLE + side * 60, 470)
    _near_shore(sheet, MIDDLE - side * 140, 490, 280, 185, 4)


def _two_shores(sheet: Sheet, side: int) -> None:
    """Near trees, a stretch of empty water, far hills."""
    horizon = _begin(sheet, 185)
    far_peaks(sheet, MIDDLE, horizon + 5, 480, 80)
    _massif(sheet, MIDDLE + side * 20, horizon + 15, 230, 70, 0.55)
    _massif(sheet, MIDDLE - side * 130, horizon + 30, 280, 125, 0.7)
    _far_shore(sheet, MIDDLE - side * 90, horizon + 35, 340, 0.6)
    _far_shore(sheet, MIDDLE + side * 190, horizon + sheet.rng.uniform(20, 80), 200, 0.55)
    _near_shore(sheet, MIDDLE + side * sheet.rng.uniform(30, 140), 470, 300, 215, 5)


def _one_corner(sheet: Sheet, side: int) -> None:
    """A cliff and trees on one side, and little else."""
    horizon = _begin(sheet, 285)
    far_peaks(sheet, MIDDLE - side * 60, horizon, 360, 130)
    _far_shore(sheet, MIDDLE - side * 140, horizon + 15, 240, 0.45)
    _massif(sheet, MIDDLE + side * 100, horizon + 40, 180, 190, 0.5)
    _massif(sheet, MIDDLE + side * 205, horizon + 120, 260, 340, 0.85)
    mist(sheet, MIDDLE + side * 130, horizon + 95, 300, 30)
    _near_shore(sheet, MIDDLE + side * 130, 495, 320, 210, 3)


def _handscroll(sheet: Sheet, side: int) -> None:
    """A range that runs out of both edges."""
    rng = sheet.rng
    horizon = _begin(sheet, 265)
    far_peaks(sheet, MIDDLE, horizon - 10, 520, 150)
    for step, offset in enumerate(rng.permutation((-210, -70, 70, 210))):
        height = rng.uniform(130, 200) + 0.25 * side * offset
        _massif(sheet, MIDDLE + offset, horizon + 20 + 22 * step, 240, height, 0.55 + 0.1 * step)
    _far_shore(sheet, MIDDLE - side * 110, horizon + 95, 320, 0.75)
    if rng.random() < 0.6:
        _crossing(sheet, MIDDLE - side * 10, 465)
    _near_shore(sheet, MIDDLE + side * 160, 485, 240, 130, 4)


def _gorge(sheet: Sheet, side: int) -> None:
    """Rock walls that fill the sheet, with a stream between them."""
    horizon = _begin(sheet, 250)
    far_peaks(sheet, MIDDLE, horizon - 50, 300, 170)
    _massif(sheet, MIDDLE, horizon + 45, 340, 260, 0.6)
    _massif(sheet, MIDDLE + side * 185, horizon + 140, 300, 390, 0.85)
    _massif(sheet, MIDDLE - side * 205, horizon + 170, 260, 290, 0.95)
    _far_shore(sheet, MIDDLE + side * 150, horizon + 155, 240, 0.9)
    if sheet.rng.random() < 0.7:
        _crossing(sheet, MIDDLE + side * 40, sheet.rng.uniform(445, 480))
    _near_shore(sheet, MIDDLE - side * 165, 505, 250, 150, 3)


def _grove(sheet: Sheet, side: int) -> None:
    """Old trees seen from close by."""
    horizon = _begin(sheet, 270)
    far_peaks(sheet, MIDDLE, horizon, 500, 130)
    _massif(sheet, MIDDLE - side * 150, horizon + 20, 300, 130, 0.5)
    _far_shore(sheet, MIDDLE - side * 120, horizon + 35, 320, 0.55)
    _near_shore(sheet, MIDDLE + side * 170, 410, 280, 200, 3)
    _near_shore(sheet, MIDDLE + side * 50, 490, 400, 330, 3)


def _valley(sheet: Sheet, side: int) -> None:
    """Wooded spurs that interlock from the top of the sheet to the bottom."""
    rng = sheet.rng
    horizon = _begin(sheet, 150)
    far_peaks(sheet, MIDDLE - side * 150, horizon, 260, 110)
    _massif(sheet, MIDDLE + side * 90, horizon + 80, 460, 260, 0.7)
    _massif(sheet, MIDDLE - side * 170, horizon + 165, 320, 190, 0.8)
    _near_shore(sheet, MIDDLE + side * 140, 365, 330, 120, 4)
    if rng.random() < 0.5:
        mist(sheet, MIDDLE - side * 110, 310, 300, 22)
    if rng.random() < 0.5:
        _crossing(sheet, MIDDLE + side * 150, 465)
    _near_shore(sheet, MIDDLE - side * 110, 500, 380, 200, 4)


def _cliff(sheet: Sheet, side: int) -> None:
    """A detail of a hanging scroll: one rock face, and tree tops that reach in from below."""
    rng = sheet.rng
    sheet.set_horizon(SIDE - 60)
    far_peaks(sheet, MIDDLE - side * 150, 330, 240, 240)
    _massif(sheet, MIDDLE - side * 130, 500, 380, 290, 0.6)
    _massif(sheet, MIDDLE + side * 100, 600, 520, 580, 1.0)
    mist(sheet, MIDDLE - side * 110, 450, 380, 60)
    for x in MIDDLE - side * rng.uniform(-40, 230, 3):
        tree(sheet, KINDS[rng.integers(len(KINDS))], x, 545, rng.uniform(150, 270), rng.normal(0, 0.2), 1.1)


COMPOSITIONS = (_monumental, _two_shores, _one_corner, _handscroll, _gorge, _grove, _valley, _cliff)


def compose(sheet: Sheet) -> None:
    """Paint one composition, then put boats and birds where it has left room."""
    rng = sheet.rng
    COMPOSITIONS[rng.integers(len(COMPOSITIONS))](sheet, int(rng.choice((-1, 1))))
    boats = rng.integers(3)
    for x, y in xy(rng.uniform(40, SIDE - 40, 12), rng.uniform(sheet.horizon + 40, SIDE - 12, 12)):
        size = 72 - 45 * sheet.distance(y)
        if boats and sheet.is_free(x - 0.6 * size, y - 0.5 * size, x + 0.6 * size, y + 4):
            boat(sheet, x, y, size)
            boats -= 1
    if rng.random() < 0.35:
        for x, y in xy(rng.uniform(60, SIDE - 60, 6), rng.uniform(50, sheet.horizon - 40, 6)):
            if sheet.is_free(x - 45, y - 25, x + 45, y + 25):
                birds(sheet, x, y)
                break
