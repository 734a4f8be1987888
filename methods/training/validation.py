"""Validating a method as a run would use it, beside the smooth fill that it has to beat."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
from skimage.metrics import peak_signal_noise_ratio

from inkmend.core.networks.tensors import image_batch, plane_batch, to_images
from inkmend.core.seeds import derive_seed
from inkmend.datasets.dataset import Painting
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.methods.interface import Guidance, Method, Track, composite, erase, make_problem
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.training.recipe import Validation

PICTURED = 6

_KIND, _RATIO = "stroke", RatioBin(20, 30)
_MOST_PSNR = 100  # as in a run's means: blank paper can be filled exactly


def validate_method(
    method: Method, paintings: Mapping[str, Painting], guide: Callable[[Painting], Guidance] | None = None
) -> Validation:
    """The picture has a column a painting: damaged, the result in each track, and the original."""
    psnr, columns = defaultdict(list), []
    for name, painting in paintings.items():
        original = painting.image
        hole = generate(_KIND, _RATIO, (original.shape[0], original.shape[1]), 0, name)
        guidance = guide(painting) if guide else None
        results = {}
        for track in map(Track, method.tracks):
            problem = make_problem(track, original, hole, guidance, derive_seed("validation", name))
            results[f"PSNR, {track}"] = composite(original, problem.hole, method.restore([problem])[0])
        columns.append(np.vstack([erase(original, hole), *results.values(), original]))
        fill = smooth_fill(image_batch([original], "cpu"), plane_batch([hole], "cpu"))
        for label, result in {**results, "PSNR, smooth fill (no learning)": to_images(fill)[0]}.items():
            with np.errstate(divide="ignore"):
                psnr[label].append(min(peak_signal_noise_ratio(original, result), _MOST_PSNR))
    scores = {label: float(np.mean(values)) for label, values in psnr.items()}
    return Validation(scores, np.hstack(columns[:PICTURED]), f"with {_KIND} masks at {_RATIO}%")
