"""What `bench restore` and `bench guide` can be asked for."""

from pathlib import Path

from pydantic import Field

from inkmend.methods.guidance.config import GuidanceOptions
from inkmend.restore.markings import MaskOptions

AUTOMATIC_METHOD = "texture-transfer"
GUIDED_METHOD = "ssgr"
MOST_FILLS = 8


class ScanOptions(GuidanceOptions, MaskOptions):
    image: Path
    mask: Path | None = None
    out: Path
    grow: int = Field(0, ge=0, le=64)
    rim: int = Field(1, ge=0, le=16)
    tile: int = Field(512, ge=256)
    seed: int = 0
    device: str = "auto"
    offline: bool = False
    overwrite: bool = False


class RestoreOptions(ScanOptions):
    mask: Path
    method: str | None = None
    semantic: Path | None = None
    sketch: Path | None = None
    alternatives: int = Field(1, ge=1, le=MOST_FILLS)

    @property
    def guided(self) -> bool:
        return self.semantic is not None or self.sketch is not None
