"""Downloading zipped JPEGs from a git host: verified, unpacked safely, and whole or not at all."""

import hashlib
import shutil
import stat
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile, ZipInfo

from filelock import FileLock

from inkmend.core.errors import BadInput
from inkmend.core.networks.pretrained import downloader, is_offline
from inkmend.core.progress import Bar, note
from inkmend.datasets.catalog import FOLDER_VARIABLE, own_copy

MOST_BYTES = 200_000_000  # of an archive, packed or unpacked; GitHub holds no file above 100 MiB
MOST_MEMBERS = 10_000


@dataclass(frozen=True)
class Archives:
    dataset: str
    url: str  # of the folder that the paths start from
    blob_ids: Mapping[str, str]  # by path

    def folders(self) -> list[Path]:
        """A folder of JPEGs for each archive. One appears only when complete, so a second try resumes."""
        import pooch

        cache = Path(pooch.os_cache("inkmend"), "data", self.dataset)
        folders = {path: cache / PurePosixPath(path).stem for path in self.blob_ids}
        if not all(folder.is_dir() for folder in folders.values()):
            try:
                cache.mkdir(parents=True, exist_ok=True)
                with FileLock(cache / ".lock"):
                    self._complete(folders, cache / ".partial")
            except OSError as error:
                raise BadInput(f"cannot unpack {self.dataset} into {cache}: {error.strerror}.") from error
        return list(folders.values())

    def _complete(self, folders: Mapping[str, Path], scratch: Path) -> None:
        missing = [path for path, folder in folders.items() if not folder.is_dir()]
        copy = own_copy(self.dataset)
        supplied = {path: copy / path for path in missing if copy and (copy / path).is_file()}
        if absent := [path for path in missing if path not in supplied]:
            if is_offline():
                raise self._unavailable(absent[0], "is not cached, and --offline downloads nothing")
            note(f"Downloading {self.dataset} from {self.url} to {scratch.parent}.")
        with Bar(f"Fetching {self.dataset}", len(missing)) as bar:
            for done, path in enumerate(missing):
                shutil.rmtree(scratch, ignore_errors=True)  # what a killed process left
                scratch.mkdir()
                try:
                    archive = supplied.get(path, scratch / "archive.zip")
                    if path not in supplied:
                        self._download(path, archive, partial(_show, bar, done, path))
                    self._verify(path, archive, path in supplied)
                    unpack_jpegs(archive, scratch / "images", path)
                    (scratch / "images").rename(folders[path])
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
                bar.update(done + 1, f"{done + 1}/{len(missing)}")

    def _download(self, path: str, target: Path, show: Callable[[int], None]) -> None:
        def watch(size: int) -> None:
            if size > MOST_BYTES:
                raise self._unavailable(path, f"is past the limit of {MOST_BYTES:,} bytes")
            show(size)

        download = downloader(progress=False)
        with target.open("wb") as file:
            try:
                download(f"{self.url}/{path}", _Watched(file, watch), None)
            except OSError as error:
                why = error.strerror or type(error).__name__
                raise self._unavailable(path, f"could not be downloaded ({why})") from error

    def _verify(self, path: str, archive: Path, supplied: bool) -> None:
        if blob_id(archive) == self.blob_ids[path]:
            return
        if supplied:
            raise BadInput(
                f"{archive} is cut off or is not the published file; replace it with {self.url}/{path}"
            )
        raise self._unavailable(path, "arrived with the wrong checksum")

    def _unavailable(self, path: str, why: str) -> BadInput:
        return BadInput(
            f"{self.dataset}'s {PurePosixPath(path).name} {why}; try again online, "
            f"or save {self.url}/{path} as ${FOLDER_VARIABLE}/{self.dataset}/{path}"
        )


@dataclass(frozen=True)
class _Watched:
    """A file for pooch to write to, which tells its size as it grows."""

    file: BinaryIO
    watch: Callable[[int], None]

    def write(self, chunk: bytes) -> None:
        self.file.write(chunk)
        self.watch(self.file.tell())

    def flush(self) -> None:
        self.file.flush()


def _show(bar: Bar, done: int, path: str, size: int) -> None:
    bar.update(done, f"{PurePosixPath(path).name}, {size / 1e6:.1f} MB")


def blob_id(path: Path) -> str:
    """The name that git gives to a file's content."""
    header = f"blob {path.stat().st_size}\0".encode()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header)).hexdigest()


def unpack_jpegs(archive: Path, folder: Path, title: str) -> None:
    """Into one new folder, by their last names alone."""
    try:
        with ZipFile(archive) as zipped:
            members = _jpegs(zipped.infolist(), title)
            folder.mkdir()
            for name, member in members.items():
                # zipfile stops at the declared size, so the limit on those holds for what is written.
                with zipped.open(member) as source, (folder / name).open("xb") as target:
                    shutil.copyfileobj(source, target)
    except (BadZipFile, zlib.error, EOFError) as error:
        raise BadInput(f"{title} is not a readable zip file.") from error


def _jpegs(members: list[ZipInfo], title: str) -> dict[str, ZipInfo]:
    if len(members) > MOST_MEMBERS or sum(member.file_size for member in members) > MOST_BYTES:
        raise BadInput(f"{title} unpacks past the limit of {MOST_MEMBERS:,} files or {MOST_BYTES:,} bytes.")
    jpegs: dict[str, ZipInfo] = {}
    for member in members:
        path = PureWindowsPath(member.filename)  # which knows both kinds of slash, and drives
        if path.anchor or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16):
            raise BadInput(f"{title} holds {member.filename!r}, which is a link or leads out of its folder.")
        if path.suffix.lower() not in (".jpg", ".jpeg") or path.name.startswith(".") or member.is_dir():
            continue
        if jpegs.setdefault(path.name, member) is not member:
            raise BadInput(f"{title} holds two files called {path.name!r}.")
    return jpegs
