"""Data sets by name or folder. Listing them imports nothing heavy."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from inkmend.core.errors import BadInput, unknown_name

if TYPE_CHECKING:
    from inkmend.datasets.dataset import Dataset, Split

DATASETS = {"synthetic": "Seeded synthetic ink landscapes with exact labels and depth; needs no download."}


def open_dataset(spec: str, split: Split = "test") -> Dataset:
    """A built-in data set, or a folder of paintings. A folder with a built-in name is given as `./name`."""
    if spec == "synthetic":
        from inkmend.datasets.synthetic import SyntheticDataset

        return SyntheticDataset(split)

    root = Path(spec).expanduser()
    if not spec or (root.name == spec and not root.exists()):
        raise BadInput(f"{unknown_name('data set', spec, DATASETS)} Or give a folder of paintings.")

    from inkmend.datasets.folder import FolderDataset

    return FolderDataset(root, split)
