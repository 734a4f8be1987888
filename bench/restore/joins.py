"""Evening out the step in tone where two sheets are joined, or across a crease.

A join is a long straight line within a band of the region. The paint goes on across it, and is darker by
the same factor all along one side. Its mean profile is taken away, and the step is spread over the band.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.restore.record import Step
from inkmend.restore.tiles import Box

_SHORTEST = 128  # pixels
_SEARCH_LENGTH = 512  # to which a longer part of the region is reduced while lines are looked for
_BLOCK = 16  # rows that are summed together
_TILT = 0.06  # of a line against its band or the picture's edges
_CANDIDATES = 8
# Steps are differences of logarithms, so 0.1 is about 10%.
_LEAST_STEP, _MOST_STEP = 0.04, 0.4
_MOST_TINT = 0.15  # between the steps of two channels; a mount or a painted edge has more
_STEEPEST = 0.08  # that a pixel's slope counts for, so that no bold stroke outweighs the rest
_RULED = 5  # times the mean slope beside it; painted edges in the validation paintings stay below this


@dataclass(frozen=True)
class Join:
    box: Box
    absorbance: Floats  # over `box`
    ends: tuple[tuple[int, int], ...]  # x and y
    size: float  # of the step
    band: int  # the pixels over which it is spread

    def step(self, left: int, top: int) -> Step:
        """For the record, in a scan in which the picture begins at `left` and `top`."""
        rows, columns = self.box
        place = columns.start + left, rows.start + top, columns.stop - columns.start, rows.stop - rows.start
        line = [[x + left, y + top] for x, y in self.ends]
        details = {"line": line, "step_percent": round(100 * float(np.expm1(self.size))), "band": self.band}
        return Step.model_validate({"action": "even out a join", "place": place, "details": details})

    def transposed(self) -> "Join":
        return Join(
            self.box[::-1],
            self.absorbance.swapaxes(0, 1),
            tuple(end[::-1] for end in self.ends),
            self.size,
            self.band,
        )


@dataclass(frozen=True)
class _Line:
    """It runs down the picture, at an angle of 45 degrees or less."""

    top: int
    bottom: int
    x: float  # at the top
    slope: float

    def at(self, y: float) -> float:
        return self.x + self.slope * (y - self.top)

    def straightened(
        self,
        picture: np.ndarray,
        reach: int,
        sampling: int = cv2.INTER_LANCZOS4,
        edge: int = cv2.BORDER_REPLICATE,
    ) -> np.ndarray:
        """Its rows, with the line in the middle and `reach` pixels on each side."""
        left = max(int(min(self.x, self.at(self.bottom))) - reach - 4, 0)
        part = picture[
            self.top : self.bottom, left : max(int(max(self.x, self.at(self.bottom))) + reach + 6, 1)
        ]
        shear = np.array([[1, self.slope, self.x - reach - left], [0, 1, 0]])
        flags = sampling | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(part, shear, (2 * reach + 1, len(part)), flags=flags, borderMode=edge)

    def marked(self, region: Hole, reach: int) -> Hole:
        return self.straightened(region.view(np.uint8), reach, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT) > 0


def joins_in(image: Image, region: Hole) -> Iterator[Join]:
    """The caller evens out each in `image` before it asks for the next, so that none is found twice."""
    for contour in cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        points = contour[:, 0]
        yield from _joins_down(image, region, points)
        for join in _joins_down(image.swapaxes(0, 1), region.T, np.ascontiguousarray(points[:, ::-1])):
            yield join.transposed()


def _joins_down(image: Image, region: Hole, outline: np.ndarray) -> Iterator[Join]:
    for line in _candidates(image, region, outline):
        run = _within_region(line, region)
        if run and (join := _evened(image, region, _aligned(image, run))):
            yield join


def _tone(levels: np.ndarray) -> Floats:
    return np.log(levels + np.float32(4), dtype=np.float32)


def _candidates(image: Image, region: Hole, outline: np.ndarray) -> Iterator[_Line]:
    """The lines along which the tone most often steps the same way."""
    left, top, width, height = cv2.boundingRect(outline)
    if height < _SHORTEST:
        return
    factor = -(-height // _SEARCH_LENGTH)
    left, width = max(left - 4 * factor, 0), width + 8 * factor
    box = slice(top, top + height, factor), slice(left, left + width)
    green, marked = image[box][..., 1], region[box][:, ::factor]
    tone = _tone(cv2.resize(green, marked.shape[::-1], interpolation=cv2.INTER_AREA))
    steps = cv2.filter2D(tone, -1, np.array([[-1, -1, -1, 0, 0, 0, 1, 1, 1]]) / 3)
    votes = np.clip(steps / (2 * _LEAST_STEP), -1, 1) * marked
    found: list[tuple[float, float, float]] = []
    for course in _courses(outline):
        totals, tilts = _sums_along_lines(votes, course)
        best = np.abs(totals).max(axis=0)
        peaks = (best == ndimage.maximum_filter1d(best, 17)) & (best * factor > _SHORTEST / 2)
        middle = np.flatnonzero(peaks) - (totals.shape[1] - votes.shape[1]) / 2
        found += zip(best[peaks], middle, course + tilts[np.abs(totals).argmax(axis=0)[peaks]], strict=True)
    for _, x, slope in sorted(found, reverse=True)[:_CANDIDATES]:
        yield _Line(top, top + height, left + (x + 0.5) * factor - 0.5 - slope * height / 2, slope)


def _courses(outline: np.ndarray) -> list[float]:
    """The slopes near which to look: straight down, and along the band if that is aslant."""
    moments = cv2.moments(outline)
    slope = moments["mu11"] / max(moments["mu02"], 1)
    return [0, slope] if _TILT / 2 < abs(slope) <= 1 else [0]


def _sums_along_lines(votes: Floats, course: float) -> tuple[Floats, Floats]:
    """For each tilt against `course`, and each column at which a line passes the middle row."""
    height, width = votes.shape
    margin = int((abs(course) + _TILT) * height / 2) + 1
    shear = np.array([[1, -course, margin + course * height / 2], [0, 1, 0]])
    starts = np.arange(0, height, _BLOCK)
    blocks = np.add.reduceat(cv2.warpAffine(votes, shear, (width + 2 * margin, height)), starts)
    tilts = np.linspace(-_TILT, _TILT, 2 * round(_TILT * height / 3) + 1, dtype=np.float32)
    shifts = np.rint(np.outer(tilts, starts + (_BLOCK - height) / 2)).astype(int)
    columns = np.arange(blocks.shape[1])
    totals = [
        np.take_along_axis(blocks, (columns + each[:, None]) % len(columns), 1).sum(axis=0) for each in shifts
    ]
    return np.array(totals), tilts


def _within_region(line: _Line, region: Hole) -> _Line | None:
    """Its longest run, if that is long enough."""
    changes = np.flatnonzero(np.diff(line.marked(region, 1).all(axis=1), prepend=False, append=False))
    start, stop = max(changes.reshape(-1, 2).tolist(), key=lambda run: run[1] - run[0], default=(0, 0))
    if stop - start < _SHORTEST:
        return None
    return _Line(line.top + start, line.top + stop, line.at(line.top + start), line.slope)


def _profile_reach(line: _Line) -> int:
    """The pixels on each side that belong to the join itself, with its dirt and its flanks."""
    return min(max((line.bottom - line.top) // 150, 6), 24)


def _aligned(image: Image, line: _Line) -> _Line:
    """Turned and moved to where the mean profile across it is sharpest."""
    reach, length = _profile_reach(line), line.bottom - line.top
    slopes = np.clip(
        np.gradient(_tone(line.straightened(image[..., 1], 2 * reach)), axis=1), -_STEEPEST, _STEEPEST
    )
    best = (0.0, 0.0, 0.0)
    for turn in np.arange(-reach, reach + 0.5, 0.5):  # pixels, from end to end
        profile = (
            _Line(0, length, 2 * reach - turn / 2, turn / length)
            .straightened(slopes, reach, cv2.INTER_CUBIC)
            .mean(axis=0)
        )
        energy = np.square(profile) + 1e-12
        best = max(best, (energy.sum(), turn, np.average(np.arange(-reach, reach + 1), weights=energy**2)))
    _, turn, shift = best
    x, slope = line.x + shift - turn / 2, line.slope + turn / length
    if abs(slope * length) < 0.75:  # upright, so that no pixel need be interpolated
        x, slope = np.rint(x), 0.0
    return _Line(line.top, line.bottom, x, slope)


def _step_across(image: Image, line: _Line) -> float | None:
    """The size of the step, if it is a join's and not the edge of something painted."""
    reach = _profile_reach(line)
    tone = _tone(line.straightened(image, 4 * reach))
    far_left, left, right, far_right = (
        tone[:, round(start * reach) : round(stop * reach) + 1].mean(axis=1)
        for start, stop in [(1, 2), (3, 3.5), (4.5, 5), (6, 7)]
    )
    colour = np.median(right - left, axis=0)
    size = float(colour.mean())
    if not _LEAST_STEP < abs(size) < _MOST_STEP or np.ptp(colour) > _MOST_TINT:
        return None
    lasting = np.median(far_right - far_left) / size > 0.4  # as the side of a pillar or a trunk is not
    detail = [np.diff(side.mean(axis=1)).std() + 0.01 for side in (left, right)]
    painted_alike = max(detail) < 2 * min(detail)  # as a painting and its mount are not
    return abs(size) if lasting and painted_alike and _is_ruled(tone.mean(axis=2), reach) else None


