"""Making paint of the strokes and patches that an expert has drawn over a loss.

A method is shown a patch as sound paint, and spreads it. It would spread a line too, so it is shown only the
ground on each side of one. Afterwards all that was drawn is laid over the fill, and takes its grain.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.seeds import rng_for
from inkmend.masks.morphology import greatest_within, grown, grown_evenly
from inkmend.restore.hints import Hints
from inkmend.restore.spreading import likeness, spread, surroundings, weighted_mean
from inkmend.restore.tiles import overlap, tiles_over

_SOLID = 160  # the opacity from which a colour covers; less is a glaze over the fill
_LONG = 2  # times its width, from which a mark is a stroke and not a patch

_RIM = 4  # pixels within which a stroke meets the paint that it continues
_ROUGHLY, _CLOSELY = 28, 12  # levels by which a chosen colour misses a pigment, and by which a pigment varies
_TONE_REACH = 48  # pixels

_SIDE_FROM, _SIDE_TO, _SIDE_SEEN = 1, 3, 8  # pixels from a stroke: its ground as shown, and as looked for
_SIDE_REACH = 32

_SOFTNESS = 0.6  # the blur of a scanned edge, in pixels
_RAGGED = 0.35  # the deviation of an edge from its course, in pixels
_UNEVEN = 0.06  # the deviation of the paint's opacity
_NOISE_SIGMA = 1.5  # pixels, over which those two vary
_MOST_GAIN = 1.5  # by which opacity makes up for the blur
_GRAIN_SIGMA = 3.0
_TILE = 1024


@dataclass(frozen=True)
class Strokes:
    layer: Hints  # transparent outside the losses
    patches: Hole

    @classmethod
    def of(cls, lines: Hints | None, colours: list[Hints], image: Image, unknown: Hole) -> Self | None:
        """A sketch's lines, under layers of colour. None if nothing is drawn in the losses."""
        patches = np.zeros_like(unknown)
        for layer in colours:
            patches |= _compact(layer[..., 3] >= _SOLID) & unknown
        matched = (_matched_to_rim(layer, image, unknown) for layer in colours)
        layers = [layer for layer in (lines, *matched) if layer is not None and layer[..., 3].any()]
        for below, above in pairwise(layers):
            covered = below[..., 3] > 0
            under, over = (layer[covered].astype(np.float32) for layer in (below, above))
            share = under[:, 3:] * (1 - over[:, 3:] / 255)
            mixed = (under[:, :3] * share + over[:, :3] * over[:, 3:]) / (share + over[:, 3:])
            above[covered] = np.rint(np.hstack([mixed, share + over[:, 3:]]))
        return cls(layers[-1], patches) if layers else None

    @property
    def drawn(self) -> Hole:
        return self.layer[..., 3] > 0

    def show(self, image: Image, unknown: Hole) -> Hole:
        """Put into `image` what a method should take for paint, and say where that is."""
        solid = self.layer[..., 3] >= _SOLID
        lines, shown = solid & ~self.patches, self.patches.copy()
        image[shown] = self.layer[shown, :3]
        points = np.argwhere(unknown & grown_evenly(lines, _SIDE_SEEN) & ~grown(solid, _SIDE_FROM))
        if not len(points):
            return shown
        ground, weights = np.zeros((len(points), 3), np.float32), np.zeros(len(points), np.float32)
        nearest, pigments = KDTree(np.argwhere(lines)), self.layer[lines, :3].astype(np.float32)
        for some, around, known in surroundings(image, unknown, points, grown(~unknown, 1), 1):
            # The painted line may be wider than the drawn one, or lie beside it, and is not its ground.
            pigment = pigments[nearest.query(points[some])[1], None]
            trust = known * (1.02 - likeness(around, pigment, _ROUGHLY)) ** 2
            ground[some], weights[some] = weighted_mean(around, trust), trust.mean(axis=1) + 0.02
        ground, reached = spread(points, ground, weights, _SIDE_REACH)
        beside = grown_evenly(lines, _SIDE_TO)[*points.T] & (reached > 0.02)
        image[*points[beside].T] = np.rint(ground[beside])
        shown[*points[beside].T] = True
        return shown

    def lay(self, image: Image, unknown: Hole, seed: int) -> None:
        """Over the fill, in place."""
        laid = []
        for tile in tiles_over(grown(self.drawn, 2), _TILE):
            rng = rng_for(seed, "strokes", tile.rows.start, tile.columns.start)
            own = slice(tile.rows.start, tile.rows.stop), slice(tile.columns.start, tile.columns.stop)
            painted = _painted(image[tile.shown], self.layer[tile.shown], rng)[overlap(tile.shown, own)]
            where = overlap(own, tile.shown)
            changed = unknown[own][where] & (painted != image[own][where]).any(axis=2)
            laid.append((image[own][where], changed, painted[changed]))
        for canvas, changed, colours in laid:
            canvas[changed] = colours


