"""What the training loop needs from each trainable network, and what their recipes share."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol

import numpy as np
import torch
from skimage.metrics import peak_signal_noise_ratio
from torch import Tensor, nn

from inkmend.core.arrays import Floats, Image, Labels
from inkmend.core.networks.tensors import has_bfloat16
from inkmend.core.outputs import atomic
from inkmend.core.progress import tracked
from inkmend.core.seeds import derive_seed
from inkmend.datasets.dataset import Painting
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.masks.stain_sources import StainFolder
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE, GuidanceConfig
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.interface import Method, Track, composite, erase, make_problem
from inkmend.methods.networks.checkpoint import Network
from inkmend.methods.networks.frame import smooth
from inkmend.methods.training.corpus import Corpus
from inkmend.methods.training.holes import DEFAULT_MASKS
from inkmend.methods.training.job import MaskOptions
from inkmend.methods.training.optimiser import Optimiser
from inkmend.methods.training.plan import Optimisation, Preset

MAPS_FILE = "maps.npz"
PICTURED = 6  # validation paintings in a sample picture

_KIND, _RATIO = "stroke", RatioBin(20, 30)  # of the validation masks
_MOST_PSNR = 100  # as in a run's means: blank paper can be filled exactly


@dataclass(frozen=True)
class Setting:
    corpus: Corpus
    device: torch.device
    seed: int
    folder: Path  # the training's own, where a recipe may keep what is slow to prepare
    drawings: Path | None = None  # a folder of line drawings, for a network that learns to draw
    guidance: GuidanceConfig = DEFAULT_GUIDANCE
    start: Path | None = None  # the checkpoint that is fine-tuned
    masks: MaskOptions = DEFAULT_MASKS
    stains: StainFolder | None = None  # real ones, for a network that learns to clean

    def autocast(self) -> torch.autocast:
        """Mixed precision on GPUs that have bfloat16, which needs no loss scaling."""
        return torch.autocast(self.device.type, torch.bfloat16, has_bfloat16(self.device))

    def place(self, network: Network) -> Network:
        return network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


@dataclass(frozen=True)
class Validation:
    scores: dict[str, float]
    picture: Image
    protocol: str  # completes "On 50 paintings of val, ..."


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any], /) -> Any: ...


class Recipe(ABC, Generic[Preset]):
    network: Any
    discriminator: Any

    def __init__(self, preset: Preset, setting: Setting) -> None:
        self.preset, self.setting = preset, setting
        # All that resuming needs besides the network. The loop schedules each `Optimiser` among them.
        self.parts: dict[str, Stateful] = {}

    def add_optimiser(self, network: nn.Module, name: str = "descent") -> None:
        self.optimiser = self.parts[name] = Optimiser(network, self.preset.optimisation)

    def add_discriminator(
        self, network: nn.Module, plan: Optimisation, name: str = "discriminator descent"
    ) -> None:
        self.discriminator = self.parts["discriminator"] = self.setting.place(network)
        self.discriminator_optimiser = self.parts[name] = Optimiser(network, plan)

    @abstractmethod
    def step(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        """Learn from one batch, in the stage that belongs to `progress`, and return the losses."""

    @abstractmethod
    def validate(self, network: Any, paintings: Mapping[str, Painting]) -> Validation:
        """Score `network`, a copy of the recipe's own that holds the averaged weights."""


def read_maps(setting: Setting) -> tuple[list[Labels], Floats]:
    """Each painting's semantic map and style features, which are slow to read, and so kept on disk."""
    path, paintings = setting.folder / MAPS_FILE, setting.corpus.paintings
    if not path.exists():
        guide = Guide(setting.device, setting.guidance)
        maps = [guide.read(each.image, each.labels) for each in tracked(paintings, "Reading maps")]
        with atomic(path) as partial:
            styles = np.stack([each.style for each in maps])
            np.savez_compressed(partial, *(each.semantic for each in maps), styles=styles)
    with np.load(path) as saved:
        return [saved[f"arr_{index}"] for index in range(len(paintings))], saved["styles"]


def validate_method(
    method: Method, paintings: Mapping[str, Painting], guide: Guide | None = None
) -> Validation:
    """As a run would use it, beside the smooth fill that it has to beat.

    The picture has a column a painting: damaged, the result in each track, and the original.
    """
    psnr, columns = defaultdict(list), []
    for name, painting in paintings.items():
        original = painting.image
        hole = generate(_KIND, _RATIO, (original.shape[0], original.shape[1]), 0, name)
        guidance = guide.read(original, painting.labels) if guide else None
        results = {}
        for track in map(Track, method.tracks):
            problem = make_problem(track, original, hole, guidance, derive_seed("validation", name))
            results[f"PSNR, {track}"] = composite(original, problem.hole, method.restore([problem])[0])
        columns.append(np.vstack([erase(original, hole), *results.values(), original]))
        results["PSNR, smooth fill (no learning)"] = smooth(original, hole)
        for label, result in results.items():
            with np.errstate(divide="ignore"):
                psnr[label].append(min(peak_signal_noise_ratio(original, result), _MOST_PSNR))
    scores = {label: float(np.mean(values)) for label, values in psnr.items()}
    return Validation(scores, np.hstack(columns[:PICTURED]), f"with {_KIND} masks at {_RATIO}%")
