"""The onset field of each kind of damage. Cracks and creases have a file of their own, `lines.py`."""

import cmath
import math

import cv2
import numpy as np

from inkmend.core.arrays import Floats
from inkmend.masks.canvas import Canvas, blur, cut, distance_to, overlay, split
from inkmend.masks.lines import crack, crease

THINNEST, BROADEST = 4, 40


def box(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Each rectangle grows from its centre; the cut can leave one side a pixel deeper for part of its way."""
    y, x = ((np.arange(side) + 0.5) / side for side in shape)
    onset = np.full(shape, np.inf, np.float32)
    for share in rng.dirichlet(np.full(rng.integers(1, 6), 3.0)):
        area = share * fraction
        stretch = np.clip(np.exp(rng.uniform(-0.5, 0.5)), area**0.5, area**-0.5)
        half_height, half_width = area**0.5 * stretch / 2, area**0.5 / stretch / 2
        rows, columns = (
            (np.abs(axis - half - rng.random() * (1 - 2 * half)) / half).astype(np.float32)
            for axis, half in ((y, half_height), (x, half_width))
        )
        np.minimum(onset, np.maximum(rows[:, None], columns), out=onset)
    return onset


def stroke(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Free-form strokes, the irregular masks of the inpainting literature."""
    canvas = Canvas(rng, shape)
    sheet = np.zeros((canvas.height, canvas.width), np.uint8)
    wanted = fraction * sheet.size
    # A small hole is still several strokes, not one blot.
    broadest = min(max(0.35 * math.sqrt(wanted), THINNEST), BROADEST)
    while cv2.countNonZero(sheet) < wanted:
        width = THINNEST * (broadest / THINNEST) ** rng.random()
        dab = rng.random() < 0.3
        here, heading = complex(canvas.points(1)[0]), rng.uniform(0, 2 * math.pi)
        stride, turn = (width, 0.0) if dab else (rng.uniform(10, 50), rng.uniform(0.3, 1.8))
        for _ in range(1 if dab else rng.integers(2, 9)):
            left = wanted - cv2.countNonZero(sheet)
            if left <= 0:
                break
            heading += rng.normal(0, turn)
            there = here + cmath.rect(min(stride * rng.uniform(0.3, 1.5), left / width + 1), heading)
            ends = [(round(end.real), round(end.imag)) for end in (here, there)]
            cv2.line(sheet, ends[0], ends[1], (1,), round(width) - 1)
            here = there
    painted = sheet > 0
    return canvas.finish(blur(distance_to(painted) - distance_to(~painted), 0.8))


def flake(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Paint lifts in angular plates, around a few large losses."""
    canvas = Canvas(rng, shape)
    grain = float(np.exp(rng.uniform(-0.35, 0.35)))
    weakness = canvas.noise(rng.uniform(50, 110), 32, 16, falloff=0.65, grain=grain)
    plates = canvas.plates(rng.uniform(5, 10), grain)
    adhesion = rng.standard_normal(plates.max() + 1, np.float32)[plates]
    losses = blur(rng.uniform(0.3, 0.6) * adhesion, 0.8) - weakness
    chips = canvas.noise(4.5, grain=grain) - 0.6 * weakness
    onset = overlay([losses, chips], split(fraction, [1, rng.uniform(0.08, 0.3)]))
    return canvas.finish(canvas.roughen(onset, 0.8, 4))


def mould(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Round colonies, dense at the heart, that thin out into specks."""
    canvas = Canvas(rng, shape)
    sheet = np.zeros((canvas.height, canvas.width), np.uint8)
    wanted = fraction * sheet.size
    typical_reach = rng.uniform(0.7, 1.4) * (6 + 26 * fraction**0.5)
    speck = rng.uniform(0.8, 1.4) * (1.0 + 3.2 * fraction)
    while cv2.countNonZero(sheet) < wanted:
        reach = typical_reach * rng.lognormal(0, 0.45)
        count = int(rng.uniform(0.3, 0.7) * (reach / speck) ** 2) + 3
        distance = rng.gamma(2, 0.5, count)
        spots = canvas.points(1) + reach * distance * np.exp(2j * np.pi * rng.random(count))
        radii = speck * rng.lognormal(0, 0.45, count) * (0.5 + 1.2 * np.exp(-2 * distance))
        # In sixteenths of a pixel, which `shift` undoes.
        discs = (16 * np.stack([spots.real, spots.imag, radii], 1)).astype(int).tolist()
        for number, (x, y, radius) in enumerate(discs):
            cv2.circle(sheet, (x, y), radius, (1,), cv2.FILLED, shift=4)
            if number % 32 == 0 and cv2.countNonZero(sheet) >= wanted:
                break
    growth = sheet.astype(np.float32)
    onset = -(blur(growth, 0.7) + 0.3 * blur(growth, 2.5) + 0.01) * np.exp(0.25 * canvas.noise(3))
    return canvas.finish(canvas.roughen(onset, 0.5, 4))


def mixed(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Two or three kinds of damage on one painting."""
    # Named here, so that registering another kind does not change the masks of this one.
    generators, odds = (stroke, box, crack, crease, flake, mould), np.array((2, 1, 3, 3, 3, 2))
    kinds = rng.choice(len(generators), rng.integers(2, 4), replace=False, p=odds / odds.sum())
    lost = np.zeros(shape, bool)
    intact = 1.0
    for kind, part in zip(kinds, split(fraction, rng.uniform(1, 2.5, len(kinds)).tolist()), strict=True):
        onset = generators[kind](rng, shape, part)
        # What the earlier kinds took stays lost, and this one makes up the running total.
        onset[lost] = -np.inf
        intact *= 1 - part
        lost = cut(onset, int((1 - intact) * lost.size))
    return onset
