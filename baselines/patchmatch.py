"""PatchMatch (Barnes et al., 2009): the hole is filled with patches from the rest of the image."""

from collections.abc import Sequence

import patchmatch

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput
from inkmend.methods.interface import Problem, Track, erase

_RADIUS = 3  # 7x7 patches, as in the library's examples; its default of 15 is many times slower


class PatchMatch:
    tracks = (Track.INPAINT,)

    def __init__(self) -> None:
        if not patchmatch.patchmatch_available:
            raise BadInput(
                "pypatchmatch is installed without its compiled library; install a C++17 compiler, CMake and "
                "OpenCV's headers, then run: pip install --force-reinstall --no-deps --no-cache-dir "
                "pypatchmatch"
            )

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        outputs = []
        for problem in problems:
            patchmatch.set_random_seed(problem.seed % 2**32)
            damaged = erase(problem.damaged, problem.hole)
            outputs.append(patchmatch.inpaint(damaged, problem.hole, patch_size=_RADIUS))
        return outputs