def _is_ruled(tone: Floats, reach: int) -> bool:
    """Whether one of the middle columns has a slope in every quarter, far above what brushwork leaves."""
    slopes = np.clip(np.diff(tone, axis=1), -_STEEPEST, _STEEPEST)
    quarters = np.array([part.mean(axis=0) for part in np.array_split(slopes, 4)])
    before, middle, after = np.split(quarters, [3 * reach, 5 * reach], axis=1)
    steepest = middle[:, np.abs(middle.mean(axis=0)).argmax()]
    beside = np.sqrt(np.square(np.hstack([before, after]).mean(axis=0)).mean()) + 0.001
    return bool(abs(steepest.mean()) > _RULED * beside and (steepest / steepest.mean()).min() > 0.2)


def _evened(image: Image, region: Hole, line: _Line) -> Join | None:
    length, size = line.bottom - line.top, _step_across(image, line)
    if size is None:
        return None
    reach, sigma = length // 2, max(length / 16, _BLOCK)
    marked = line.marked(region, reach)
    widths = np.array(
        [
            np.cumprod(side, axis=1, dtype=bool).sum(axis=1)
            for side in (marked[:, reach::-1], marked[:, reach:])
        ]
    )
    band = np.median(widths.sum(axis=0))
    if (
        band > length / 2 or np.median(widths.min(axis=0)) < band / 10
    ):  # it is no band, or marks something else
        return None
    # However roughly the band is drawn, the ramp has smooth edges inside it.
    window = 2 * _BLOCK + 1
    left, right = ndimage.uniform_filter1d(ndimage.minimum_filter1d(widths * 1.0, window), window).clip(
        1, reach
    )[..., None]
    reach = int(max(left.max(), right.max())) + 1
    offsets, profile = np.arange(-reach, reach + 1), _profile(image, line, sigma)

    def level_at(offsets: np.ndarray) -> Floats:
        middle = profile.shape[1] // 2
        columns = np.clip(np.rint(offsets).astype(int) + middle, 0, 2 * middle)
        return profile[np.arange(length)[:, None], columns]

    across = np.clip((offsets + left) / (left + right), 0, 1)[..., None].astype(np.float32)
    ramp = level_at(-left) + (level_at(right) - level_at(-left)) * across**2 * (3 - 2 * across)
    absorbance = (ramp - level_at(offsets.clip(-left, right))) * _fading_ends(
        line, len(image), min(reach, length // 8)
    )
    return _placed(absorbance, line, region, size, round(band))


def _profile(image: Image, line: _Line, sigma: float) -> Floats:
    """The tone across the line, averaged along it. Rows in which strokes disturb it count for less."""
    tone = _tone(line.straightened(image, _profile_reach(line)))
    tone -= tone.mean(axis=1, keepdims=True)
    weights = 1 / (np.square(tone - np.median(tone, axis=0)).mean(axis=(1, 2), keepdims=True) + 0.03**2)
    sums, counts = (ndimage.gaussian_filter1d(each, sigma, axis=0) for each in (tone * weights, weights))
    return np.asarray(sums / counts, np.float32)


def _fading_ends(line: _Line, height: int, rows: int) -> Floats:
    """A join that is marked only in part is given back gradually. At the picture's edge there is no need."""
    y = np.arange(line.top, line.bottom)
    above = (y - line.top) / rows if line.top > 0 else 1
    below = (line.bottom - 1 - y) / rows if line.bottom < height else 1
    return np.minimum(np.minimum(above, below), np.ones(len(y)), dtype=np.float32)[:, None, None]


def _placed(absorbance: Floats, line: _Line, region: Hole, size: float, band: int) -> Join:
    """From beside the straightened line, back into the picture."""
    reach, ends = absorbance.shape[1] // 2, (line.x, line.at(line.bottom - 1))
    left, right = max(int(min(ends)) - reach, 0), min(int(max(ends)) + reach + 2, region.shape[1])
    box = slice(line.top, line.bottom), slice(left, right)
    shear = np.array([[1, line.slope, line.x - reach - left], [0, 1, 0]])
    placed: np.ndarray = (
        cv2.warpAffine(absorbance, shear, (right - left, len(absorbance)), flags=cv2.INTER_LANCZOS4)
        * region[box][..., None]
    )
    return Join(box, placed, ((round(ends[0]), line.top), (round(ends[1]), line.bottom - 1)), size, band)
