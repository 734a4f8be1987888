"""The options of `bench train`, and what can be trained. Importing this loads no torch."""

import shlex
from pathlib import Path

from pydantic import Field

from inkmend.core.records import Record

# For each name: its presets, and its recipe.
TRAINABLE = {
    "ssgr": ("inkmend.methods.ssgr.presets:PRESETS", "inkmend.methods.ssgr.recipe:SsgrRecipe"),
    "tcsmaf": ("inkmend.methods.tcsmaf.presets:PRESETS", "inkmend.methods.tcsmaf.recipe:TcsmafRecipe"),
    "segmenter": (
        "inkmend.methods.guidance.segmenter_recipe:PRESETS",
        "inkmend.methods.guidance.segmenter_recipe:SegmenterRecipe",
    ),
}


class Job(Record):
    method: str
    dataset: str
    out: Path
    preset: str = "compact"
    synthetic: int = Field(0, ge=0)
    minutes: float | None = Field(None, gt=0, allow_inf_nan=False)
    steps: int | None = Field(None, ge=1)
    seed: int = 0
    device: str = "auto"
    offline: bool = False
    terms: str = "not stated"

    def command(self) -> str:
        """For the card, which travels with the weights: folders are given by name, without their paths."""
        words = ["bench", "train", self.method, "--dataset", Path(self.dataset).name or self.dataset]
        for option in ("preset", "synthetic", "minutes", "steps", "seed"):
            if value := getattr(self, option):
                words += [f"--{option}", str(value)]
        return shlex.join([*words, "--out", self.out.resolve().name])
