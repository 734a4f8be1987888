"""Giving a smooth fill the fine texture of the sound paint around it.

Patches of sound paint are matched to the fill, from the rim inwards. Only their detail is taken, and only as
much of it as the fill lacks, so tone and strokes stay the fill's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.methods.interface import Method, Problem, Track, composite
from inkmend.methods.networks.card import Card
from inkmend.methods.texture.patches import (
    DETAIL_SIGMA,
    SIDE,
    SOURCES,
    Corners,
    Patches,
    cut,
    detail_of,
    pixels_at,
    sources_near,
)

_STEP = 12  # pixels from a patch to the next
_OVERLAP = SIDE - _STEP
_BLOCK = 22 * _STEP  # pixels a side that share one sample of sources

# How strong a texture is expected: that of sources within about so many pixels, and levels of tone.
_NEAR, _LIKE_TONE = 23, 8
# Beside the rim it is their geometric mean, which leaves bare ground bare next to brushwork. So many steps
# inside, it is a multiple of their mean, as the boldest sources are left out and matching favours the weak.
_DEEP, _BOOST = 3, 1.45
_TONE_COST, _STRENGTH_COST, _REUSE_COST = 0.3, 4, 0.5  # beside 1 for the strokes, and 1 for the pattern
# So many of the sources, the weakest within about so many levels of a tone, show its grain and no brushwork.
_GRAIN_SHARE, _GRAIN_TONE, _ROUGHEST = 0.02, 30, 1.3
_BOLDEST = 4  # times the expected strength, at which a source's detail is cut off

_FINEST_SIGMA = 0.9  # of the blur that parts the detail into two bands
_ENERGY_SIGMA = 5.0  # over which a band's energy is measured
_MOST_GAIN = 1.5

# The squares of overlapping windows add up to one, so that unrelated grain keeps its strength in the overlap.
_RAMP = np.sin(np.pi / 2 * np.minimum((np.arange(SIDE) + 0.5) / _OVERLAP, 1), dtype=np.float32)
_WINDOW = np.outer(_RAMP * _RAMP[::-1], _RAMP * _RAMP[::-1])


@dataclass(frozen=True)
class Texture:
    """What is to be added to a picture that is filled already."""

    unknown: Hole  # which lends none
    wanted: Hole
    share: float = 1  # of the energy of the paint around
    grain_only: bool = False  # patches of brushwork lend nothing
    sources: int = SOURCES  # patches from which each block chooses

    @cached_property
    def blocks(self) -> list[tuple[int, int]]:
        return blocks_over(self.wanted)


class TextureTransfer:
    """Tone and strokes from TCSMAF, texture from the image."""

    tracks = (Track.INPAINT,)

    def __init__(self, network: Method) -> None:
        self.network = network

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        outputs = []
        for problem, smooth in zip(problems, self.network.restore(problems), strict=True):
            outputs.append(composite(problem.damaged, problem.hole, smooth))
            for corner in blocks_over(problem.hole):
                add_texture(outputs[-1], problem.hole, problem.hole, corner, problem.seed)
        return outputs


def load(weights: Path, device: str) -> tuple[TextureTransfer, Card]:
    from inkmend.methods.tcsmaf import network as tcsmaf  # imports torch, which other methods do without

    network, card = tcsmaf.load(weights, device)
    return TextureTransfer(network), card


def blocks_over(wanted: Hole) -> list[tuple[int, int]]:
    """The corners of the blocks that hold a `wanted` pixel; none in a picture smaller than a patch."""
    if min(wanted.shape) < SIDE:
        return []
    corners = product(*(range(0, side, _BLOCK) for side in wanted.shape))
    return [(y, x) for y, x in corners if wanted[y : y + _BLOCK, x : x + _BLOCK].any()]


def apart(corners: list[tuple[int, int]]) -> list[list[tuple[int, int]]]:
    """The blocks in four groups, within each of which no two overlap."""
    places = product(range(2), repeat=2)
    return [[(y, x) for y, x in corners if (y // _BLOCK % 2, x // _BLOCK % 2) == place] for place in places]


def add_texture(image: Image, unknown: Hole, wanted: Hole, corner: tuple[int, int], seed: int) -> None:
    box, pixels = textured_block(image, Texture(unknown, wanted), seed, corner)
    image[box] = pixels


def textured_block(
    image: Image, asked: Texture, seed: int, corner: tuple[int, int]
) -> tuple[tuple[slice, ...], Image]:
    """A box about one block, and its new pixels."""
    unknown, wanted = asked.unknown, asked.wanted
    rng = np.random.default_rng([seed, *corner])
    sources = sources_near(image, unknown, np.add(corner, _BLOCK // 2), _BLOCK * 3 // 4, asked.sources, rng)
    box = tuple(slice(max(start - 2 * _STEP, 0), start + _BLOCK + 2 * _STEP) for start in corner)
    if sources is None:
        return box, image[box]
    margins = [(_OVERLAP, SIDE)] * 2  # so that whole patches cover every pixel
    fill = np.pad(image[box], [*margins, (0, 0)], mode="reflect").astype(np.float32)
    lost = np.pad(unknown[box], margins, mode="reflect")
    opacity = np.pad(np.outer(*map(_fade, box, corner, wanted.shape)) * wanted[box], margins)

    corners, depths = _covering(opacity > 0, lost)
    origin = [span.start - _OVERLAP for span in box]
    matcher = _Matcher(
        Patches.of(pixels_at(fill, corners), corners + origin), depths, sources, asked.grain_only
    )
    texture, energy = np.zeros((3, *lost.shape), np.float32), np.zeros(lost.shape, np.float32)
    windows, inside = sliding_window_view(texture, (SIDE, SIDE), axis=(1, 2)), cut(lost, corners)
    # The patches of one turn do not overlap, so they can be matched together.
    turns = 4 * depths + (corners // _STEP % 2) @ (2, 1)
    for turn in np.unique(turns):
        (now,) = np.nonzero(turns == turn)
        laid = windows[:, *corners[now].T].sum(axis=0) * inside[now] / 3
        details = detail_of(pixels_at(image, matcher.choose(now, laid)))
        limit = _BOLDEST * matcher.expected[now, None, None, None]
        details *= _WINDOW * limit / np.maximum(np.abs(details.mean(axis=1, keepdims=True)), limit)
        for (y, x), detail, square in zip(corners[now], details, details.mean(axis=1) ** 2, strict=True):
            texture[:, y : y + SIDE, x : x + SIDE] += detail
            energy[y : y + SIDE, x : x + SIDE] += square
    fill += _lacking(fill, np.dstack(list(texture)), asked.share * energy, opacity)
    return box, np.rint(fill[_OVERLAP:-SIDE, _OVERLAP:-SIDE]).clip(0, 255).astype(np.uint8)


def _fade(span: slice, start: int, length: int) -> Floats:
    """A block's texture fades out over its neighbours, each of which makes up what it finds lacking."""
    centres = np.arange(*span.indices(length), dtype=np.float32) + 0.5 - start
    return (np.minimum(centres, _BLOCK - centres) / _STEP + 1).clip(0, 1)


