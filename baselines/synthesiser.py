"""Painting from a label map: how the map is read in each track, and a one-pass network as a method."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.arrays import Image, Labels
from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import to_images, upload
from inkmend.core.progress import note
from inkmend.core.records import Record
from inkmend.core.tracks import HOLE_TRACKS
from inkmend.datasets.classes import UNLABELLED, Class
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.guidance.segmenter import load_segmenter
from inkmend.methods.interface import Problem
from inkmend.methods.networks.batching import cropped, damaged_batch
from inkmend.methods.networks.card import Card, UserCheckpoint
from inkmend.methods.networks.checkpoint import from_card, has_card, load_checkpoint
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.networks.state_dicts import fitted, read_state

Noise = Callable[[tuple[int, ...]], Tensor]  # standard normal values of a shape


def require_our_classes(path: Path, classes: int, hint: str = "") -> None:
    """A network trained on other classes would paint walls for our rivers, and be scored on them."""
    if classes != len(Class):
        raise BadInput(
            f"{path} was trained on {classes} labels, which are not inkmend's {len(Class)} painting classes; "
            f"give a checkpoint trained on those{hint}"
        )


class LabelReader:
    def __init__(self, device: torch.device | str, guidance: GuidanceConfig) -> None:
        self.device, self.weights = torch.device(device), guidance.segmenter

    def read(self, problems: Sequence[Problem]) -> list[Labels]:
        """The given maps, or in the inpaint track the segmenter's. Every pixel gets a class."""
        maps = [problem.guidance.semantic for problem in problems if problem.guidance is not None]
        if not maps:  # a grey hole would be read as an object
            filled = to_images(smooth_fill(*damaged_batch(problems, self.device)))
            maps = [load_segmenter(self.device, self.weights).segment(image) for image in filled]
        return [all_labelled(labels) for labels in maps]


def all_labelled(labels: Labels) -> Labels:
    return np.where(labels == UNLABELLED, np.uint8(Class.BACKGROUND), labels)


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """N x H x W class ids to N x classes x H x W."""
    return (labels[:, None] == torch.arange(classes, device=labels.device)[:, None, None]).float()


def edges(labels: Tensor) -> Tensor:
    """N x 1 x H x W, 1 on both sides of each border. Classes stand in for instances, which we do not have."""
    middle = labels[:, None].float()
    around = F.pad(middle, (1, 1, 1, 1), "replicate")
    above, below = around[..., :-2, 1:-1], around[..., 2:, 1:-1]
    left, right = around[..., 1:-1, :-2], around[..., 1:-1, 2:]
    return (torch.cat([above, below, left, right], 1) != middle).any(1, keepdim=True).float()


class Synthesiser:
    """It paints the whole image in every track, and never sees the known pixels; the harness composites.

    `network.condition(labels, noise)` turns N x H x W class ids into all that the network is given.
    """

    tracks = HOLE_TRACKS

    def __init__(self, network: Any, labels: LabelReader) -> None:
        self.network, self.accepted_sizes = network, network.plan.accepted_sizes
        self.labels, self.device = labels, labels.device

    @torch.no_grad()
    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        pairs = zip(self.labels.read(problems), problems, strict=True)
        conditions = torch.cat([self._condition(labels, problem.seed) for labels, problem in pairs])
        return to_images(cropped(self.network(self.accepted_sizes.padded(conditions)), conditions))

    def _condition(self, labels: Labels, seed: int) -> Tensor:
        """Noise is drawn for each image on the CPU, so that neither batching nor the device alters it."""
        rng = np.random.default_rng(seed)

        def noise(shape: tuple[int, ...]) -> Tensor:
            return upload(rng.standard_normal(shape, np.float32), self.device)

        return self.network.condition(upload(labels[None], self.device), noise)


def load_synthesiser(
    method: str,
    architecture: Any,
    generator: Any,
    options_type: type[Record],
    weights: Path,
    device: str,
    options: Mapping[str, str],
    guidance: GuidanceConfig,
) -> tuple[Synthesiser, Card | UserCheckpoint]:
    """`options_type` holds what the shapes in an authors' checkpoint do not tell."""
    labels, given = LabelReader(device, guidance), options_type.checked(options, f"options of {method}")
    if has_card(weights):
        if options:
            raise BadInput(f"{weights} states its own architecture; leave out +{min(options)}")
        network, card = load_checkpoint(weights, method, from_card(architecture, generator), device)
        return Synthesiser(network, labels), card
    state = read_state(weights)
    network = fitted(weights, method, state, lambda state: generator(architecture.of(state, given)), device)
    may_have_edges = network.plan.classes == len(Class) + 1 and "edges" in options_type.model_fields
    hint = ", or +edges=true if the last marks borders" if may_have_edges and "edges" not in options else ""
    require_our_classes(weights, network.plan.classes, hint)
    if "doublings" in options_type.model_fields and "doublings" not in options:
        note(f"{weights} is read as five doublings; add +doublings=6 if it was trained with six.")
    return Synthesiser(network, labels), UserCheckpoint.of(network)
