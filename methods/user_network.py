"""A user's `nn.Module` as it is: built, given its checkpoint, and put behind the method interface."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import to_images
from inkmend.core.progress import note
from inkmend.core.references import option_value
from inkmend.core.system.global_state import seed_generators
from inkmend.core.user_files import describe_error
from inkmend.core.wording import some
from inkmend.methods.interface import Problem, Track
from inkmend.methods.networks.batching import damaged_batch
from inkmend.methods.networks.card import Card, UserCheckpoint
from inkmend.methods.networks.checkpoint import has_card, read_card
from inkmend.methods.networks.smooth_start import SmoothStart
from inkmend.methods.networks.state_dicts import find_state, load_strictly, places_of, read_state
from inkmend.methods.specs import Spec
from inkmend.methods.user.conventions import Conventions
from inkmend.methods.user.wrappers import inner_networks


class Network:
    """For `inkmend.run`: a module with other conventions, as in `Network(model, input_range="-1..1")`."""

    def __init__(self, module: nn.Module, **conventions: Any) -> None:
        self.module, self.__name__ = module, type(module).__name__
        self.conventions = Conventions.checked(conventions, self.__name__)


@dataclass
class NetworkMethod:
    network: nn.Module
    conventions: Conventions
    device: torch.device
    name: str
    checked: bool  # whether its output is known to follow the conventions
    batches_checked: bool = True

    @property
    def tracks(self) -> tuple[Track, ...]:
        return (Track.INPAINT if self.conventions.erases else Track.STAINS,)

    @torch.no_grad()
    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        images, hole = damaged_batch(problems, self.device)
        # First, so that a fault of the network's shows on the user's picture, and the checks cannot alter it.
        output = self.conventions.call(self.network, images, hole)
        if not self.checked:
            self.conventions.check_output(self.network, self.name, images)
            self.checked = True
        if len(problems) > 1 and not self.batches_checked:
            self.conventions.check_batches(self.network, self.name, images, hole)
            self.batches_checked = True
        return to_images(output)


def copied(network: nn.Module) -> nn.Module:
    """`deepcopy` alone refuses the computed weights that the older weight and spectral norms keep."""
    attributes = (value for layer in network.modules() for value in vars(layer).values())
    computed = [value for value in attributes if isinstance(value, Tensor) and not value.is_leaf]
    return copy.deepcopy(network, {id(value): value.detach().clone() for value in computed})


def card_of(weights: Path | None, name: str) -> Card | None:
    return read_card(weights, name) if weights and has_card(weights) else None


def trained_options(card: Card | None) -> dict[str, str]:
    """Those that `bench train` was given, so that a run need not repeat them."""
    return card.settings["architecture"] if card else {}


class _Config(dict[str, Any]):
    """For constructors that read `args.rates`, as from argparse or EasyDict."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the dictionary has no {name!r}")
        return self[name]


def _with_attributes(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return _Config({key: _with_attributes(item) for key, item in value.items()})


def build(target: Any, options: Mapping[str, str], name: str) -> tuple[nn.Module, Conventions]:
    """From a class, a function that returns a module, or a module."""
    conventions = Conventions.of(options, name)
    arguments = {
        key: _with_attributes(option_value(value)) for key, value in options.items() if "." not in key
    }
    network = target
    if isinstance(target, nn.Module):
        if arguments:
            raise BadInput(f"{name} is built already, and cannot take +{min(arguments)}; name its class")
    else:
        try:
            inspect.signature(target).bind(**arguments)
        except TypeError as error:
            raise BadInput(
                f"cannot build {name}: {error}; name an nn.Module's class, and its arguments as +KEY=VALUE"
            ) from error
        try:
            network = target(**arguments)
        except (Exception, SystemExit) as error:
            raise BadInput(f"cannot build {name}: {describe_error(error)}") from error
    if not isinstance(network, nn.Module):
        raise BadInput(f"{name} gives a {type(network).__name__}; weights and training need an nn.Module")
    return _bare(network), conventions


def _bare(network: nn.Module) -> nn.Module:
    """These wrappers would tie it to their devices."""
    wrapped = isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel)
    return network.get_submodule("module") if wrapped else network


def load_weights(network: nn.Module, weights: Path, conventions: Conventions) -> None:
    """Into the network, or if the file has none of its names, into the one that it wraps."""
    tensors, key = read_state(weights), conventions.checkpoint_key
    parts = {"": network} | dict(inner_networks(network))
    name = next((name for name, part in parts.items() if places_of(tensors, part, key)), "")
    state = find_state(weights, parts[name], key, tensors)
    try:
        load_strictly(parts[name], weights, type(parts[name]).__name__, state)
    except BadInput as error:
        inner = next((each for each in parts if each), "")
        if name or not inner or not places_of(tensors, parts[inner], inner):
            raise
        raise BadInput(f"{error}. If only its {inner!r} is meant, add +checkpoint.key={inner}") from error
    if name:
        others = dict.fromkeys(
            each.partition(".")[0] for each in network.state_dict() if not each.startswith(f"{name}.")
        )
        kept = f", and not into {some(list(others))}" if others else ""
        note(f"{weights} is loaded into {type(network).__name__}.{name}{kept}.")


def load_network(spec: Spec, target: Any, device: str) -> tuple[NetworkMethod, Card | UserCheckpoint | None]:
    """A module from Python is copied, so its caller finds its mode, device and buffers as they were."""
    card, conventions = card_of(spec.weights, spec.attribute), None
    if isinstance(target, Network):
        target, conventions = target.module, target.conventions
    live = spec.given is not None and isinstance(target, nn.Module)
    trained = trained_options(card)
    seed_generators(0)
    network, parsed = build(copied(_bare(target)) if live else target, trained | spec.options, spec.name)
    conventions = conventions or parsed
    if spec.stains and card is None:  # a card says what it has learnt
        conventions = conventions.for_stains()
    conventions.check_arguments(network, spec.name)
    has_parameters = any(True for _ in network.parameters())
    called = conventions
    if card and card.smooth_start:
        network, called = SmoothStart(network, conventions.call), Conventions(input_stride=1)
    if spec.weights:
        load_weights(network, spec.weights, conventions)
    elif has_parameters and not live:
        cure = (
            f"add @CHECKPOINT after {spec.attribute}, or use `bench train`" if spec.file else "give the model"
        )
        raise BadInput(
            f"{spec.name} has parameters and no checkpoint, and an untrained network is never scored; {cure}"
        )
    as_trained = card is not None and (card.smooth_start or conventions == Conventions.of(trained, spec.name))
    network.to(device)  # not chained, since a network's own `to` or `train` often returns nothing
    network.eval()
    note(f"{spec.name} is called with {conventions}")
    method = NetworkMethod(
        network, called, torch.device(device), spec.name, checked=as_trained, batches_checked=False
    )
    return method, card or (UserCheckpoint.of(network) if has_parameters else None)
