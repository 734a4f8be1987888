"""Training examples: crops of paintings at several scales, stained, marked as people do, and scanned."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.seeds import rng_for
from inkmend.masks.canvas import blur
from inkmend.masks.morphology import grown
from inkmend.masks.stains import GENERATORS
from inkmend.methods.cleaning.colours import with_colours

_GENERATED, _GENERATED_SIDE = 600, 256
_REAL_SHARE = 0.8  # of the crops, if there are real stains
_CLEAN_SHARE = 0.08  # of the crops, which are marked by mistake
_SCANNED_SHARE = 0.3


class Example(NamedTuple):
    stained: Image
    region: Hole
    absorbance: Floats


@cache
def _generated(index: int) -> Floats:
    rng, generate = rng_for("training stain", index), list(GENERATORS.values())[index % len(GENERATORS)]
    return generate(rng, (_GENERATED_SIDE, _GENERATED_SIDE), rng.uniform(0.04, 0.45))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _zoom(rng: np.random.Generator, usual: tuple[float, float], most: float) -> float:
    return _log_uniform(rng, *usual) if rng.random() < 0.85 else _log_uniform(rng, usual[1], most)


def _placed(
    rng: np.random.Generator,
    plane: np.ndarray,
    side: int,
    zoom: float,
    source: np.ndarray,
    target: np.ndarray,
    edge: int,
) -> np.ndarray:
    """`plane` enlarged, mirrored and turned so that its point `source` lies at `target` of a square."""
    angle = rng.integers(4) * math.pi / 2 + (rng.uniform(-0.8, 0.8) if rng.random() < 0.5 else 0)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    linear = turn * zoom * np.exp(rng.normal(0, 0.1, 2)) * [rng.choice([-1, 1]), 1]
    matrix = np.column_stack([linear, target - linear @ source])
    return cv2.warpAffine(plane, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=edge)


def _paint(rng: np.random.Generator, image: Image, side: int) -> Floats:
    """A crop in other colours, so that a few hundred paintings go further."""
    span = min(round(side / _zoom(rng, (0.7, 1.4), 3)), *image.shape[:2])
    top, left = (
        round((length - span) * min(max(rng.uniform(-0.1, 1.1), 0), 1)) for length in image.shape[:2]
    )
    window = image[top : top + span, left : left + span].astype(np.float32)
    method = cv2.INTER_AREA if span > 1.25 * side else cv2.INTER_CUBIC
    crop = cv2.resize(window, (side, side), interpolation=method)
    if rng.random() < 0.5:
        crop = cv2.flip(crop, 1)
    if rng.random() < 0.2:
        crop = cv2.transpose(crop)
    if rng.random() < 0.75:
        saturation, contrast = rng.uniform(0.3, 1.25), rng.uniform(0.6, 1.2)
        mixing = saturation * np.eye(3) + (1 - saturation) / 3
        offset = (1 - contrast) * mixing @ cv2.mean(crop)[:3]
        cast = np.exp(rng.uniform(-0.25, 0.12) + rng.uniform(-0.06, 0.16) * np.array([0.5, 0.1, -1]))
        cast *= rng.uniform(0.98, 1.02, 3)
        crop = cv2.transform(crop, cast[:, None] * np.column_stack([contrast * mixing, offset]))
    # Shrinking and compressing have taken the grain of paper and silk from most training paintings.
    if rng.random() < 0.35:
        grain = blur(rng.standard_normal((side, side), np.float32), rng.uniform(0.3, 0.9))
        crop *= 1 + _log_uniform(rng, 0.005, 0.05) * grain[..., None]
    return np.clip(crop, 0, 255, dtype=np.float32)


def _recoloured(rng: np.random.Generator, absorbance: Floats, density: float) -> Floats:
    saturation = _log_uniform(rng, 0.7, 1.4)
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * np.exp(rng.normal(0, 0.05, (3, 1)))
    return np.asarray(cv2.transform(absorbance, density * mixing), np.float32)


def _marked(rng: np.random.Generator, absorbance: Floats) -> Hole:
    """Closely, with a broad brush, or as the whole crop."""
    style = rng.random()
    if style < 0.07:
        return np.ones(absorbance.shape[:2], bool)
    red, green, blue = cv2.split(np.abs(absorbance))
    seen = blur(np.maximum(np.maximum(red, green), blue), rng.uniform(1, 2)) > _log_uniform(rng, 0.04, 0.13)
    if style < 0.8:
        return grown(seen, int(rng.integers(0, 4)))
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(rng.integers(4, 12)) + 1,) * 2)
    return cv2.dilate(seen.view(np.uint8), brush) > 0


class ExampleSource:
    def __init__(
        self, paintings: Sequence[Image], real_stains: Sequence[Floats], coloured: float = 0
    ) -> None:
        """`coloured` is the share of the examples that get a seal or a wash under their stain."""
        self.paintings, self.real_stains, self.coloured = paintings, real_stains, coloured
        amounts = np.array([stain.sum() for stain in real_stains], float) ** 0.5
        self.odds = amounts / max(amounts.sum(), 1e-9)  # large stains have more to teach

    def _real(self, rng: np.random.Generator, side: int) -> Floats:
        total, zoom = np.zeros((side, side, 3), np.float32), _zoom(rng, (0.65, 1.4), 3)
        for index in rng.choice(len(self.real_stains), rng.integers(1, 5), p=self.odds):
            stain = _recoloured(rng, self.real_stains[index], _log_uniform(rng, 0.9, 2.8))
            centre, place = np.array(stain.shape[1::-1]) / 2, rng.uniform(0, side, 2)
            total += _placed(rng, stain, side, zoom, centre, place, cv2.BORDER_CONSTANT)
        return np.maximum(total, 0)

    def _stain(self, rng: np.random.Generator, side: int) -> Floats:
        if self.real_stains and rng.random() < _REAL_SHARE:
            return self._real(rng, side)
        place, centre = rng.uniform(0.3, 0.7, 2) * _GENERATED_SIDE, np.full(2, side / 2)
        stain = _generated(int(rng.integers(_GENERATED)))
        stain = _placed(rng, stain, side, _zoom(rng, (0.8, 2), 4), place, centre, cv2.BORDER_REFLECT)
        return _recoloured(rng, stain, _log_uniform(rng, 0.5, 1.4))

    def draw(self, rng: np.random.Generator, side: int) -> Example:
        paint = _paint(rng, self.paintings[int(rng.integers(len(self.paintings)))], side)
        region = np.zeros((side, side), bool)
        while region.mean() < 0.03:
            absorbance = self._stain(rng, side)
            region = _marked(rng, absorbance)
        if self.coloured and rng.random() < self.coloured:
            paint = with_colours(rng, paint, region)
        if rng.random() < _CLEAN_SHARE:
            absorbance = np.zeros_like(absorbance)
        elif rng.random() < 0.12:  # a part of the region is marked by mistake
            region = region | region[::-1, ::-1]
        picture = paint * cv2.exp(-absorbance)
        if rng.random() >= _SCANNED_SHARE:
            return Example(np.asarray(cv2.convertScaleAbs(picture), np.uint8), region, absorbance)
        sigma = rng.uniform(0.2, 1)
        noise = _log_uniform(rng, 0.3, 4) * rng.standard_normal(picture.shape, np.float32)
        scan = cv2.convertScaleAbs(np.maximum(blur(picture, sigma) + noise, 0))
        if rng.random() < 0.75:
            quality, chroma = int(rng.integers(60, 97)), str(rng.choice(["420", "420", "444"]))
            scan = simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(scan, quality, colorsubsampling=chroma))
        return Example(np.asarray(scan, np.uint8), region, blur(absorbance, sigma))
