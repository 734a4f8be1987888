"""Translucent damage, through which the brushwork still shows.

A stain is its absorbance, height x width x 3: the stained picture is the original times `exp(-absorbance)`.
Each kind is a function `(rng, shape, fraction)` whose stain covers about `fraction` of the picture.
"""

import cv2
import numpy as np

from inkmend.core.arrays import Floats, Image
from inkmend.masks import generators
from inkmend.masks.canvas import Canvas, blur, distance_to, split
from inkmend.masks.lines import Lines, draw, wander

_BORDER = 8  # pixels over which a real stain fades out towards the edge of its picture


def stained(image: Image, absorbance: Floats) -> Image:
    return np.rint(np.minimum(image * np.exp(-absorbance), 255)).astype(np.uint8)


def paper_of(picture: Image) -> Floats:
    """The colour of the picture's border."""
    return np.median(np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]]), axis=0)


def absorbance_of(picture: Image) -> Floats:
    """Of a real stain on a scrap of blank paper."""
    light = np.clip(picture / np.maximum(paper_of(picture), 1), 0.02, 1)
    rows, columns = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in picture.shape[:2])
    fade = np.minimum(np.minimum.outer(rows, columns) / _BORDER, 1)[..., None]
    return np.asarray(-np.log(1 - (1 - light) * fade), np.float32)


def _tint(rng: np.random.Generator, least: float, most: float) -> Floats:
    """What each channel absorbs, for a brownness between `least` and `most`: 0 is grey and 1 is rust."""
    brownness = rng.uniform(least, most)
    return np.exp(brownness * np.array([-0.6, 0, 0.6]) + rng.normal(0, 0.05, 3)).astype(np.float32)


def _depth(onset: Floats, fraction: float) -> Floats:
    """0 outside the `fraction` of the field that is lowest, and about 1 deep inside it."""
    deep, level = np.quantile(onset, [fraction / 8, fraction]).tolist()
    return np.maximum(level - onset, 0) / max(level - deep, 1e-6)


def foxing(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Rusty spots in loose clusters, each with a dark heart and a halo."""
    canvas = Canvas(rng, shape)
    crowding = np.exp(canvas.noise(90, 40))
    spots, typical = np.zeros_like(crowding), rng.uniform(1.2, 3.5)
    for sigma in (typical / 2, typical, 2.2 * typical):
        seeds = rng.random(spots.shape) < crowding * fraction / (90 * sigma**2)
        spots += blur((seeds * rng.lognormal(0, 0.5, spots.shape)).astype(np.float32), sigma) * sigma**2
    spots += 1e-4 * crowding
    spots = canvas.roughen(spots, 0.35 * typical, 3 * typical, 3)
    density = np.tanh(0.8 * _depth(-spots, fraction) ** rng.uniform(0.6, 1))
    density *= rng.uniform(0.2, 0.6) * np.exp(rng.uniform(0.03, 0.2) * canvas.noise(4, 2))
    return canvas.finish(density)[..., None] * _tint(rng, 0.5, 1.3)


def mould(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Speckled colonies, from grey to brown, in a faint haze."""
    canvas = Canvas(rng, shape)
    growth = generators.mould(rng, (canvas.height, canvas.width), 0.5 * fraction)
    density = np.tanh(_depth(growth + rng.uniform(0.3, 1.5) * blur(growth, 4), fraction))
    density *= rng.uniform(0.3, 0.9) * np.exp(0.3 * canvas.noise(40, 6, 2))
    return canvas.finish(density)[..., None] * _tint(rng, -0.05, 0.7)


def tide(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Where water has dried: a pale brown patch, and a dark line at each place where its edge stood."""
    canvas = Canvas(rng, shape)
    wetness = canvas.noise(rng.uniform(70, 200), 40, 14, 5, falloff=rng.uniform(0.2, 0.4))
    density = np.zeros_like(wetness)
    for number, share in enumerate([1, *rng.uniform(0.2, 0.8, rng.integers(3))]):
        inside = distance_to(wetness >= np.quantile(wetness, fraction * share))
        line = np.exp(-inside / rng.uniform(1, 6) + 0.35 * canvas.noise(30, 8))
        layer = rng.uniform(0.04, 0.22) + rng.uniform(0.1, 0.45) * line
        density += blur(np.asarray(layer * (inside > 0), np.float32), rng.uniform(0.5, 1.2)) / (1 + number)
    density *= np.exp(0.15 * canvas.noise(40, 12, 3))
    return canvas.finish(density)[..., None] * _tint(rng, 0.3, 1.1)


def crease(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Folds across a scroll, with light on one flank, shade on the other, and dirt between them."""
    canvas = Canvas(rng, shape)
    hanging, flank = rng.random() < 0.5, rng.uniform(0.7, 1.3) * (1 + 6 * fraction)
    heading, span = (0.0, canvas.width) if hanging else (np.pi / 2, canvas.height)

    def fold() -> Lines:
        length, course = span * rng.uniform(0.4, 2.2, 1), rng.normal(heading, 0.06, 1)
        return wander(rng, canvas.points(1), course, length, rng.uniform(1, 2, 1), 0.012, 0.05, centred=True)

    folds = -draw(canvas, 0.35 * fraction / flank, fold)
    ridges = blur(folds, flank)
    slope = cv2.Sobel(ridges, cv2.CV_32F, int(not hanging), int(hanging))
    relief = slope / max(float(np.quantile(np.abs(slope), 1 - fraction / 8)), 1e-6)
    density = rng.choice([-1, 1]) * rng.uniform(0.08, 0.3) * relief + rng.uniform(-0.08, 0.25) * folds
    density *= np.minimum(4 * _depth(-ridges, fraction), 1) * np.exp(0.25 * canvas.noise(40, 10))
    return canvas.finish(np.maximum(density, -0.3).astype(np.float32))[..., None] * _tint(rng, -0.05, 0.25)


GENERATORS = {"foxing": foxing, "mould": mould, "tide": tide, "crease": crease}


def mixed(rng: np.random.Generator, shape: tuple[int, int], fraction: float) -> Floats:
    """Two or three kinds on one painting. Each has a generator of its own, which no other's area moves."""
    kinds = rng.choice(list(GENERATORS), rng.integers(2, 4), replace=False)
    parts = split(fraction, rng.uniform(1, 2.5, len(kinds)).tolist())
    layers = zip(kinds, rng.spawn(len(kinds)), parts, strict=True)
    return np.sum([GENERATORS[kind](own, shape, part) for kind, own, part in layers], axis=0)
