"""What `bench edit` can be asked for."""

from pathlib import Path

from pydantic import Field

from inkmend.core.records import Record


class EditOptions(Record):
    image: Path | None = None  # None is the built-in sample
    out: Path | None = None
    method: tuple[str, ...] = ()
    port: int | None = Field(None, ge=0, le=65535)
    no_browser: bool = False
    seed: int = 0
    device: str = "auto"
    offline: bool = False
