"""Checkpoints that others saved: read as plain tensors, and loaded only if every one of them fits."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path
from typing import TypeAlias, TypeVar

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from inkmend.core.errors import BadInput
from inkmend.core.networks.backbones import frozen
from inkmend.core.networks.saved_modules import is_saved_module, module_tensors
from inkmend.core.networks.torch_files import Skipped, load_tensors
from inkmend.core.user_files import describe_error
from inkmend.methods.networks.card import UNKNOWN_BUDGET

State: TypeAlias = dict[str, Tensor]
Network = TypeVar("Network", bound=nn.Module)

_GUIDE = "docs/baselines.md"


@dataclass(frozen=True)
class UserCheckpoint:
    """What the tables say of weights that come without a card."""

    parameters: int
    preset: None = None
    budget: str = UNKNOWN_BUDGET

    @classmethod
    def of(cls, network: nn.Module) -> "UserCheckpoint":
        return cls(sum(weight.numel() for weight in network.parameters()))


def read_state(path: Path, method: str, under: str | None = None) -> State:
    """The file's state dict, which may be its entry `under`, without the prefix that DataParallel adds."""
    content = _read(path)
    if isinstance(content, dict):
        content = content.get(under, content)
    if not isinstance(content, dict) or not all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in content.items()
    ):
        place = f", bare or under {under!r}" if under else ""
        raise wrong_network(path, method, f"expected a state dict{place}")
    return {key.removeprefix("module."): value for key, value in content.items()}


def _read(path: Path) -> object:
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        content = module_tensors(path) if is_saved_module(path) else load_tensors(path)
    except BadInput:
        raise
    except Exception as error:  # a damaged pickle can raise almost anything
        if re.search("GLOBAL|Can only", str(error)):
            raise _holds_objects(path) from error
        raise BadInput(f"{path} is cut off, or is not a PyTorch checkpoint; copy it again") from error
    if isinstance(content, Skipped):  # the network itself was saved
        raise _holds_objects(path)
    return content


def _holds_objects(path: Path) -> BadInput:
    return BadInput(
        f"{path} holds Python objects or code, which are never loaded; "
        f"save its tensors alone, as {_GUIDE} shows"
    )


def wrong_network(path: Path, method: str, reason: str) -> BadInput:
    return BadInput(f"{path} is not a checkpoint of {method}: {reason}; {_GUIDE} lists the layouts")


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
    state = _completed(state, wanted)
    if assign:
        state = {key: value.to(wanted.get(key, value).dtype) for key, value in state.items()}
    try:
        network.load_state_dict(state, assign=assign)
    except RuntimeError as error:
        raise wrong_network(path, method, next(_misfits(state, wanted), describe_error(error))) from error


def _completed(state: State, wanted: State) -> State:
    # safetensors keeps one name of a tensor that has several.
    given = {id(wanted[key]): value for key, value in state.items() if key in wanted}
    tied = {key: given[id(value)] for key, value in wanted.items() if id(value) in given}
    # Batch norm's step counter is younger than some checkpoints, and evaluation never reads it.
    return {key: torch.tensor(0) for key in wanted if key.endswith("num_batches_tracked")} | tied | state


def _misfits(state: State, wanted: State) -> Iterator[str]:
    for key, value in wanted.items():
        if key not in state:
            yield f"it lacks {key!r}"
        elif not is_lazy(value) and state[key].shape != value.shape:
            yield f"{key!r} has the shape {list(state[key].shape)}, not {list(value.shape)}"
    for key in sorted(state.keys() - wanted.keys()):
        yield f"the network has no place for {key!r}"


def read_tensors(path: Path) -> State:
    """Every tensor in the file's dictionaries, under their keys joined by dots."""

    def nested(content: object, key: str, parents: tuple[int, ...]) -> Iterator[tuple[str, Tensor]]:
        if isinstance(content, Tensor):
            yield key[1:], content
        elif isinstance(content, dict) and id(content) not in parents:
            for part, child in content.items():
                yield from nested(child, f"{key}.{part}", (*parents, id(content)))

    if not (tensors := dict(nested(_read(path), "", ()))):
        raise BadInput(f"{path} holds no state dict; save one with torch.save(network.state_dict(), FILE)")
    return tensors


def below(tensors: State, prefix: str) -> State:
    return {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}


def find_state(path: Path, network: nn.Module, key: str = "") -> State:
    """The network's part of a file, wherever in it (below `key`) and however wrapped it was saved."""
    everything = {
        _unwrapped(name): value
        for name, value in read_tensors(path).items()
        if not name.endswith("n_averaged")  # the counter of PyTorch's AveragedModel
    }
    if not (tensors := below(everything, f"{key}." if (key := _unwrapped(key)) else "")):
        tops = dict.fromkeys(name.partition(".")[0] for name in everything)
        raise BadInput(f"{path} has no tensors under {key!r}, only under: {', '.join([*tops][:8])}")
    wanted = network.state_dict(keep_vars=True)
    names = {_unwrapped(name): name for name in wanted}
    matches = Counter(
        name[:at]
        for name in tensors
        for at in (0, *(dot.end() for dot in re.finditer(r"\.", name)))
        if name[at:] in names
    )
    best = [prefix for prefix, number in matches.items() if number == max(matches.values())] or [""]
    states = [{names.get(name, name): value for name, value in below(tensors, at).items()} for at in best]
    fitting = [
        (at, state)
        for at, state in zip(best, states, strict=True)
        if not any(_misfits(_completed(state, wanted), wanted))
    ]
    for (one, first), (other, second) in pairwise(fitting):
        if not all(torch.equal(first[name], second[name]) for name in first.keys() & second):
            one, other = (f"{key}.{each}".strip(".") for each in (one, other))
            raise BadInput(
                f"{path} holds two sets of weights that fit, {one!r} and {other!r}; "
                f"choose one, as in +checkpoint.key={other}"
            )
    return fitting[0][1] if fitting else states[0]


def _unwrapped(key: str) -> str:
    """Without the levels that DataParallel and torch.compile add."""
    return ".".join(part for part in key.split(".") if part not in ("module", "_orig_mod"))
