"""One split of a named data set: the user's copy, and fixed cuts where a publisher gives no split."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.datasets.catalog import FOLDER_VARIABLE, PUBLISHED, own_copy
from inkmend.datasets.dataset import VALIDATION_SHARE, Painting, Split, cut
from inkmend.datasets.folder import load_painting

_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Listed:
    """It is pickled for the processes that decode, so its functions cannot be lambdas."""

    dataset: str
    split: Split
    names: Sequence[str]
    path: Callable[[str], Path]
    group: Callable[[str], str] = str
    labels: Mapping[str, Path] | None = None

    def __post_init__(self) -> None:
        if not self.names:
            raise BadInput(
                f"this copy of {self.dataset} has too few images for a {self.split} split; "
                f"get the whole set from {PUBLISHED[self.dataset].source}."
            )

    @property
    def title(self) -> str:
        """Scores on a few samples must not pass for scores on the data set."""
        if self.split == "test" and len(self.names) < _NEARLY_ALL * PUBLISHED[self.dataset].test_images:
            return f"{self.dataset}/test (partial copy)"
        return f"{self.dataset}/{self.split}"

    @property
    def has_labels(self) -> bool:
        return self.labels is not None

    def load(self, name: str, size: int | None) -> Painting:
        return load_painting(self.path(name), None if self.labels is None else self.labels[name], size)


def with_validation(names: Collection[str], split: Split, group: Callable[[str], str] = str) -> list[str]:
    """For a set with two splits: `names` is its test split, or its training split, which also gives `val`."""
    return sorted(names) if split == "test" else cut(names, split, {"val": VALIDATION_SHARE}, group)


def require_copy(dataset: str) -> Path:
    root = own_copy(dataset)
    if root is None:
        folder = os.environ.get(FOLDER_VARIABLE)
        raise BadInput(
            f"{dataset} is not {f'in {folder}' if folder else f'found: {FOLDER_VARIABLE} is not set'}; "
            f"get it from {PUBLISHED[dataset].source}, and unpack or link it as ${FOLDER_VARIABLE}/{dataset}."
        )
    return root


def require_part(dataset: str, *places: str) -> Path:
    """The first of these files or folders that the copy has. Publishers pack one set in several ways."""
    root = require_copy(dataset)
    for place in places:
        if (root / place).exists():
            return root / place
    raise BadInput(f"{root} has no {' or '.join(places)}; get it from {PUBLISHED[dataset].source}.")
