"""The record that travels inside every checkpoint: what it is, and how it was trained."""

from typing import Any

from inkmend.core.records import Record

FORMAT = 1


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

    @property
    def budget(self) -> str:
        if "thread" in self.device:
            return f"{self.steps:,} steps, {self.cpu_minutes:.0f} CPU-min"
        return f"{self.steps:,} steps, {self.minutes:.0f} min on {self.device}"

    def markdown(self) -> str:
        facts = {
            "Parameters": f"{self.parameters:,}",
            "Data": ", ".join(f"{title} ({count} paintings)" for title, count in self.data.items()),
            "Terms of the data": self.terms,
            "Command": f"`{self.command}`",
            "Steps": f"{self.steps:,}",
            "Compute": f"{self.cpu_minutes:.0f} CPU-minutes in {self.minutes:.0f} minutes ({self.device})",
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
