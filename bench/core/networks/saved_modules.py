"""The tensors of a network that was saved with its code: TorchScript, or a pickle of StyleGAN's kind.

PyTorch's own readers would run that code. Here each name in the pickle becomes an inert record of its call.
"""

import io
import pickle
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

_STYLEGAN = "_reconstruct_persistent_obj"
_HEAD_BYTES = 1 << 16
_DTYPES = {
    "FloatStorage": torch.float,
    "HalfStorage": torch.half,
    "BFloat16Storage": torch.bfloat16,
    "DoubleStorage": torch.double,
    "LongStorage": torch.long,
    "IntStorage": torch.int,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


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


def is_saved_module(path: Path) -> bool:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("/constants.pkl") for name in archive.namelist())
    with path.open("rb") as file:
        return _STYLEGAN.encode() in file.read(_HEAD_BYTES)


def module_tensors(path: Path) -> dict[str, Tensor]:
    """Parameters and buffers, under the keys that `state_dict` gives them."""
    if not zipfile.is_zipfile(path):
        with path.open("rb") as file:
            return dict(_tensors(_Reader(file).load(), "", _embedded))
    with zipfile.ZipFile(path) as archive:
        folder = archive.namelist()[0].partition("/")[0]

        def stored(storage: Any) -> tuple[torch.dtype, bytes]:
            _, kind, key, *_ = storage
            return _DTYPES[kind.__name__], archive.read(f"{folder}/data/{key}")

        return dict(_tensors(_Reader(io.BytesIO(archive.read(f"{folder}/data.pkl"))).load(), "", stored))


def _embedded(storage: _Call) -> tuple[torch.dtype, bytes]:
    """A plain pickle holds each storage in PyTorch's old format: five pickles, a count, the data."""
    file = io.BytesIO(storage.arguments[0])
    _, _, _, (_, kind, *_), _ = (_Reader(file).load() for _ in range(5))
    return _DTYPES[kind.__name__], file.read()[8:]


def _tensors(
    node: Any, key: str, read: Callable[[Any], tuple[torch.dtype, bytes]]
) -> Iterator[tuple[str, Tensor]]:
    name = type(node).__name__
    if name == "_rebuild_tensor_v2":
        storage, offset, shape, strides, *_ = node.arguments
        dtype, content = read(storage)
        flat = torch.frombuffer(bytearray(content), dtype=dtype) if content else torch.empty(0, dtype=dtype)
        yield key, flat.as_strided(shape, strides, offset)
    elif name == "_rebuild_parameter":
        yield from _tensors(node.arguments[0], key, read)
    elif name == _STYLEGAN:
        yield from _tensors(node.arguments[0]["state"], key, read)
    elif isinstance(node, dict):
        groups = [node[each] for each in ("_parameters", "_buffers", "_modules") if each in node] or [node]
        for part, child in (item for group in groups for item in group.items()):
            yield from _tensors(child, f"{key}.{part}" if key else str(part), read)
