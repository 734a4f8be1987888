"""Xue's 2,192 landscapes (arXiv 2011.05552), which download themselves and come without a split."""

import errno
import hashlib
import io
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any
from zipfile import ZipFile

from filelock import FileLock

from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import downloader, is_offline
from inkmend.core.progress import note, tracked
from inkmend.datasets.catalog import FOLDER_VARIABLE, own_copy
from inkmend.datasets.dataset import Split
from inkmend.datasets.listing import find_images
from inkmend.datasets.published.listed import Listed

MOST_BYTES = 200_000_000  # of a download; GitHub holds no file above 100 MiB

# The shipped weights trained on paintings of the Met and Harvard, so only these two give val and test.
_HELD_OUT_MUSEUMS = ("princeton", "smithsonian")
# Neighbouring numbers are often crops of one painting, so four numbers between any two splits go unused.
_PERIOD = 80
_RUNS: dict[Split, range] = {"test": range(10), "val": range(14, 18), "train": range(22, 76)}


@dataclass(frozen=True)
class Archives:
    """Zipped JPEGs on a git host, which are verified, and unpacked whole or not at all."""

    dataset: str
    url: str  # of the folder that the paths start from
    blob_ids: Mapping[str, str]  # by path

    def folders(self) -> list[Path]:
        """A folder of JPEGs for each archive. One appears only when complete, so a second try resumes."""
        import pooch

        cache = Path(pooch.os_cache("inkmend"), "data", self.dataset)
        folders = {path: cache / PurePosixPath(path).stem for path in self.blob_ids}
        if not all(folder.is_dir() for folder in folders.values()):
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / ".lock"):
                missing = [path for path, folder in folders.items() if not folder.is_dir()]
                for path in tracked(missing, f"Fetching {self.dataset}"):
                    self._unpack(path, folders[path])
        return list(folders.values())

    def _unpack(self, path: str, folder: Path) -> None:
        scratch = folder.with_name(".partial")
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed process left
        scratch.mkdir()
        try:
            _unpack_jpegs(self._own_archive(path) or self._download(path, scratch), scratch / "images")
            (scratch / "images").rename(folder)
        except OSError as error:
            raise BadInput(f"cannot unpack {self.dataset} into {folder}: {error.strerror}.") from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _own_archive(self, path: str) -> Path | None:
        copy = own_copy(self.dataset)
        if copy is None or not (copy / path).is_file():
            return None
        if blob_id(copy / path) != self.blob_ids[path]:
            raise BadInput(f"{copy / path} is not the published file; replace it with {self.url}/{path}")
        return copy / path

    def _download(self, path: str, scratch: Path) -> Path:
        if is_offline():
            raise self._unavailable(path, "is not cached, and --offline downloads nothing")
        note(f"Downloading {self.url}/{path} to {scratch.parent}.")
        archive = scratch / "archive.zip"
        with _Limited(archive, "wb") as file:
            try:
                downloader(progress=False)(f"{self.url}/{path}", file, None)
            except OSError as error:
                why = error.strerror or type(error).__name__
                raise self._unavailable(path, f"could not be downloaded ({why})") from error
        if blob_id(archive) != self.blob_ids[path]:
            raise self._unavailable(path, "arrived with the wrong checksum")
        return archive

    def _unavailable(self, path: str, why: str) -> BadInput:
        return BadInput(
            f"{self.dataset}'s {PurePosixPath(path).name} {why}; try again online, "
            f"or save {self.url}/{path} as ${FOLDER_VARIABLE}/{self.dataset}/{path}"
        )


class _Limited(io.FileIO):
    """A file for pooch to write to, which stops an endless reply."""

    def write(self, chunk: Any) -> int:
        if self.tell() + len(chunk) > MOST_BYTES:
            raise OSError(errno.EFBIG, f"past the limit of {MOST_BYTES:,} bytes")
        return super().write(chunk)


def blob_id(path: Path) -> str:
    """The name that git gives to a file's content."""
    header = f"blob {path.stat().st_size}\0".encode()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header)).hexdigest()


def _unpack_jpegs(archive: Path, folder: Path) -> None:
    """Of a verified archive, into one new folder, by their last names alone."""
    folder.mkdir()
    with ZipFile(archive) as zipped:
        for member in zipped.namelist():
            name = PureWindowsPath(member).name  # which knows both kinds of slash, and drives
            if name.lower().endswith((".jpg", ".jpeg")) and not name.startswith("."):
                with zipped.open(member) as source, (folder / name).open("xb") as target:
                    shutil.copyfileobj(source, target)


ARCHIVES = Archives(
    "xue",
    "https://raw.githubusercontent.com/alicex2020/Chinese-Landscape-Painting-Dataset/"
    "298437eed32bcf28c22361621b5c72950472d64c",
    {
        "All-Paintings/Harvard/Harvard-1.zip": "5c6239b674d7a447fc6c46c19ddf35d2a2451f11",
        "All-Paintings/Metropolitan/Metropolitan-1.zip": "0f547133252045da0a18241bb989a8aa9653222a",
        "All-Paintings/Metropolitan/Metropolitan-2.zip": "e605bbe2bef39f4c304723d9858037c27f7651d8",
        "All-Paintings/Princeton/Princeton-1.zip": "f7977af393d642b5a193adbb1be319c215bbc796",
        "All-Paintings/Princeton/Princeton-2.zip": "7120fc4f2edc448661efe9123c912a967b986558",
        "All-Paintings/Smithsonian/Smithsonian-1.zip": "f29cca459495312d76ff504eb9634f556c270728",
        "All-Paintings/Smithsonian/Smithsonian-2.zip": "2be762772c3d651c1a118776d9c2562db790d267",
        "All-Paintings/Smithsonian/Smithsonian-3.zip": "56c58504982feb15b709d3e8208b669d1dd853d3",
        "All-Paintings/Smithsonian/Smithsonian-4.zip": "9e9734afcd841b27d8025dab48b98eee8dc21dc6",
        "All-Paintings/Smithsonian/Smithsonian-5.zip": "99dc4eaa1f9ce66e47102127a37e25ebd454a738",
        "All-Paintings/Smithsonian/Smithsonian-6.zip": "3ea2bcb4d4c6e700ae66db66307bbc6a850be704",
        "All-Paintings/Smithsonian/Smithsonian-7.zip": "da45d9ad9d0b8891958b7e4a102ab1ffb6553d99",
    },
)


def numbered(name: str) -> tuple[str, int] | None:
    """The museum and the number in a name such as `Princeton_12`."""
    match = re.fullmatch(r"([a-z]+)_([0-9]+)", name.lower())
    return (match[1], int(match[2])) if match else None


def split_of(museum: str, number: int) -> Split | None:
    if museum not in _HELD_OUT_MUSEUMS:
        return "train"
    return next((split for split, run in _RUNS.items() if number % _PERIOD in run), None)


def open_split(split: Split) -> Listed:
    paths = {name: path for folder in ARCHIVES.folders() for name, path in find_images(folder).items()}
    groups = {}
    for name in paths:
        place = numbered(name)
        if place is None:
            note(f"Passed over in xue, as its name gives no museum and number: {name!r}.")
        elif split_of(*place) == split:
            groups[name] = f"{place[0]} run {place[1] // _PERIOD}"
    return Listed("xue", split, sorted(groups), paths.__getitem__, groups.__getitem__)
