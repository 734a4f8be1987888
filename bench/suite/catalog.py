"""What each suite fixes. A change to any of it needs a new name, since published rows rest on it."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from inkmend.core.errors import unknown_name

CELLS = (("nvidia", "10-20"), ("nvidia", "20-30"), ("nvidia", "30-40"), ("mixed", "20-30"))
METRICS = (
    "psnr",
    "ssim",
    "l1",
    "lpips",
    "edge-ssim",
    "hfen",
    "miou",
    "fid-tv",
    "kid-tv",
    "fd-dino",
    "kd-dino",
)


@dataclass(frozen=True)
class Suite:
    name: str
    split: str  # of `inkmend.datasets.paintings_200`
    description: str

    @property
    def rows(self) -> Path | None:
        """The stored run of our methods, if it has one."""
        folder = Path(str(files(__package__)), "rows", self.name)
        return folder if folder.is_dir() else None


SUITES = {
    suite.name: suite
    for suite in (
        Suite("paintings-200", "test", "the leaderboard: 200 real paintings, four kinds of mask, our rows"),
        Suite("paintings-200-val", "val", "the same on 50 other paintings, for tuning; it has no rows"),
    )
}


def find_suite(name: str) -> Suite:
    if name not in SUITES:
        raise unknown_name("suite", name, SUITES)
    return SUITES[name]
