"""Writing files whole or not at all, and naming them by content."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from inkmend.core.errors import BadInput


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling with the same suffix, which replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_own_folder(folder: Path, marker: str) -> None:
    """Refuse a folder that holds anything but our own earlier work, which the file `marker` shows."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file; --out takes a folder")
    if folder.is_dir() and not (folder / marker).exists() and any(folder.glob("[!.]*")):
        raise BadInput(f"{folder} holds other files; give --out a new or empty folder")


@contextmanager
def claimed(folder: Path, marker: str) -> Iterator[None]:
    """Create or reopen an output folder, and keep other processes out of it for the block."""
    require_own_folder(folder, marker)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise BadInput(
            f"another process is writing to {folder}; wait for it, or give another --out"
        ) from error
    try:
        yield
    finally:
        lock.release()
