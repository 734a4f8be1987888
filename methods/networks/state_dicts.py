"""Checkpoints that others saved: read as plain tensors, and loaded only if every one of them fits."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count, pairwise
from operator import attrgetter
from pathlib import Path
from typing import TypeAlias, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from inkmend.core.errors import BadInput
from inkmend.core.networks.backbones import frozen
from inkmend.core.networks.torch_files import AVERAGES, read_tensors
from inkmend.core.progress import note
from inkmend.core.user_files import describe_error

State: TypeAlias = dict[str, Tensor]
Network = TypeVar("Network", bound=nn.Module)

_COUNTERS = ("total_ops", "total_params", "n_averaged")  # left by thop, and by PyTorch's AveragedModel


def read_state(path: Path, *prefixes: str) -> State:
    """The file's tensors under the first of `prefixes` that it has, or else all of them."""
    tensors = {_unwrapped(key): value for key, value in read_tensors(path).items()}
    for prefix in prefixes:
        if state := _below(tensors, prefix):
            return state
    return tensors


def wrong_network(path: Path, method: str, reason: str) -> BadInput:
    return BadInput(
        f"{path} is not a checkpoint of {method}: {reason}; docs/reference/methods.md lists the layouts"
    )


def depth(state: State, key: str, first: int = 0) -> int:
    """How many numbers in a row, from `first`, make a key of `state` when put in place of {} in `key`."""
    return next(number for number in count() if key.format(first + number) not in state)


def fitted(path: Path, method: str, state: State, build: Callable[[State], Network], device: str) -> Network:
    """The network that `build` reads from the shapes in `state`, with those weights, ready to evaluate."""
    try:
        with torch.device("meta"):
            network = build(state)
    except KeyError as error:
        raise wrong_network(path, method, f"it lacks {error}") from error
    except (IndexError, ValueError) as error:
        raise wrong_network(path, method, "no width or depth fits its tensors") from error

    load_strictly(network, path, method, state, assign=True)
    return frozen(network, torch.device(device))


def load_strictly(network: nn.Module, path: Path, method: str, state: State, assign: bool = False) -> None:
    """`assign` is for a network on the meta device."""
    wanted = network.state_dict(keep_vars=True)
    state = _completed(state, network)
    if assign:
        state = {key: value.to(wanted.get(key, value).dtype) for key, value in state.items()}
    try:
        network.load_state_dict(state, assign=assign)
    except RuntimeError as error:
        raise wrong_network(path, method, next(_misfits(state, wanted), describe_error(error))) from error


def _completed(state: State, network: nn.Module) -> State:
    """With what a file may lack, and without what it may have to spare."""
    wanted = network.state_dict(keep_vars=True)
    state = {
        key: value for key, value in state.items() if key in wanted or not _is_spare(network, key, value)
    }
    # safetensors keeps one name of a tensor that has several.
    given = {id(wanted[key]): value for key, value in state.items() if key in wanted}
    tied = {key: given[id(value)] for key, value in wanted.items() if id(value) in given}
    # Batch norm's step counter is younger than some checkpoints, and evaluation never reads it.
    return {key: torch.tensor(0) for key in wanted if key.endswith("num_batches_tracked")} | tied | state


def _is_spare(network: nn.Module, key: str, value: Tensor) -> bool:
    """TorchScript also stores the constants that a state dict leaves out."""
    try:
        own = attrgetter(key)(network)
    except AttributeError:
        return key.endswith(_COUNTERS)
    return isinstance(own, Tensor) and not own.is_meta and torch.equal(own.to(value), value)


def _misfits(state: State, wanted: State) -> Iterator[str]:
    for key, value in wanted.items():
        if key not in state:
            yield f"it lacks {key!r}"
        elif not is_lazy(value) and state[key].shape != value.shape:
            yield f"{key!r} has the shape {list(state[key].shape)}, not {list(value.shape)}"
    for key in sorted(state.keys() - wanted.keys()):
        yield f"the network has no place for {key!r}"


def places_of(tensors: State, network: nn.Module, key: str = "") -> list[str]:
    """The prefixes, below `key`, behind which the network's names occur; those with the most come first."""
    names = {_unwrapped(name) for name in network.state_dict()}
    matches: Counter[str] = Counter()
    for name in tensors:
        parts = name.split(".")
        matches.update(".".join(parts[:at]) for at in range(len(parts)) if ".".join(parts[at:]) in names)
    return [place for place, _ in matches.most_common() if _is_below(place, _unwrapped(key))]


def _is_below(place: str, key: str) -> bool:
    return not key or f"{place}.".startswith(f"{key}.")


def find_state(path: Path, network: nn.Module, key: str = "", tensors: State | None = None) -> State:
    """The network's part of a file, wherever in it (below `key`) and however wrapped it was saved."""
    tensors, wanted = tensors or read_state(path), network.state_dict(keep_vars=True)
    names = {_unwrapped(name): name for name in wanted}
    states = {
        place: {names.get(name, name): value for name, value in _below(tensors, place).items()}
        for place in places_of(tensors, network)
    }
    raw = next(iter(states.values()), {})  # averages have no buffers of their own
    states |= {place: raw | average for place, average in _averages(tensors, network)}
    if key := _unwrapped(key):
        states = {place: state for place, state in states.items() if _is_below(place, key)}
        if not states:
            tops = list(dict.fromkeys(name.partition(".")[0] for name in tensors))
            raise BadInput(f"{path} has no weights that fit under {key!r}, only under: {', '.join(tops[:8])}")
    fitting = [place for place in states if not any(_misfits(_completed(states[place], network), wanted))]
    for one, other in pairwise(fitting):
        first, second = states[one], states[other]
        if not all(torch.equal(first[name], second[name]) for name in first.keys() & second):
            raise BadInput(
                f"{path} holds two sets of weights that fit, {one!r} and {other!r}; "
                f"choose one, as in +checkpoint.key={other}"
            )
    if not key and any(AVERAGES in name for name in tensors) and AVERAGES not in "".join(fitting):
        note(f"The averaged weights in {path} do not fit the network, and are not used.")
    return states[fitting[0]] if fitting else next(iter(states.values()), tensors)


def _averages(tensors: State, network: nn.Module) -> Iterator[tuple[str, State]]:
    """Averaged weights that lack the network's keys: a list, or LitEma's names without their dots."""
    every = [name for name, _ in network.named_parameters()]
    trained = [name for name, weight in network.named_parameters() if weight.requires_grad] or every
    undotted = {name: _unwrapped(name).replace(".", "") for name in trained}
    nested = [undotted[name] for name in trained if "." in name]
    for key in tensors:
        if key.endswith(f"{AVERAGES}.0"):
            values = list(_below(tensors, key.removesuffix(".0")).values())
            if len(values) in (len(every), len(trained)):
                order = every if len(values) == len(every) else trained
                yield key.removesuffix(".0"), dict(zip(order, values, strict=True))
        elif nested and key.endswith(nested[0]):
            prefix = key.removesuffix(nested[0])
            if all(prefix + name in tensors for name in undotted.values()):
                yield prefix.rpartition(".")[0], {name: tensors[prefix + undotted[name]] for name in trained}


def _below(tensors: State, place: str) -> State:
    prefix = f"{place}." if place else ""
    return {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}


def _unwrapped(key: str) -> str:
    """Without the levels that DataParallel and torch.compile add."""
    return ".".join(part for part in key.split(".") if part not in ("module", "_orig_mod"))