def _covering(wanted: Hole, lost: Hole) -> tuple[Corners, Floats]:
    """Patches that cover `wanted`, and the steps from each to one that holds some paint."""
    needed = sliding_window_view(wanted, (SIDE, SIDE))[::_STEP, ::_STEP].any(axis=(2, 3))
    inner = sliding_window_view(lost, (SIDE, SIDE))[::_STEP, ::_STEP].all(axis=(2, 3))
    depths = np.asarray(cv2.distanceTransform(np.asarray(inner, np.uint8), cv2.DIST_C, 3), np.float32)
    if inner.all():  # then grow from the blocks that are done, which lie above and to the left
        depths = _DEEP + np.indices(inner.shape, np.float32).min(axis=0)
    return np.argwhere(needed) * _STEP, depths[needed]


class _Matcher:
    """Least squares alone would choose the smoothest patch, so strength and pattern are matched apart."""

    def __init__(self, targets: Patches, depths: Floats, sources: Patches, grain_only: bool) -> None:
        self.targets, self.sources = targets, sources
        tones = _mean_squares(targets.tone, sources.tone)
        apart = _mean_squares(targets.corners, sources.corners)
        likeness = 1 / np.square((apart / _NEAR**2 + 1) * (tones / _LIKE_TONE**2 + 1))
        likeness /= likeness.sum(axis=1, keepdims=True)
        quiet, bold = np.exp(likeness @ np.log(sources.strength)), _BOOST * (likeness @ sources.strength)
        self.expected: np.ndarray = quiet + (bold - quiet) * np.minimum(depths / _DEEP, 1)
        if grain_only:
            self.expected = _grain(tones, sources.strength)
        self.costs = _mean_squares(targets.strokes, sources.strokes) + _TONE_COST * tones
        self.costs += _STRENGTH_COST * np.square(sources.strength - self.expected[:, None])
        self.costs /= np.square(self.expected[:, None])
        if grain_only:
            self.costs[sources.strength > _ROUGHEST * self.expected[:, None]] = np.inf
        self.patterns = sources.detail.T * (2 / SIDE**2 / sources.strength)
        self.reuse = np.zeros_like(sources.strength)

    def choose(self, which: NDArray[np.intp], laid: Floats) -> Corners:
        """The corners of a source for each of these targets, over which others have `laid` some detail."""
        seen = (self.targets.detail[which] + laid.reshape(len(which), -1)) / self.expected[which, None]
        rows, columns = np.ascontiguousarray(self.sources.corners.T, np.int32)
        chosen = []
        for costs in self.costs[which] - seen @ self.patterns:
            best = (costs + self.reuse).argmin()
            chosen.append(best)
            distance = np.maximum(abs(rows - rows[best]), abs(columns - columns[best]))
            self.reuse[distance < SIDE // 2] += _REUSE_COST
        return self.sources.corners[chosen]


def _grain(tones: Floats, strengths: Floats) -> Floats:
    """Its strength for each target, from the squared differences of tone to the sources."""
    order = np.argsort(strengths)
    shares = np.cumsum(1 / np.square(tones[:, order] / _GRAIN_TONE**2 + 1), axis=1)
    return strengths[order][(shares >= _GRAIN_SHARE * shares[:, -1:]).argmax(axis=1)]


def _mean_squares(these: np.ndarray, those: np.ndarray) -> Floats:
    """The mean squared difference of each row of `these` from each row of `those`."""
    a, b = (these - those[0]).astype(np.float32), (those - those[0]).astype(np.float32)
    squares = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T
    return np.maximum(squares, 0) / a.shape[1]


def _lacking(fill: Floats, texture: Floats, energy: Floats, opacity: Floats) -> Floats:
    """In each band, as much of `texture` as brings the fill up to the `energy` of the chosen patches."""

    def nearby(values: Floats) -> Floats:
        return _blurred(values * (opacity > 0), _ENERGY_SIGMA)

    # Patches that agree where they overlap add up to more than their own energy.
    correction = nearby(energy) / (nearby(_lightness(texture) ** 2) + 1e-6)
    lightness = _lightness(fill)
    soft_fill, soft_texture = _blurred(lightness, _FINEST_SIGMA), _blurred(texture, _FINEST_SIGMA)
    added = np.zeros_like(fill)
    for own, band in [
        (lightness - soft_fill, texture - soft_texture),
        (soft_fill - _blurred(lightness, DETAIL_SIGMA), soft_texture),
    ]:
        new = _lightness(band)
        offered, shared = nearby(new * new) + 1e-6, np.maximum(nearby(own * new), 0)
        lack = np.maximum(offered * correction - nearby(own * own), 0)
        gain = (np.sqrt(shared**2 + offered * lack) - shared) / offered  # own + gain * new has that energy
        added += band * (np.minimum(gain, _MOST_GAIN) * opacity)[..., None]
    return added


def _lightness(image: Floats) -> Floats:
    return image @ np.full(3, 1 / 3, np.float32)


def _blurred(values: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), np.float32)
