"""Setting an 8-bit sRGB fill into a scan of any depth and colour space.

Converting the fill back is not enough. The way to sRGB drops the lower 8 bits, colours outside its gamut and
the split between black and coloured inks, and the fill would show that loss as a step at its rim. The loss is
known on the intact pixels around the hole, so it is measured there and given back to the fill: first as a
function of colour, so that a mineral blue regains what the paper beside it never lost, and then what remains
as a function of place.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.datasets.decoding import Samples
from inkmend.datasets.scans import Scan, strips
from inkmend.masks.morphology import grown
from inkmend.restore.cores import all_cores

_RIM = 3  # pixels
_CELL = 4  # pixels a side of the squares over which the loss is averaged
_BIN = 8  # sRGB levels a side of the cubes over which it is averaged
_BINS = (256 // _BIN,) * 3

Places = tuple[NDArray[np.intp], NDArray[np.intp]]


def insert_fill(scan: Scan, filled: Image, hole: Hole, unknown: Hole, ignored: int) -> None:
    """Replace the `hole` of `scan`, in place. `filled` is its restored sRGB view. Grey stays grey in both.

    The `ignored` pixels next to the hole are `unknown`.
    """
    grey = is_grey(scan, unknown)
    if not scan.header.traits and not grey:  # 8-bit sRGB, which lost nothing
        np.copyto(scan.samples, filled, where=hole[..., None])
        return
    with all_cores() as pool:
        _insert_converted(scan, filled, hole, grown(hole, _RIM + ignored) & ~unknown, grey, pool)


def _insert_converted(scan: Scan, filled: Image, hole: Hole, rim: Hole, grey: bool, pool: Executor) -> None:
    header, around = scan.header, list(places(rim))
    bands = list(range(header.colours))
    if header.alpha is not None:  # any other extra band is not paint
        bands.append(header.alpha)

    def intact(at: Places) -> Samples:
        return header.straight(scan.samples[at])[:, bands]

    def converted(at: Places) -> Floats:
        opaque = np.full((len(at[0]), len(bands) - header.colours), header.top, np.float32)
        return np.hstack([header.from_srgb(filled[at]) / scan.gain, opaque])

    by_colour = _Means(_BINS, len(bands))
    losses = list(pool.map(lambda at: intact(at) - converted(at), around))
    for at, loss in zip(around, losses, strict=True):
        by_colour.add(tuple(filled[at].T // _BIN), loss)
    table = by_colour.blurred()
    table[..., header.colours :] = 0  # opacity does not follow from colour

    def regained(at: Places) -> Floats:
        return _interpolate(table, filled[at].T, _BIN)

    rest = (loss - part for loss, part in zip(losses, pool.map(regained, around), strict=True))
    by_place = membrane(header.shape, len(bands), zip(around, rest, strict=True))

    def insert(at: Places) -> None:
        if grey:
            filled[at] = np.rint(filled[at].mean(axis=1, keepdims=True))
        levels = converted(at) + regained(at) + by_place(at)
        levels.clip(0, header.top, out=levels)
        colours = levels[:, : header.colours]
        colours.clip(max=header.top / scan.gain, out=colours)
        if grey:
            colours[:] = colours.mean(axis=1, keepdims=True)
        if header.premultiplied:
            colours *= levels[:, -1:] / header.top
        scan.samples[at[0][:, None], at[1][:, None], bands] = np.rint(levels)

    at_all_places(insert, hole, pool)


def membrane(
    shape: tuple[int, ...], bands: int, known: Iterable[tuple[Places, Floats]]
) -> Callable[[Places], Floats]:
    """A smooth surface over a picture, through values that are `known` at some of its places."""
    means = _Means(tuple(-(-side // _CELL) for side in shape), bands)
    for at, values in known:
        means.add((at[0] // _CELL, at[1] // _CELL), values)
    surface = cell_means(means.sums, means.counts)
    return lambda at: _interpolate(surface, np.stack(at), _CELL)


def is_grey(scan: Scan, unknown: Hole) -> bool:
    """Whether it is stored as grey, or as RGB with equal channels."""
    samples, colours = scan.samples, scan.header.colours
    return colours != 4 and all(
        ((samples[rows, :, band] == samples[rows, :, 0]) | unknown[rows]).all()
        for rows in strips(unknown.shape)
        for band in range(1, colours)
    )


class _Means:
    """Running sums over a grid."""

    def __init__(self, shape: tuple[int, ...], bands: int) -> None:
        self.sums, self.counts = np.zeros((*shape, bands), np.float32), np.zeros(shape, np.float32)

    def add(self, cells: tuple[NDArray[np.integer], ...], values: Floats) -> None:
        np.add.at(self.sums, cells, values)
        np.add.at(self.counts, cells, np.float32(1))

    def blurred(self) -> Floats:
        """The mean over nearby cells, fading to zero where nothing like it was seen."""
        axes = tuple(range(self.counts.ndim))
        sums, counts = (ndimage.gaussian_filter(each, 1, axes=axes) for each in (self.sums, self.counts))
        return sums / (counts[..., None] + np.float32(0.01))


def places(marked: Hole) -> Iterator[Places]:
    for rows in strips(marked.shape):
        if marked[rows].any():
            yield _places_in(marked, rows)


def at_all_places(work: Callable[[Places], None], marked: Hole, pool: Executor) -> None:
    """A strip at a time on each thread, since the places of a whole scroll would take much memory."""
    busy = [rows for rows in strips(marked.shape) if marked[rows].any()]
    list(pool.map(lambda rows: work(_places_in(marked, rows)), busy))


def _places_in(marked: Hole, rows: slice) -> Places:
    y, x = np.nonzero(marked[rows])
    return y + rows.start, x


def _interpolate(grid: Floats, points: NDArray[np.integer], cell: int) -> Floats:
    """`grid`, which has a value for every `cell` units, at points given as axes x N."""
    centres = (points + 0.5) / cell - 0.5
    planes = np.moveaxis(grid, -1, 0)
    return np.stack([ndimage.map_coordinates(plane, centres, order=1, mode="nearest") for plane in planes], 1)


def cell_means(sums: Floats, counts: Floats) -> Floats:
    """The mean of each cell; an empty cell takes that of ever larger squares around it."""
    means: Floats = np.divide(sums, np.maximum(counts, np.float32(1e-20))[..., None])
    if counts.all() or counts.size == 1:
        return means
    height, width = counts.shape
    half = (-(-width // 2), -(-height // 2))
    coarse = cell_means(
        np.asarray(cv2.resize(sums, half, interpolation=cv2.INTER_AREA), np.float32).reshape(*half[::-1], -1),
        np.asarray(cv2.resize(counts, half, interpolation=cv2.INTER_AREA), np.float32),
    )
    np.copyto(means, cv2.resize(coarse, (width, height)).reshape(means.shape), where=counts[..., None] == 0)
    return means
