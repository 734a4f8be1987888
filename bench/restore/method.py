"""`bench restore` with its defaults as a method, so that the benchmark measures what conservators get."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from inkmend.core.arrays import Image
from inkmend.datasets.scans import Header, Scan
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.card import Card, UserCheckpoint
from inkmend.methods.restorer import Restorer, load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.restore.composite import insert_fill
from inkmend.restore.damage import DamagedScan
from inkmend.restore.filling import Filler
from inkmend.restore.jobs import RestoreOptions

_METHOD = "texture-transfer"
_RIM, _TILE = (RestoreOptions.model_fields[name].default for name in ("rim", "tile"))


class BenchRestore:
    """Each problem is taken for an 8-bit sRGB scan and its mask."""

    tracks = (Track.INPAINT,)

    def __init__(self, restorer: Restorer) -> None:
        self.restorer = restorer

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        return [self._restored(problem) for problem in problems]

    def _restored(self, problem: Problem) -> Image:
        hole, image = problem.hole, problem.damaged.copy()
        if hole.all():  # the command refuses it, as there is no paint to go by
            return image
        scan = Scan(Path(), Header(hole.shape, 8, "srgb", (), (1, 1), "in", None), image.copy())
        unknown = DamagedScan(scan, hole, hole, _RIM, None, None, "").unknown
        Filler(self.restorer, _TILE, problem.seed).fill(image, unknown, hole, None, None)
        insert_fill(scan, image, hole, unknown, _RIM)
        return scan.srgb()


def load(weights: Path, device: str) -> tuple[BenchRestore, Card | UserCheckpoint | None]:
    restorer = load_restorer(replace(parse_spec(_METHOD), weights=weights), lambda: device)
    return BenchRestore(restorer), restorer.card
