"""Names for things by their content."""

import hashlib
import json
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

_METHOD_PACKAGES = ("core", "datasets", "masks", "methods", "baselines", "restore")
_PACKAGES = (*_METHOD_PACKAGES, "metrics", "runs", "reports", "engine")
# By how their names begin: those that compute for a method or a metric.
_NUMERICAL = re.compile(
    "numpy|scipy|scikit|opencv|pillow|torch|nvidia|mkl|lpips|clean_fid|spandrel|pypatchmatch|transformers"
    "|diffusers",
    re.I,
)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def content_hash(array: "np.ndarray | None") -> str:
    if array is None:
        return ""
    return hashlib.sha256(str(array.shape).encode() + array.tobytes()).hexdigest()


def hash_of_set(members: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(members)).encode()).hexdigest()


def hash_of_files(files: Iterable[tuple[str, Path]]) -> str:
    """Of named files' bytes, which cost little beside decoding them. A file's date proves nothing."""
    whole = hashlib.sha256()
    for name, path in files:
        whole.update(f"{name!r}{sha256_of(path)}".encode())
    return whole.hexdigest()


@cache
def our_files() -> str:
    """Of inkmend's code, templates and shipped weights, wherever and however it is installed."""
    return _hash_of_packages(_PACKAGES, "[!.]*")


@cache
def methods_code() -> str:
    """Of all the code that a built-in method or a training can run, without weights or their cards."""
    return _hash_of_packages(_METHOD_PACKAGES, "[!.]*.py")


def _hash_of_packages(packages: Iterable[str], pattern: str) -> str:
    files = []
    for package in packages:
        folder = Path(import_module(f"inkmend.{package}").__path__[0])
        files += [
            (f"{package}/{path.relative_to(folder).as_posix()}", path)
            for path in folder.rglob(pattern)
            if path.is_file() and path.parent.name != "__pycache__"
        ]
    return hash_of_files(sorted(files))


@cache
def numerical_libraries() -> list[str]:
    """Their names and versions. Installing any other package changes no score."""
    installed = {path.stem for folder in sys.path for path in Path(folder).glob("*.dist-info")}
    return sorted(filter(_NUMERICAL.match, installed))
