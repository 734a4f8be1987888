"""The record that travels inside every checkpoint: what it is, and how it was trained."""

from typing import Any

from pydantic import Field, field_validator

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.datasets.likeness import unpack

FORMAT = 1


def _rounded(minutes: float) -> str:
    return f"{minutes:.{1 if minutes < 10 else 0}f}"


class Card(Record):
    format: int = FORMAT
    method: str
    preset: str
    settings: dict[str, Any]  # the whole preset, so that the file outlives changes to the named one
    parameters: int
    data: dict[str, int]  # training paintings, by data set
    terms: str  # of that data
    command: str
    steps: int
    minutes: float
    cpu_minutes: float
    device: str
    validation: dict[str, float]
    validated_on: str
    inkmend: str
    # Perceptual hashes of the training images, from `datasets.likeness`. None is unknown, not "no images".
    trained_on: str | None = Field(None, repr=False)

    @field_validator("trained_on")
    @classmethod
    def _whole_hashes(cls, hashes: str | None) -> str | None:
        try:
            unpack(hashes or "")
        except ValueError as error:
            # Not a ValueError, whose message would quote every hash.
            raise BadInput(
                "a checkpoint's record of its training images is damaged; copy it again"
            ) from error
        return hashes

    @property
    def budget(self) -> str:
        if "thread" in self.device:
            return f"{self.steps:,} steps, {_rounded(self.cpu_minutes)} CPU-min"
        return f"{self.steps:,} steps, {_rounded(self.minutes)} min on {self.device}"

    def markdown(self) -> str:
        facts = {
            "Parameters": f"{self.parameters:,}",
            "Data": ", ".join(f"{title} ({count} paintings)" for title, count in self.data.items()),
            "Terms of the data": self.terms,
            "Command": f"`{self.command}`",
            "Steps": f"{self.steps:,}",
            "Compute": f"{_rounded(self.cpu_minutes)} CPU-minutes in {_rounded(self.minutes)} minutes "
            f"({self.device})",
            "inkmend": self.inkmend,
        }
        lines = [
            f"# {self.method}, {self.preset} preset",
            "",
            *(f"- **{name}:** {fact}" for name, fact in facts.items()),
            "",
            "## Validation",
            "",
            f"On {self.validated_on}.",
            "",
            "| Score | Value |",
            "| --- | --- |",
            *(f"| {name} | {value:.3f} |" for name, value in self.validation.items()),
            "",
            "## Departures from the paper",
            "",
            *(f"- {departure}" for departure in self.settings["departures"]),
        ]
        return "\n".join(lines) + "\n"
