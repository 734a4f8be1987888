"""Taking a stain away without learning: a Wiener filter on logarithmic colours, in several bands of detail.

In the region, the picture falls short of a smooth fill by the stain's absorbance plus the painter's marks.
How the marks vary in colour at each scale is measured on the unstained paint, and what the region has in
excess of that is the stain's. The filter keeps each mixture of colours as far as the stain explains it.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.linalg import eigh

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.masks.canvas import blur
from inkmend.methods.interface import Problem, Track

# These were tuned on validation paintings, with generated stains and the real ones of training.
_BLACK = 5  # levels that are added, so that noise in ink stays small as a logarithm
_NOISE = 2e-6  # the variance of rounding to 8 bits
_BANDS = 0.7, 2  # the sigmas that part them, in pixels
_NEARBY = 2.5  # the sigma over which the paint's own variation is measured
_CAUTION = 1.5  # how many times its measured variance the paint is credited with
_LEAST, _MOST = -0.3, 2.0  # absorbance


class Wiener:
    tracks = (Track.STAINS,)

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        return [clean(problem.damaged, problem.hole) for problem in problems]


def clean(image: Image, region: Hole) -> Image:
    # The region's own shape, moved onto unstained paint, shows how a smooth fill errs there.
    control = np.roll(region, (region.shape[0] // 3, region.shape[1] // 3), (0, 1)) & ~region
    if not control.any() or (region | control).all():
        control = np.zeros_like(region)
        control.flat[np.flatnonzero(~region)[1::2]] = True
    if not control.any():  # nothing tells paint from stain
        return image.copy()
    light = np.log(image.astype(np.float32) + _BLACK)
    shortfall, error = (_filled(light, ~hidden) - light for hidden in (region, region | control))
    absorbance = np.zeros_like(light)
    for band, control_band in zip(_bands(shortfall, region), _bands(error, control), strict=True):
        absorbance[region] += _filtered(band, control_band, region, control)
    cleaned = np.exp(light + absorbance.clip(_LEAST, _MOST)) - _BLACK
    return np.rint(cleaned.clip(0, 255)).astype(np.uint8)


def _mean_nearby(values: Floats, where: Hole, sigma: float) -> Floats:
    weight = where.astype(np.float32)
    return blur(values * weight[..., None], sigma) / (blur(weight, sigma)[..., None] + 1e-12)


def _filled(values: Floats, known: Hole) -> Floats:
    """Each unknown pixel is the mean of the nearest known ones, from a pyramid."""
    levels = [np.dstack([values, np.ones_like(values[..., 0])]) * known[..., None]]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1]))
    sums = levels.pop()
    for level in reversed(levels):
        sums = level + 0.05 * cv2.resize(sums, level.shape[1::-1])
    return np.asarray(sums[..., :3] / sums[..., 3:], np.float32)


def _bands(values: Floats, where: Hole) -> Iterator[Floats]:
    """From fine to coarse. They add up to `values` on the pixels of `where`, and no others have a say."""
    finer = values
    for sigma in _BANDS:
        coarser = _mean_nearby(values, where, sigma)
        yield finer - coarser
        finer = coarser
    yield finer


def _moments(colours: Floats) -> Floats:
    return np.asarray(colours.T.astype(float) @ colours / len(colours) + _NOISE * np.eye(3))


def _filtered(band: Floats, control_band: Floats, region: Hole, control: Hole) -> Floats:
    """The stain's part of `band`, for each pixel of the region."""
    # Along these axes the paint has a variance of 1, and neither it nor the stain is correlated.
    variances, axes = eigh(_moments(band[region]), _moments(control_band[control]))
    stain = np.maximum(variances - 1, 0)
    parts = cv2.transform(band, axes.T)
    # Brushwork is uneven. The axes with least stain on them show how busy it is at each place.
    busy = _mean_nearby(np.square(parts), region, _NEARBY)[region]
    weights = 1 / np.maximum(variances, 1) ** 2
    paint = _CAUTION * (busy / np.maximum(variances, 1)) @ (weights / weights.sum())
    return np.asarray((parts[region] * stain / (stain + paint[:, None] + 1e-9)) @ np.linalg.inv(axes))
