"""Writing into a folder that the user also writes in. A file of checksums says which files are ours."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.hashing import sha256_of
from inkmend.core.outputs import atomic, write_text


def replace_files(
    checksums: Path, files: Mapping[str, bytes], *, force: bool = False, owner: str = "-"
) -> None:
    """Write `files` beside `checksums`, and remove those of last time that are not among them.

    Unless forced, a file is replaced or removed only if `owner` wrote it and nobody has edited it since.
    """
    folder = checksums.parent
    earlier = checksums.read_text(encoding="utf-8").splitlines() if checksums.is_file() else []
    lines = [f"{owner} {hashlib.sha256(content).hexdigest()} {name}" for name, content in files.items()]

    def is_ours(name: str) -> bool:
        return force or f"{owner} {sha256_of(folder / name)} {name}" in (*earlier, *lines)

    for name in files:
        if (folder / name).exists() and not is_ours(name):
            raise BadInput(
                f"{folder / name} was edited, or comes from elsewhere; move it away, or give a new --out"
            )
    # Both lists, so that after an interruption every file is known.
    write_text(checksums, "\n".join([*earlier, *lines]) + "\n")
    for name, content in files.items():
        with atomic(folder / name) as partial:
            partial.write_bytes(content)
    stale = {line.rpartition(" ")[2] for line in earlier} - set(files)
    for path in (path for inner in ("tables", "figures") for path in folder.glob(f"{inner}/*")):
        if (name := path.relative_to(folder).as_posix()) in stale and is_ours(name):
            path.unlink()
    write_text(checksums, "\n".join(sorted(lines)) + "\n")
