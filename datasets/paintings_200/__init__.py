"""The files of the suite `paintings-200`. The package holds their list and our own masks, and no painting.

Generated masks can differ by a pixel between libraries and processors, so the suite's come as files.
"""

import csv
import os
import shutil
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from zipfile import ZipFile

from inkmend.core.errors import BadInput
from inkmend.core.hashing import sha256_of
from inkmend.core.networks.pretrained import downloader, is_offline
from inkmend.core.outputs import atomic, write_text
from inkmend.core.progress import note, tracked
from inkmend.core.system.limits import in_threads
from inkmend.core.wording import counted
from inkmend.datasets.catalog import FOLDER_VARIABLE, own_copy

NAME = "paintings-200"
HOST = "https://raw.githubusercontent.com"
TERMS = (
    "The paintings are from Xue's set (arXiv 2011.05552) and from LPDLG's CLPOTR. Neither states a licence, "
    "so use them for research only, and cite them. The masks in nvidia/ are NVIDIA's (Liu et al., 2018), "
    "under CC BY-NC-SA 4.0."
)


class SourceFile(NamedTuple):
    """A line of files.csv."""

    path: str  # in the suite's folder
    group: str  # shared by the crops of one painting
    bytes: int
    sha256: str
    url: str


def source_files() -> list[SourceFile]:
    lines = (files(__name__) / "files.csv").read_text(encoding="utf-8").splitlines()
    return [
        SourceFile(
            row["path"],
            row["group"],
            int(row["bytes"]),
            row["sha256"],
            f"{HOST}/{row['repository']}/{row['commit']}/{quote(row['source'])}",
        )
        for row in csv.DictReader(lines)
    ]


def prepare(split: str) -> Path:
    """The folder in the cache that then holds `split`/, nvidia/ and mixed/`split`/. It resumes."""
    import pooch

    folder = Path(pooch.os_cache("inkmend"), "data", NAME)
    wanted = [file for file in source_files() if file.path.startswith((f"{split}/", "nvidia/"))]
    missing = [file for file in wanted if not _is_intact(folder / file.path, file)]
    if missing:
        _fetch(missing, folder)
    groups = [f"{Path(file.path).name},{file.group}\n" for file in wanted if file.group]
    write_text(folder / split / "groups.csv", "".join(["image,group\n", *groups]))
    with (files(__name__) / "mixed.zip").open("rb") as packed, ZipFile(packed) as masks:
        for name in masks.namelist():
            if name.startswith(f"{split}/"):
                with atomic(folder / "mixed" / name) as partial:
                    partial.write_bytes(masks.read(name))
    return folder


def _is_intact(path: Path, file: SourceFile) -> bool:
    return path.is_file() and sha256_of(path) == file.sha256


def _fetch(missing: list[SourceFile], folder: Path) -> None:
    copies = _own_copies(missing)
    absent = [file for file in missing if file.sha256 not in copies]
    if absent and is_offline():
        raise _unavailable(absent[0], "is not cached, and --offline downloads nothing")
    if absent:
        size = sum(file.bytes for file in absent) / 1e6
        note(f"Downloading {counted(len(absent), 'file')} of {NAME} ({size:.0f} MB) from GitHub to {folder}.")
    note(TERMS)

    def fetch_one(file: SourceFile) -> None:
        with atomic(folder / file.path) as partial:
            if file.sha256 in copies:
                shutil.copyfile(copies[file.sha256], partial)
                return
            try:
                downloader(progress=False)(file.url, str(partial), None)
            except OSError as error:
                why = error.strerror or type(error).__name__
                raise _unavailable(file, f"could not be downloaded ({why})") from error
            if not _is_intact(partial, file):
                raise _unavailable(file, "arrived with the wrong checksum")

    list(in_threads(fetch_one, tracked(missing, f"Fetching {NAME}")))


def _own_copies(wanted: Iterable[SourceFile]) -> dict[str, Path]:
    """By SHA-256: the files under the user's folder that have a wanted size, whatever their names."""
    root, sizes, found = own_copy(NAME), {file.bytes for file in wanted}, {}
    if root:
        for parent, _, names in os.walk(root, followlinks=True):
            for path in (Path(parent, name) for name in names):
                if path.is_file() and path.stat().st_size in sizes:
                    found[sha256_of(path)] = path
    return found


def _unavailable(file: SourceFile, why: str) -> BadInput:
    return BadInput(
        f"{NAME}'s {file.path} {why}; repeat the command online to carry on, "
        f"or save {file.url} anywhere under ${FOLDER_VARIABLE}/{NAME}"
    )