def _matched_to_rim(hints: Hints, image: Image, unknown: Hole) -> Hints:
    """The hints within the losses. One that meets paint of about its own colour takes that paint's."""
    layer = hints * unknown[..., None]
    points = np.argwhere(layer[..., 3])
    if not len(points):
        return layer
    colours = layer[*points.T, :3].astype(np.float32)
    steps, weights = np.zeros_like(colours), np.zeros(len(points), np.float32)
    meeting = grown(~unknown, _RIM - 1) & (layer[..., 3] >= _SOLID)
    for some, around, known in surroundings(image, unknown, points, meeting, _RIM):
        # From the likest pixel to the mean of those that are like it.
        misses = np.where(known, np.square(around - colours[some, None]).mean(axis=2), np.inf)
        pigment = around[np.arange(len(some)), misses.argmin(axis=1)]
        for _ in range(2):
            like = known * likeness(around, pigment[:, None], _CLOSELY)
            pigment = weighted_mean(around, like)
        steps[some] = pigment - colours[some]
        weights[some] = like.mean(axis=1) * likeness(pigment, colours[some], _ROUGHLY) ** 4
    steps, reached = spread(points, steps, weights, _TONE_REACH, colours)
    layer[*points.T, :3] = np.rint(colours + steps * np.minimum(1.5 * reached, 1)[:, None]).clip(0, 255)
    return layer


def _compact(marks: Hole) -> Hole:
    """Those of the marks that are not much longer than they are wide."""
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(marks.view(np.uint8))
    labels, radii = numbered[marks].astype(np.intp), np.zeros(len(stats), np.float32)
    np.maximum.at(radii, labels, cv2.distanceTransform(marks.view(np.uint8), cv2.DIST_L2, 3)[marks])
    compact = np.zeros_like(marks)
    compact[marks] = (stats[:, cv2.CC_STAT_AREA] < _LONG * (2 * radii - 1).clip(2) ** 2)[labels]
    return compact


def _painted(fill: Image, layer: Hints, rng: np.random.Generator) -> Image:
    """With the soft, uneven edge of scanned paint, and the grain of the fill beneath."""
    opacity = layer[..., 3:] / np.float32(255)
    paint = _blurred(np.dstack([layer[..., :3] * opacity, opacity]), _SOFTNESS)
    places = np.indices(opacity.shape[:2], np.float32)[::-1].transpose(1, 2, 0)
    places = places + _RAGGED * _noise(places.shape, rng)
    moved = cv2.remap(paint, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    paint = np.asarray(moved, np.float32)
    # A thin line stays as dark as it was drawn.
    peaks = [greatest_within(plane, 1) for plane in (opacity[..., 0], paint[..., 3].copy())]
    paint *= (peaks[0] / (peaks[1] + 1e-6)).clip(1, _MOST_GAIN)[..., None]
    paint *= 1 + _UNEVEN * _noise(opacity.shape[:2], rng)[..., None]
    cover = paint[..., 3:]

    # Grain is measured along a stroke, since the two sides of it may differ.
    lightness = fill.mean(axis=2, keepdims=True, dtype=np.float32) + 16
    sums = _blurred(np.dstack([lightness * cover, cover]), _GRAIN_SIGMA) + 1e-6
    grain = (lightness * sums[..., 1:] / sums[..., :1]).clip(0.7, 1.3)
    return np.rint((1 - cover) * fill + paint[..., :3] * grain).clip(0, 255).astype(np.uint8)


def _noise(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Smooth, with a deviation of 1."""
    gain = np.float32(2 * np.sqrt(np.pi) * _NOISE_SIGMA)
    return gain * _blurred(rng.standard_normal(shape, np.float32), _NOISE_SIGMA)


def _blurred(values: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), np.float32)
