"""The options of `bench reproduce`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from inkmend.engine.options import MOST_WORKERS, DataOptions, Names

# With fewer, a stage that fills the last fifth of a training would never start.
LEAST_STEPS = 5


class ReproduceOptions(DataOptions):
    table: Names
    out: Path = Path("runs", "reproduce")
    metrics: Names | None = None
    preset: Literal["compact", "paper"] = "compact"
    minutes: float | None = Field(None, gt=0, allow_inf_nan=False)  # of one training
    steps: int | None = Field(None, ge=LEAST_STEPS)
    seeds: int = Field(5, ge=1, le=100)
    synthetic: int = Field(0, ge=0)
    changes: dict[str, Any] = Field(default_factory=dict)  # to the preset of every variant
    init: str | None = None  # weights that every training starts from
    retrain: bool = False
    estimate: bool = False
    overwrite: bool = False
    batch_size: int = Field(1, ge=1)
    workers: int | None = Field(None, ge=1, le=MOST_WORKERS)
    device: str = "auto"
    offline: bool = False

    @property
    def seed_range(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    def of_the_table(self) -> dict[str, Any]:
        """Those that decide what a table is of, and not where or how fast it is made."""
        running = {"out", "estimate", "overwrite", "batch_size", "workers", "device", "offline"}
        return self.model_dump(mode="json", exclude={"table", "seeds", "real_damage", *running})


def flag(field: str) -> str:
    return "--set" if field == "changes" else f"--{field.replace('_', '-')}"
