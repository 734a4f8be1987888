"""The record that travels inside every checkpoint: what it is, and how it was trained."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field, field_validator

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.datasets.likeness import unpack

FORMAT = 1
UNKNOWN_BUDGET = "unknown (the user's checkpoint)"


def _rounded(minutes: float) -> str:
    return f"{minutes:.{1 if minutes < 10 else 0}f}"


class Stage(Record):
    """One `bench train` command."""

    command: str
    data: dict[str, int]  # training paintings, by data set
    steps: int
    minutes: float
    cpu_minutes: float
    device: str
    shared_by: int = 1  # how many trainings had the device during those minutes

    @property
    def on_cpu(self) -> bool:
        return "thread" in self.device

    @property
    def compute(self) -> tuple[str, float]:
        """The kind of device, and its minutes on it."""
        return ("CPU", self.cpu_minutes) if self.on_cpu else (self.device, self.minutes / self.shared_by)

    @property
    def spent(self) -> str:
        kind, minutes = self.compute
        if self.on_cpu:
            return f"{self.steps:,} steps, {_rounded(minutes)} CPU-min"
        share = f" (1/{self.shared_by} of {_rounded(self.minutes)})" if self.shared_by > 1 else ""
        return f"{self.steps:,} steps, {_rounded(minutes)} min{share} on {kind}"

    def facts(self) -> dict[str, str]:
        compute = f"{_rounded(self.minutes)} minutes"
        if self.on_cpu:
            compute = f"{_rounded(self.cpu_minutes)} CPU-minutes in {compute}"
        compute += f" ({self.device})"
        if self.shared_by > 1:
            compute += (
                f", shared by {self.shared_by} trainings: about {_rounded(self.compute[1])} minutes each"
            )
        return {
            "Data": ", ".join(f"{title} ({count} paintings)" for title, count in self.data.items()),
            "Command": f"`{self.command}`",
            "Steps": f"{self.steps:,}",
            "Compute": compute,
        }


class Card(Stage):
    """Its own fields are those of the last stage."""

    format: int = FORMAT
    method: str
    preset: str
    settings: dict[str, Any]  # the whole preset, so that the file outlives changes to the named one
    parameters: int
    terms: str  # of the data
    earlier: tuple[Stage, ...] = ()  # those of the weights that it started from
    unknown_start: bool = False  # the first stage began from a checkpoint without a card
    sketcher: str | None = None  # the extractor that it trained with, unless that is the default
    validation: dict[str, float]
    validated_on: str
    inkmend: str
    # Perceptual hashes of the training images, from `datasets.likeness`. None is unknown, not "no images".
    trained_on: str | None = Field(None, repr=False)
    # Of a network that cleans: the `StainFolder.hashes` of the real stains that it has seen. None is unknown.
    real_stains: tuple[str, ...] | None = Field(None, repr=False)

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
    def stages(self) -> tuple[Stage, ...]:
        return *self.earlier, Stage(**self.model_dump(include=set(Stage.model_fields)))

    @property
    def smooth_start(self) -> bool:
        """Whether it adds to the smooth fill: as one of ours in its frame, or a user's in `SmoothStart`."""
        framed = self.settings.get("architecture", {}).get("framed") is True
        return framed or self.settings.get("smooth_start", False)

    @property
    def cleans(self) -> bool:
        """Whether it has learnt from stains: as our cleaner, or as a user's network without a fill."""
        return self.method == "cleaner" or self.settings.get("architecture", {}).get("input.fill") == "none"

    @property
    def minutes_by_device(self) -> dict[str, float]:
        """Over all stages. Every processor counts as "CPU"."""
        totals: dict[str, float] = {}
        for kind, minutes in (stage.compute for stage in self.stages):
            totals[kind] = totals.get(kind, 0) + minutes
        return totals

    @property
    def budget(self) -> str:
        spent = ", then ".join(stage.spent for stage in self.stages)
        return f"{UNKNOWN_BUDGET}, then {spent}" if self.unknown_start else spent

    def markdown(self) -> str:
        facts = {
            "Parameters": f"{self.parameters:,}",
            "Terms of the data": self.terms,
            "inkmend": self.inkmend,
        }
        if self.unknown_start:
            facts["Earlier training"] = UNKNOWN_BUDGET
        sections = {f"# {self.method}, {self.preset} preset": facts}
        for number, stage in enumerate(self.stages, 1):
            sections[f"## Training, stage {number}" if self.earlier else "## Training"] = stage.facts()
        lines = []
        for title, listed in sections.items():
            lines += [title, "", *(f"- **{name}:** {fact}" for name, fact in listed.items()), ""]
        lines += [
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


@dataclass(frozen=True)
class UserCheckpoint:
    """What the tables say of weights that come without a card."""

    parameters: int
    preset: None = None
    budget: str = UNKNOWN_BUDGET

    @classmethod
    def of(cls, network: Any) -> "UserCheckpoint":
        return cls(sum(weight.numel() for weight in network.parameters()))
