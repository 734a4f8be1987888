"""The split that a training gives a folder without splits. It is kept in a file, outside that folder."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Self, get_args

from inkmend.core.errors import BadInput
from inkmend.core.hashing import content_hash
from inkmend.core.outputs import write_text
from inkmend.core.progress import note, tracked
from inkmend.core.records import Record
from inkmend.core.system.limits import in_threads
from inkmend.core.wording import counted, some
from inkmend.datasets.dataset import VALIDATION_SHARE, Split, cut
from inkmend.datasets.folder import FolderDataset
from inkmend.datasets.likeness import hash_copy, join_copies
from inkmend.datasets.listing import say_passed_over

SPLIT_FILE = "split.json"

_COMPARED_SIDE = 256  # as in a run, which then finds the same copies


class FolderSplit(Record):
    folder: Path
    train: list[str]
    val: list[str]
    test: list[str]

    @classmethod
    def of(cls, whole: FolderDataset, test_share: float) -> Self:
        """Crops and copies of one painting stay together. No seed has a say, so all trainings agree."""
        groups = _groups_with_copies(whole)
        shares: dict[Split, float] = {"test": test_share, "val": VALIDATION_SHARE}
        parts = {split: cut(whole.names, split, shares, groups.__getitem__) for split in get_args(Split)}
        found = f"{counted(len(groups), 'painting')} in {counted(len(set(groups.values())), 'group')}"
        if not parts["train"]:
            raise BadInput(
                f"{whole.root} has {found}, and none is left to train on beside a test part and a validation "
                "part; add paintings, or give --test-share 0"
            )
        note(
            f"{whole.root} has no splits, so {len(parts['test']):,} of its {found} are set aside for "
            f"testing. {SPLIT_FILE} in --out lists them; --test-share 0 sets none aside."
        )
        return cls(folder=whole.root.absolute(), **parts)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise BadInput(f"{path} is damaged, or is not the {SPLIT_FILE} of a training") from error
        split = cls.checked(fields, f"{path}, read as the {SPLIT_FILE} of a training")
        folder = Path(os.path.normpath(path.resolve().parent / split.folder))
        if not folder.is_dir():
            raise BadInput(f'{path} splits {folder}, which is not there; correct its line "folder"')
        return split.changed(folder=folder)

    def write(self, path: Path) -> None:
        """The folder is given from the file, so that the two can move together."""
        folder = self.folder.parent.resolve() / self.folder.name
        with suppress(ValueError):  # on another drive
            folder = Path(os.path.relpath(folder, path.parent.resolve()))
        text = json.dumps(self.model_dump() | {"folder": folder.as_posix()}, indent=2, ensure_ascii=False)
        write_text(path, text.encode(errors="backslashreplace").decode() + "\n")  # a path may not be UTF-8


def _groups_with_copies(whole: FolderDataset) -> dict[str, str]:
    def hashes(name: str) -> tuple[str, str]:
        image = whole.load(name, _COMPARED_SIDE).image
        return content_hash(image), hash_copy(image)

    found = in_threads(hashes, tracked(whole.names, f"Looking for copies in {whole.title}"))
    stated = {name: whole.group(name) for name in whole.names}
    return join_copies(stated, dict(zip(whole.names, found, strict=True)))


def open_part(path: Path, split: Split) -> FolderDataset:
    """One part of the folder that the file splits. Both may have changed since it was written."""
    parts = FolderSplit.read(path)
    whole = FolderDataset(parts.folder)
    names: list[str] = getattr(parts, split)
    if not names:
        raise BadInput(f'{path} has no painting under "{split}"; list some there')
    if missing := [name for name in names if name not in whole.paths]:
        raise BadInput(
            f"{whole.root} no longer holds {some(missing)}; put them back, or take them out of {path}"
        )
    learnt = set(map(whole.group, parts.train))
    if leaked := [name for name in parts.test if whole.group(name) in learnt]:
        raise BadInput(
            f'{some(leaked)} under "test" in {path} share their groups with training paintings; '
            "take them out of that file, or train again on the folder"
        )
    unlisted = sorted(whole.paths.keys() - {*parts.train, *parts.val, *parts.test})
    say_passed_over(whole.root, unlisted, f"not listed in {path}")
    return whole.part(split, names)
