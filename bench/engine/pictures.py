"""A run's pictures. Each one's hash is stored, so one that is altered or out of date counts as missing."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from inkmend.core.hashing import sha256_of
from inkmend.core.outputs import atomic
from inkmend.core.system.limits import in_threads
from inkmend.datasets.images import write_image
from inkmend.engine.keys import Keys
from inkmend.engine.manifest import Case, CaseName
from inkmend.engine.methods import Output
from inkmend.engine.store import Store
from inkmend.runs.record import MethodRecord
from inkmend.runs.results import picture_path


class PictureStore:
    def __init__(self, store: Store, keys: Keys) -> None:
        self._store, self._keys = store, keys

    def has(self, method: MethodRecord, case: CaseName) -> bool:
        return all(self._is_sound(case, what) for what in ("original", "hole", method))

    def keep(self, pictures: Iterable[tuple[MethodRecord, Case, Output]]) -> None:
        wanted: dict[str, tuple[Path, np.ndarray | None]] = {}
        for method, case, output in pictures:
            for what, array in (
                ("original", case.painting.image),
                ("hole", case.hole),
                (method, output.image),
            ):
                key, path = self._place(case.name, what)
                if not self._is_sound(case.name, what):
                    wanted[key] = path, array
        hashes = list(in_threads(lambda picture: _written(*picture), wanted.values()))
        self._store.remember((key, [sha256]) for key, sha256 in zip(wanted, hashes, strict=True))

    def borrow(self, other: "PictureStore", method: MethodRecord, cases: Iterable[CaseName]) -> None:
        copied = {}
        for case in cases:
            if self.has(method, case) or not other.has(method, case):
                continue
            for what in ("original", "hole", method):
                (key, path), (_, source) = self._place(case, what), other._place(case, what)
                if source.exists():
                    with atomic(path) as partial:
                        shutil.copyfile(source, partial)
                copied[key] = [_hash(path)]
        self._store.remember(copied.items())

    def prune(self, method: MethodRecord, cases: Iterable[CaseName]) -> None:
        """Remove its pictures of outputs other than those that were scored."""
        for case in cases:
            path = picture_path(self._store.folder, *case, method)
            if path.exists() and (method.failure or not self._is_sound(case, method)):
                path.unlink()

    def _is_sound(self, case: CaseName, what: MethodRecord | str) -> bool:
        key, path = self._place(case, what)
        return list(self._store.recall(key)) == [_hash(path)]

    def _place(self, case: CaseName, what: MethodRecord | str) -> tuple[str, Path]:
        key = what + self._keys.case(case) if isinstance(what, str) else self._keys.output(what, case)
        return key, picture_path(self._store.folder, *case, what)


def _written(path: Path, array: np.ndarray | None) -> str:
    if array is not None:
        write_image(path, array)
    return _hash(path)


def _hash(path: Path) -> str:
    """Outputs that were scored without masks rightly have no picture of a hole."""
    return sha256_of(path) if path.is_file() else ""
