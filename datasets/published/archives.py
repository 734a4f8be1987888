"""Downloading zipped JPEGs from a git host: verified, and whole or not at all."""

import errno
import hashlib
import io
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

MOST_BYTES = 200_000_000  # of a download; GitHub holds no file above 100 MiB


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
        for path in tracked(missing, f"Fetching {self.dataset}"):
            shutil.rmtree(scratch, ignore_errors=True)  # what a killed process left
            scratch.mkdir()
            try:
                archive = supplied.get(path, scratch / "archive.zip")
                if path not in supplied:
                    self._download(path, archive)
                self._verify(path, archive, path in supplied)
                _unpack_jpegs(archive, scratch / "images")
                (scratch / "images").rename(folders[path])
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def _download(self, path: str, target: Path) -> None:
        with _Limited(target, "wb") as file:
            try:
                downloader(progress=False)(f"{self.url}/{path}", file, None)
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
