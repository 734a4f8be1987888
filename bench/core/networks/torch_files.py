"""Reading the files that PyTorch saves, without running any code that they name.

PyTorch's own safe reader takes only tensors and plain data. In other files (TorchScript, StyleGAN's pickles,
checkpoints that hold a trainer's settings), each name in the pickle becomes an inert record of its call.
"""

import io
import pickle
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from inkmend.core.errors import BadInput

# Before it, a crafted file could run code in spite of `weights_only` (CVE-2026-24747).
FIRST_SAFE_TORCH = "2.10"
AVERAGES = "shadow_params"  # the list in which torch_ema and diffusers keep averaged weights
_STYLEGAN = "_reconstruct_persistent_obj"
_HEAD_BYTES = 1 << 16
_CONVERT = "save its tensors alone, as docs/reference/your-method.md shows"


def load_tensors(path: Path) -> Any:
    """A file of tensors and plain data, on the CPU."""
    if torch.__version__ < FIRST_SAFE_TORCH:  # torch compares it as a version
        raise BadInput(
            f"{path} is not read, because PyTorch {torch.__version__} can run code that is hidden in a "
            f'checkpoint; run: pip install "torch>={FIRST_SAFE_TORCH}"'
        )
    with warnings.catch_warnings(action="ignore"):  # torch warns of what it is about to refuse
        return torch.load(path, map_location="cpu", weights_only=True)


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Every tensor in the file's dictionaries and modules, under their keys joined by dots."""
    try:
        if path.suffix == ".safetensors":
            tensors = load_file(path)
        else:
            tensors = _read_archive(path) if zipfile.is_zipfile(path) else _read_pickle(path)
    except BadInput:
        raise
    except Exception as error:  # a damaged pickle can raise almost anything
        if re.search("GLOBAL|Can only|operand 149", str(error)):  # 149 begins a frame of protocol 4
            raise BadInput(
                f"{path} is in PyTorch's old format, and holds Python objects or uses pickle protocol 4; "
                f"{_CONVERT}"
            ) from error
        raise BadInput(f"{path} is cut off, or is not a PyTorch checkpoint; copy it again") from error
    if not tensors:
        raise BadInput(f"{path} holds no state dict; save one with torch.save(network.state_dict(), FILE)")
    return tensors


def _read_archive(path: Path) -> dict[str, Tensor]:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        folder = names[0].partition("/")[0]
        if f"{folder}/data.pkl" not in names:
            raise BadInput(
                f"{path} is an archive that torch.save did not write; unpack it or, if it is a .pt2 of "
                f"torch.export, {_CONVERT}"
            )

        @cache
        def stored(storage: tuple[Any, ...]) -> Tensor:
            _, kind, key, *_ = storage
            return _values(kind, archive.read(f"{folder}/data/{key}"))

        if f"{folder}/constants.pkl" not in names:  # which marks TorchScript
            with suppress(pickle.UnpicklingError):
                return dict(_tensors(load_tensors(path), stored))
        return dict(_tensors(_Reader(io.BytesIO(archive.read(f"{folder}/data.pkl"))).load(), stored))


def _read_pickle(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file:
        is_stylegans = _STYLEGAN.encode() in file.read(_HEAD_BYTES)
        file.seek(0)
        return dict(_tensors(_Reader(file).load() if is_stylegans else load_tensors(path), _embedded))


class _Call(dict[Any, Any]):
    """Its class has the name that was called, and its items are the result's items or attributes."""

    __hash__ = object.__hash__  # type: ignore[assignment]  # it may be a dictionary's key
    arguments: tuple[Any, ...]

    def __new__(cls, *arguments: object) -> "_Call":
        call = super().__new__(cls)
        call.arguments = arguments
        return call

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            self.update(state)

    def extend(self, items: object) -> None:
        """For kinds of list, which hold no weights."""


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type(name, (_Call,), {})

    def persistent_load(self, storage: object) -> object:
        return storage


def _embedded(storage: _Call) -> Tensor:
    """A plain pickle holds each storage in PyTorch's old format: five pickles, a count, the data."""
    file = io.BytesIO(storage.arguments[0])
    _, _, _, (_, kind, *_), _ = (_Reader(file).load() for _ in range(5))
    return _values(kind, file.read()[8:])


def _values(kind: type, content: bytes) -> Tensor:
    dtype = torch.serialization.StorageType(kind.__name__).dtype
    return torch.frombuffer(bytearray(content), dtype=dtype) if content else torch.empty(0, dtype=dtype)


def _tensors(content: object, read: Callable[[Any], Tensor]) -> Iterator[tuple[str, Tensor]]:
    """`read` gives the values of a storage."""

    def below(node: Any, keys: tuple[str, ...], parents: tuple[int, ...]) -> Iterator[tuple[str, Tensor]]:
        name = type(node).__name__
        if isinstance(node, Tensor):
            yield ".".join(keys), node
        elif name == "_rebuild_tensor_v2":
            storage, offset, shape, strides, *_ = node.arguments
            yield ".".join(keys), read(storage).as_strided(shape, strides, offset)
        elif name.startswith("_rebuild_parameter"):
            yield from below(node.arguments[0], keys, parents)
        elif name == _STYLEGAN:
            yield from below(node.arguments[0]["state"], keys, parents)
        elif isinstance(node, list) and keys[-1:] == (AVERAGES,):
            yield from below(dict(enumerate(node)), keys, parents)
        elif isinstance(node, dict) and id(node) not in parents:
            groups = [node[each] for each in ("_parameters", "_buffers", "_modules") if each in node]
            for group in groups or [node]:
                for key, child in group.items():
                    yield from below(child, (*keys, str(key)), (*parents, id(node)))

    return below(content, (), ())
