"""What a command may write over, and how it writes.

There are two rules. A command carries on in a folder of its own earlier work (`claimed`), and there or in a
paper's folder it writes again the files that it made and nobody has changed (`write_files`). Any other file
is replaced only with --overwrite, and an input never (`require_free`). A file is written whole or not at all.
"""

import errno
import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from inkmend.core.errors import BadInput
from inkmend.core.hashing import sha256_of

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
CONFIG_FILE = "run.toml"
_CHECKSUMS = ".views"
_MOVES = ".moves.json"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling with the same suffix, which replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except Exception as error:
        if cause := lack_of_room(error, partial):
            raise OSError(
                cause.errno, f"{cause.strerror}; make room and repeat the command", str(path)
            ) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def lack_of_room(error: Exception, partial: Path) -> OSError | None:
    """Libraries that write by themselves report a full disk as errors of their own, so the file is tried."""
    if not isinstance(error, OSError):
        try:
            with partial.open("ab") as file:
                file.write(bytes(1 << 16))
        except OSError as refusal:
            error = refusal
    return error if isinstance(error, OSError) and error.errno in _NO_ROOM else None


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def move_together(folder: Path, moves: Mapping[Path, Path]) -> None:
    """Move files within `folder`. They are listed first, so that `finish_moves` completes a killed call."""
    listed = [[path.relative_to(folder).as_posix() for path in move] for move in moves.items()]
    write_text(folder / _MOVES, json.dumps(listed))
    _move(moves)
    (folder / _MOVES).unlink(missing_ok=True)


def finish_moves(folder: Path) -> None:
    """Call it before reading files that `move_together` may have been moving."""
    if not (folder / _MOVES).is_file():
        return
    with suppress(FileNotFoundError):  # the process that began them has just finished
        moves = {folder / old: folder / new for old, new in json.loads((folder / _MOVES).read_bytes())}
        if not all(path.resolve().is_relative_to(folder.resolve()) for path in (*moves, *moves.values())):
            raise BadInput(f"{folder / _MOVES} names files outside its folder; delete it")
        _move(moves)
        (folder / _MOVES).unlink()


def _move(moves: Mapping[Path, Path]) -> None:
    for source, destination in moves.items():
        destination.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # it has been moved already
            source.replace(destination)
    for emptied in {source.parent for source in moves}:
        with suppress(OSError):  # it holds other files
            emptied.rmdir()


def require_own_folder(folder: Path, marker: str) -> None:
    """Refuse a folder that holds anything but our own earlier work, which the file `marker` shows."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file; --out takes a folder")
    # A run may go to the folder that holds its configuration.
    others = (path for path in folder.glob("[!.]*") if path.name != CONFIG_FILE)
    if folder.is_dir() and not (folder / marker).exists() and any(others):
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


def write_files(
    folder: Path, files: Mapping[str, bytes], *, owner: str = "-", overwrite: bool = False
) -> list[Path]:
    """Write `files` by their paths in `folder`, and remove the other files that `owner` wrote last time.

    A hidden list of checksums shows which files are ours and unchanged. Without `overwrite` any other is
    left as it is, and is returned. `owner` is one word, such as the command's name.
    """
    listing = folder / _CHECKSUMS
    earlier = listing.read_text(encoding="utf-8").splitlines() if listing.is_file() else []
    lines = [f"{owner} {hashlib.sha256(content).hexdigest()} {name}" for name, content in files.items()]

    def is_ours(name: str) -> bool:
        return f"{owner} {sha256_of(folder / name)} {name}" in (*earlier, *lines)

    kept = [name for name in files if (folder / name).exists() and not overwrite and not is_ours(name)]
    write_text(listing, "\n".join([*earlier, *lines]) + "\n")  # both, so that an interruption forgets none
    for name, content in files.items():
        if name not in kept:
            with atomic(folder / name) as partial:
                partial.write_bytes(content)
    others = [line for line in earlier if not line.startswith(f"{owner} ")]
    for name in {line.split(" ", 2)[-1] for line in earlier if line not in others} - files.keys():
        path = folder / name
        if path.is_file() and path.resolve().is_relative_to(folder.resolve()) and is_ours(name):
            path.unlink()
    write_text(listing, "\n".join(sorted([*others, *lines])) + "\n")
    return [folder / name for name in kept]


def require_free(outputs: Iterable[Path], inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse outputs that cannot be written, that exist (unless asked), or that are inputs by any name."""
    protected = {_identity(path): path for path in inputs if path.exists()}
    seen: set[str] = set()
    taken = []
    for output in outputs:
        real = _real(output)
        if str(real).casefold() in seen:  # as on macOS and Windows
            raise BadInput(f"two results would both be written to {output}; rename one of the images.")
        seen.add(str(real).casefold())
        if real.is_dir():
            raise BadInput(f"{output} is a folder; expected the name of a file to write.")
        if real.exists() and (source := protected.get(_identity(real))):
            raise BadInput(f"{output} is the input {source}, which is never overwritten; give another --out.")
        folder = next(parent for parent in real.parents if os.path.lexists(parent))
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise BadInput(f"cannot write {output}: {folder} is not a folder that you can write to.")
        if os.path.lexists(real):
            taken.append(output)
    if taken and not overwrite:
        raise BadInput(f"{taken[0]} exists already; give another --out, or add --overwrite.")


@contextmanager
def together(outputs: Sequence[Path]) -> Iterator[list[Path]]:
    """Hidden files to write, none of which takes its place until all are whole."""
    try:
        with ExitStack() as stack:
            yield [stack.enter_context(atomic(_real(output))) for output in outputs]
    except (OSError, BadInput) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if not isinstance(cause, OSError):
            raise
        raise BadInput(
            f"cannot write {outputs[0]}: {(cause.strerror or str(cause)).lower()}; "
            "make room there, or give another --out."
        ) from error


def _real(path: Path) -> Path:
    """`new/../scan.tif` does not exist until `new` is made, and is then the scan."""
    return Path(os.path.realpath(path.parent), path.name)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
