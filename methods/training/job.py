"""The options of `bench train`. Importing this loads no torch."""

import json
import shlex
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.records import Record
from inkmend.core.references import quoted, split_list, unquoted
from inkmend.methods.guidance.config import CLASSICAL, GuidanceOptions, trained_file
from inkmend.methods.registry import TRAINABLE, find, is_registered
from inkmend.methods.specs import Spec, parse_spec
from inkmend.methods.training.plan import Plan


def _registered_name(name: str) -> str:
    """As `bench run` reads it. A network that restores nothing has one spelling, in any case."""
    return find(name).name if is_registered(name) else name.lower()


class MaskOptions(Record):
    """As for a run. With none of them, a training has our own mix of kinds and ratios."""

    masks: str | None = None
    mask_ratio: str | None = None
    hole_colour: Literal["white", "black"] | None = None


class Job(GuidanceOptions, MaskOptions):
    """One training."""

    method: str  # a network of ours, or FILE.py:CLASS[+KEY=VALUE...]
    dataset: str
    out: Path
    preset: str = "compact"
    init: str | None = None  # a network with shipped weights, or a checkpoint, to start from
    smooth_start: bool = False  # for a user's network; it does nothing to ours
    test_share: float | None = Field(None, ge=0, lt=1)  # of a folder without splits; None is the default
    synthetic: int = Field(0, ge=0)
    minutes: float | None = Field(None, gt=0, allow_inf_nan=False)
    cpu_minutes: float | None = Field(None, gt=0, allow_inf_nan=False)
    steps: int | None = Field(None, ge=1)
    changes: dict[str, Any] = Field(default_factory=dict)  # to the preset, by dotted key
    drawings: Path | None = None
    track: Literal["inpaint", "stains"] | None = None  # None is a network's own, or inpaint for a user's
    stains: Path | None = None  # a folder of real ones
    seed: int = 0
    device: str = "auto"
    devices: int = Field(1, ge=1, le=64)
    offline: bool = False
    terms: str = "not stated"

    @field_validator("method")
    @classmethod
    def _one_network(cls, method: str) -> str:
        if len(split_list(method)) > 1:
            raise BadInput(f"{method} names several networks; a Job trains one at a time")
        if ".py" in method.lower():
            return method
        if _registered_name(method) not in TRAINABLE:
            raise BadInput(f"{unknown_name('network to train', method, TRAINABLE)} Or give FILE.py:CLASS.")
        return _registered_name(method)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(budget is not None for budget in (self.minutes, self.cpu_minutes, self.steps)) > 1:
            raise BadInput("give one budget: --minutes, --cpu-minutes or --steps")
        if self.mask_options != MaskOptions() and (self.cleans or not self.restores):
            raise BadInput(f"{self.method} fills no holes; leave out --masks, --mask-ratio and --hole-colour")
        if self.track and self.cleans != (self.track == "stains"):
            raise BadInput(f"{self.method} cannot be trained for the {self.track} track; leave out --track")
        if self.stains and not self.cleans:
            cure = "leave out --stains" if self.method in TRAINABLE else "add --track stains"
            raise BadInput(
                f"--stains is for a network that learns to clean, and not for {self.method}; {cure}"
            )
        if self.smooth_start and self.cleans:
            raise BadInput("a smooth fill would hide the stain; leave out --smooth-start")
        return self

    @property
    def cleans(self) -> bool:
        return TRAINABLE[self.method].cleans if self.method in TRAINABLE else self.track == "stains"

    @property
    def mask_options(self) -> MaskOptions:
        return MaskOptions(**self.model_dump(include=set(MaskOptions.model_fields)))

    @property
    def restores(self) -> bool:
        """Whether a run can score it, unlike the detector and the networks of guidance."""
        return self.method not in TRAINABLE or bool(TRAINABLE[self.method].tracks)

    def share_spent(self, steps: int, seconds: float, cpu_seconds: float, preset: Plan) -> float:
        """Of its budget."""
        if self.minutes:
            return seconds / (60 * self.minutes)
        if self.cpu_minutes:
            return cpu_seconds / (60 * self.cpu_minutes)
        return steps / (self.steps or preset.steps)

    @cached_property
    def user_network(self) -> Spec | None:
        if ".py" not in self.method.lower():
            return None
        spec = parse_spec(self.method)
        if spec.file is None or spec.weights or spec.stands_for:
            raise BadInput(f"cannot train {self.method}; give FILE.py:CLASS, and its weights with --init")
        return spec

    @property
    def name(self) -> str:
        """Of the weights' file, and on their card."""
        return self.user_network.attribute if self.user_network else self.method

    @property
    def title(self) -> str:
        """The method without the path of its file."""
        return self.user_network.name if self.user_network else self.method

    @property
    def weights(self) -> Path:
        return self.out / f"{self.name}.safetensors"

    @property
    def start(self) -> Path | None:
        """The checkpoint that `init` names."""
        if self.init is None:
            return None
        entry = find(self.init) if is_registered(self.init) else TRAINABLE.get(self.init.lower())
        return entry.weights if entry and entry.weights else trained_file(self.init, self.name)

    def command(self) -> str:
        """For the card, which travels with the weights: folders are given by name, without their paths."""
        words = ["bench", "train", self.title, "--dataset", Path(self.dataset).name or self.dataset]
        for option in (
            "track",
            "preset",
            "synthetic",
            "minutes",
            "cpu_minutes",
            "steps",
            "seed",
            "mask_ratio",
            "hole_colour",
        ):
            if value := getattr(self, option):
                words += [f"--{option.replace('_', '-')}", str(value)]
        if self.test_share is not None:
            words += ["--test-share", f"{self.test_share:g}"]
        if self.masks:
            words += [
                "--masks",
                ",".join(quoted(Path(unquoted(each)).name) for each in split_list(self.masks)),
            ]
        if self.smooth_start and self.user_network:
            words.append("--smooth-start")
        if self.devices > 1:
            words += ["--devices", str(self.devices)]
        if self.init:
            words += ["--init", Path(self.init).name]
        if self.sketcher != CLASSICAL:
            name, at, path = self.sketcher.partition("@")
            words += ["--sketcher", name + at + Path(path).name]
        if self.segmenter:
            words += ["--segmenter", self.segmenter.resolve().name]
        if self.drawings:
            words += ["--drawings", self.drawings.resolve().name]
        if self.stains:
            words += ["--stains", "/".join(self.stains.resolve().parts[-2:])]
        for key, value in self.model_dump(mode="json")["changes"].items():
            words += ["--set", f"{key}={json.dumps(value, separators=(',', ':'), ensure_ascii=False)}"]
        return shlex.join([*words, "--out", self.out.resolve().name])
